"""The networks: their one shape, how they learn, and their 8-bit form. Only this package needs torch."""
