"""Duman et al. (2024): a small, stable survival signature."""
