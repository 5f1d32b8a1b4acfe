"""Forests, boosting and single trees, on one grower and one predictor."""
