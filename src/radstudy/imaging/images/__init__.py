"""Images on a grid in patient space, and their readers."""
