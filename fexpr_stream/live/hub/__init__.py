"""The hub: publishes and stores the records, with what follows from them."""
