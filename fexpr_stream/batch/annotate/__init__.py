"""Copies of the inputs with their results drawn on."""
