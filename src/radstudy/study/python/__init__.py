"""Tables and estimators of a Python session."""
