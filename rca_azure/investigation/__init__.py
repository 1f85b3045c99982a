"""The operations of an investigation, the rules they enforce and the completion gate."""
