"""The recipes that are installed with the trainer."""
