"""Steps that are fitted on training rows before the learner."""
