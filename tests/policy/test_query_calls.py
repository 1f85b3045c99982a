from datetime import timedelta

import pytest

from rca_azure.config import Config
from rca_azure.errors import RefusedError
from rca_azure.policy.calls import QueryCall, Scope, release
from rca_azure.policy.decision import decide
from rca_azure.times import Window
from tests.support.guard_cases import WINDOW, decision

EARLIER = Window(start=WINDOW.start - timedelta(days=1), end=WINDOW.end)


def kusto(**settings):
    source = {
        "kind": "kusto",
        "cluster": "https://x.kusto.windows.net",
        "database": "d",
        "tables": {"T": "t", "S": "At"},
    }
    return Config.model_validate({"sources": {"prod": source | settings}})


def test_a_source_outside_the_scope_is_denied():
    denied = decide(QueryCall("prod", "T", WINDOW), Scope({}, WINDOW, by_person=True), Config())
    assert denied.decision == "deny"
    assert "'prod' is not in scope" in denied.reasons[0]


@pytest.mark.parametrize("kql", ["Request", "requests", "['data/*.csv']", "duckdb_tables"])
def test_an_unknown_table_of_a_file_source_is_denied_with_the_nearest_names(kql):
    denied = decision(kql, ["Requests"], kind="files", by_person=True)
    assert denied.decision == "deny"
    assert "Requests" in denied.reasons[0]


@pytest.mark.parametrize("kql", ["let t = T; t", "T | extend row = tostring(_s0)", "T | join U on a | project _L"])
def test_the_embedded_engines_own_naming_is_out_of_reach(kql):
    assert decision(kql, kind="files").decision == "deny"
    assert decision(kql).decision == "auto"


def test_a_table_outside_the_scope_needs_a_known_time_column():
    assert "time column" in decision("Other", kind="kusto", config=kusto()).reasons[0]
    configured = decision("S", kind="kusto", config=kusto(auto=True))
    assert configured.decision == "approval"
    assert configured.sent.startswith("let S = S | where At >= ")


def test_rule_08_a_window_outside_the_scope_needs_approval_up_to_the_configured_cap():
    assert decision("T", window=EARLIER).decision == "approval"
    assert decision("T", window=EARLIER, kind="files").decision == "approval"
    assert decision("T", window=EARLIER, kind="history").decision == "auto"
    capped = Config.model_validate({"limits": {"window_days": 1}})
    assert decision("T", window=EARLIER, config=capped, by_person=True).decision == "deny"


def test_rule_08_every_reason_for_approval_is_given():
    assert len(decision("S", window=EARLIER, config=Config()).reasons) == 3


def test_rule_06_only_the_configuration_sets_the_host_mode():
    assert decision("T // host: azure-sre", config=Config()).decision == "approval"
    assert decision("T", config=Config(host="azure-sre")).decision == "auto"


def test_rule_09_in_generic_mode_a_remote_source_needs_the_operator_or_a_person():
    assert decision("T", kind="kusto", config=kusto()).decision == "approval"
    assert decision("T", kind="kusto", config=kusto(auto=True)).decision == "auto"
    assert decision("T", kind="kusto", config=kusto(), by_person=True).decision == "auto"
    assert decision("T", kind="files", config=Config()).decision == "auto"


def test_rule_10_no_grant_releases_a_denied_query():
    call = QueryCall("prod", "S", WINDOW)
    assert release(call, decision("S"), granted=True).tables == ("S",)
    with pytest.raises(RefusedError, match="needs approval"):
        release(call, decision("S"))
    with pytest.raises(RefusedError, match="is denied"):
        release(call, decision(".drop table T"), granted=True)


@pytest.mark.parametrize(
    "kql",
    [
        "T | extend x = UserId",
        "T | project-rename x = Customer",
        "T | project base64_encode_tostring(user_Id)",
        "T | extend UserId = substring(UserId, 0, 3)",
        "T | extend UserId = bag_pack(UserId, 1)",
        "T | extend x = userid",
        "T | summarize count() by x = ['ClientIP']",
        "T | summarize x = make_set(UserId)",
        "T | summarize make_set(UserId) | mv-expand x = set_UserId",
        "T | summarize x = arg_max(UserId, a)",
        "T | summarize (a, b, c) = arg_max(a, *)",
        "T | summarize x = take_any(*)",
        "T | join U on a | extend x = UserId1",
        "T | extend x = column_ifexists('UserId', '')",
        "T | extend x = tostring(Properties['Customer'])",
        "T | project Properties.UserId",
        "T | extend x = Customer.name",
        "T | extend x = case(UserId startswith 'a', 'a', 'b')",
        "T | extend x = iff(true, UserId, '')",
        "T | parse UserId with x '@' *",
        "T | reduce by UserId",
        "T | top 1 by x = UserId",
        "T | evaluate pivot(UserId)",
        "T | evaluate narrow()",
        "T | extend x = pack_all()",
        "T | count | union U | extend x = pack_array(*)",
        "T | project UserId | extend x = tostring(pack_all())",
        "T | mv-apply a on (extend x = pack_all())",
        "T | scan declare (x:string) with (step s: true => x = s.UserId;)",
        "find in (T) where a == 1 | extend x = tostring(pack_)",
        "let ids = T | project UserId; T | extend x = toscalar(ids)",
        "let f = (s:string) { s }; T | extend x = f(UserId)",
        "let rows = T | count; let f = (rows:(*)) { rows | extend x = pack_all() }; f(T)",
    ],
)
def test_rule_15_a_personal_column_is_never_transformed_or_renamed(kql):
    denied = decision(kql, personal=["Customer"], by_person=True)
    assert denied.decision == "deny"
    assert "personal" in denied.reasons[0]


