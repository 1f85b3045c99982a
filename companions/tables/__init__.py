"""Tables as people bring them: one reader, and one hash of their content."""

TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
"""How cells spell true and false, in lower case."""
