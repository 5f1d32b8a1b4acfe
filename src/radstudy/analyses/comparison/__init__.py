"""Comparisons of models, splits and cohorts."""
