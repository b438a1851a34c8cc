"""The networks: those that confirm and place a face, and the one that reads it."""
