"""Array helpers, compiled kernels, the count of work, and output to a terminal or a figure."""
