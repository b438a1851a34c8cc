"""Pictures: reading them, and the forms that the cascade and the networks take."""
