"""The analyses of survival."""
