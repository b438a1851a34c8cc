"""Reads what the user brings: tables, labelled crops and scenes."""
