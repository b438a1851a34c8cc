"""The live service: capture node, workers and hub, the wire between them, and their supervisor."""
