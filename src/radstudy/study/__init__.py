"""The study file, the public commands and the locked model."""
