"""An et al. (2021): how much a result owes to the luck of one random split."""
