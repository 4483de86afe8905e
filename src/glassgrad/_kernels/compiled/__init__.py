"""Numba kernels. Nothing imports these modules but `compiler.load`."""
