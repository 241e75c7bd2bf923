"""The Processing provider and its settings."""
