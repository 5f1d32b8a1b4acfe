"""Feature definitions, and the kernels that count for them."""
