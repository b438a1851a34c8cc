"""The steps of a training run, and the cache that lets it resume."""
