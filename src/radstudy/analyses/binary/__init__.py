"""The analyses of a diagnosis."""
