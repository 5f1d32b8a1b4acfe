"""From a study file to its cases and their predictors."""
