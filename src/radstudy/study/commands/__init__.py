"""The public commands, one in each file."""
