"""Array in, array out: NumPy kernels and their compiled, threaded twins."""
