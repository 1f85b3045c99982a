"""What may be sent, and what may be shown: catalog, scope, KQL guard and redaction."""
