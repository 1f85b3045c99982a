"""Tables as people bring them: one reader, and one hash of their content."""
