"""Variations of the training pictures, and drawn ones."""
