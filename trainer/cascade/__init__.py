"""Boosts the stages, and learns the DTC that orders them."""
