"""From scans and masks to a feature table."""
