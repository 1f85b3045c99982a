"""The append-only record of an investigation, people's ledger, and their stores."""
