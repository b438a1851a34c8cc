"""What other Python programs use to reach a running service."""
