"""From a feature table to a validated model."""
