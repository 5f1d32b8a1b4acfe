"""What every recipe promises, as checks that our tests and an outsider's both run."""
