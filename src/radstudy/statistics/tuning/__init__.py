"""Whatever resamples inside a fit."""
