"""The output folder: what is up to date, what may be replaced, and the receipts that say so."""
