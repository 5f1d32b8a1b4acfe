"""How a model fares across sites."""
