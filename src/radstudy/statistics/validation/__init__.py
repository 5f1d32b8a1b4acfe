"""Plans of splits, the one split loop, and its summaries."""
