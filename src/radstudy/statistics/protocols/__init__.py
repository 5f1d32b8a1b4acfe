"""Whole analyses, built from recipes and plans."""
