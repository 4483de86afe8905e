"""Numba kernels. Nothing here is imported until a large array needs it."""
