"""The analyses of a number."""
