"""One class for each kind of outcome, which answers every question that depends on the kind."""
