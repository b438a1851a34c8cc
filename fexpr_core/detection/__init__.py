"""What one picture shows: which faces there are, what they are doing, and whether that can be trusted."""
