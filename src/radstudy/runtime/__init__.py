"""Plumbing that every layer shares: errors, workers, cache, seeds and safe writes."""
