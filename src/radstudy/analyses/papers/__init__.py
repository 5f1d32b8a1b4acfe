"""What only one paper needs."""
