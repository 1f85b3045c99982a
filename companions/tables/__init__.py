"""Tables as people bring them: one reader, and one hash of their content."""

TRUTH = {
    **dict.fromkeys(("true", "yes", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "0", "falsch", "faux", "falso", "onwaar"), False),
}
"""How cells spell true and false, in lower case. A spreadsheet saves them in its own language."""
