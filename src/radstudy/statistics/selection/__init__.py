"""Steps that choose features by resampling or fitting within the training rows."""
