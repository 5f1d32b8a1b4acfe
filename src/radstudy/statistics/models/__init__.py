"""Steps, learners, and the plain data that fitting them gives."""
