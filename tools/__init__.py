"""Parts that know nothing of the ledger."""
