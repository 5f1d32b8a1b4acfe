"""From cases to a feature table."""
