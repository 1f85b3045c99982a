"""Where records, pseudonym keys and the ledger are kept."""
