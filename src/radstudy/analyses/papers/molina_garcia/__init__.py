"""Molina-García et al. (2019): a few meaningful measures against machine learning."""
