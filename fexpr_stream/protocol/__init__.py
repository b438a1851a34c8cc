"""What the service publishes and stores, and what follows from it. Nothing here opens a socket or loads NumPy."""
