"""Learners, and the predictors that they fit."""