@pytest.mark.parametrize(
    "kql",
    [
        "T | where tolower(UserId) == 'x' and Customer in (U | distinct Customer) | order by UserId",
        "T | summarize users = dcount(UserId), sumif(a, isempty(Customer) or UserId == 'x') by ClientIP",
        "T | summarize make_set(UserId), latest = arg_max(TimeGenerated, Customer, *)",
        "T | project UserId, Customer = tostring(Properties.Customer) | top-hitters 3 of UserId",
        "T | join kind=inner (U | project UserId) on $left.Customer == $right.UserId | project-away UserId",
        "T | evaluate active_users_count(UserId, TimeGenerated, ago(1d), now(), 1h, 1h, 1, 1h)",
        "T | extend affected = iff(UserId in ('a', 'b'), 1, 0)",
        "T | project a, b | extend x = pack_all()",
        "T | extend n = toscalar(U | summarize by UserId | count)",
    ],
)
def test_rule_15_a_personal_column_may_be_filtered_counted_grouped_or_shown(kql):
    assert decision(kql, personal=["Customer"]).decision == "auto"


@pytest.mark.parametrize(
    "kql",
    [
        "T | parse Message with * 'userId=' who ' code=' code | project who, code",
        "T | parse-where Message with * 'Customer: ' who:long *",
        """T | parse Message with * '"password":"' p '"' *""",
        "T | parse Message with * 'Bearer ' t",
        r"T | parse kind=regex Message with @'.*user_id\s*=\s*' who ' '",
        r"T | extend who = extract(@'userId=(\w+)', 1, Message)",
        r"T | project extract('(?i)[Cc]ustomer[=:]\\s?(?P<c>[^ ]+)', 1, Message)",
        r"T | extend who = extract_all(@'(?:userId|uid)=u-(\d+)', Message)",
        r"""T | extend who = extract(@'"userId":\s*"([^"]*)"', 1, Message)""",
        r"T | extend UserId = substring(extract(@'userId\W+(\w+)', 1, Message), 0, 3)",
        r"let p = @'userId=(\w+)'; T | summarize count() by extract(p, 1, Message)",
        "T | extend who = extract_json('$.order.customer', Message)",
        "T | extend who = tostring(split(Message, 'userId=')[1])",
        "T | extend who = substring(Message, indexof(Message, 'userId') + 7)",
        "T | extend m = replace_string(Message, 'password=', '')",
        r"T | extend who = replace_regex(Message, @'.*userId=(\w+).*', @'\1')",
        "T | project Message | parse Message with * 'userId=' UserId | extend x = pack_all()",
    ],
)
def test_rule_15_a_value_is_not_cut_loose_from_its_label(kql):
    denied = decision(kql, personal=["Customer"], by_person=True)
    assert denied.decision == "deny"
    assert "personal" in denied.reasons[0]


@pytest.mark.parametrize(
    "kql",
    [
        "T | parse Message with * 'userId=' UserId ' code=' code | project UserId, code",
        "T | parse Message with * 'userId=' * ' code=' code",
        "T | parse Message with 'Sending email ' status ', the token expired after ' seconds",
        r"T | extend Customer = extract(@'customer=(\w+)', 1, Message)",
        r"T | where extract(@'userId=(\w+)', 1, Message) != '' | summarize dcount(extract('userId=(.*)', 1, Message))",
        r"T | extend code = extract(@'userId=\w+ code=(\d+)', 1, Message), pair = extract(@'(userId=\w+)', 1, Message)",
        r"T | extend code = extract(@'password=[^ ]+ code=(\d+)', 1, Message), n = split(Message, ' ')[0]",
        r"T | extend seconds = extract(@'token expired after (\d+)', 1, Message)",
    ],
)
def test_rule_15_a_message_may_be_parsed_if_personal_parts_get_personal_names(kql):
    assert decision(kql, personal=["Customer"]).decision == "auto"


@pytest.mark.parametrize("sought", ["anon-ip-feb9d90e704d", "to anon-email-feb9", "anon-user-", "=[removed-password]"])
def test_a_query_for_a_pseudonym_is_denied_since_it_would_find_nothing(sought):
    denied = decision(f"T | where Message contains '{sought}' | count", by_person=True)
    assert denied.decision == "deny" and "match nothing" in denied.reasons[0]
    assert decision(f"T | where Message contains '{sought}'", kind="history").decision == "auto"
    assert decision(f"T | where Name == 'anon-user-7' // {sought}").decision == "auto"
