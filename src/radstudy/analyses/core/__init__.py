"""The analyses of every study, whatever its outcome."""
