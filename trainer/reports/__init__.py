"""Shows a bundle to people: as text, as a picture of its tree, and as the report of a run."""
