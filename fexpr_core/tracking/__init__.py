"""What a video adds: tracks, when to search, and what is learnt over time."""
