"""Reading, guarding and writing KQL."""
