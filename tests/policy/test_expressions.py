import pytest

from rca_azure.errors import InputError
from rca_azure.policy.kql.expressions import expression_columns


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "does not parse"),
        ("a, b", "does not parse"),
        ("x = a", "does not parse"),
        ("a // note", "does not parse"),
        ("a // note\n+ b", "comment"),
        ("a) or (true", "more than one"),
        ("a) | union S | where (true", "more than one"),
        ("1); print (2", "more than one"),
        ("t > datetime(2026-03-01", "does not parse"),
        ("S | count", "not a value of one row"),
        ("toscalar(S | count)", "not a value of one row"),
        ("a in (S | project a)", "not a value of one row"),
        ("* has 'x'", "not a value of one row"),
        ("count()", "not a value of one row"),
        ("a in ((S))", "could be a table"),
        ("Stored(a)", "stored"),
        ("a in (table('S'))", "in a string"),
        *((call, "more than the row") for call in ["sum(a)", "rand()", "prev(a)", "now()", "new_guid()", "pack_all()"]),
        ("column_ifexists('a', 1)", "more than the row"),
    ],
)
def test_anything_but_one_row_wise_expression_is_refused(text, why):
    with pytest.raises(InputError, match=why):
        expression_columns(text)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("true", set()),
        ("toint(ResultCode) >= 500 and not(['is ok'])", {"ResultCode", "is ok"}),
        ("Url has 'http://x' or Name in ('a', ')')", {"Url", "Name"}),
        ("Properties.tier == Properties['zone'].id", {"Properties.tier", "Properties.zone.id"}),
        ("Items[place].id + parse_json(Text).n", {"Items", "place", "Text"}),
        ("t between (datetime(2026-03-01) .. Until)", {"t", "Until"}),
    ],
)
def test_an_expression_gives_the_columns_that_it_reads(text, columns):
    assert expression_columns(text) == columns
