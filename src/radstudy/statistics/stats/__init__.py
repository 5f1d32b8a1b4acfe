"""Metrics, tests and intervals."""
