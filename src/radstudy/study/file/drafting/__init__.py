"""The parts of `radstudy init`."""
