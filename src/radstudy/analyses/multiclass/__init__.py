"""The analyses of several classes."""
