"""The worker: turns frames into records."""
