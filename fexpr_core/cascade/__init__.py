"""The cascade and its DTC: their tables, the planes that they read, and the scan."""
