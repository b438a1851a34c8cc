"""One run: finding the inputs, and giving each to a process here or on a cluster."""
