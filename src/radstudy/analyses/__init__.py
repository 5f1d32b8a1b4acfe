"""What is done with a validated model. Each analysis owns its tables and figures."""
