"""Labelled images in, a bundle and its report out."""
