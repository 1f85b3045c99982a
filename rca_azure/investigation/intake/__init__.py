"""From what the user brought to an opened, scoped investigation."""
