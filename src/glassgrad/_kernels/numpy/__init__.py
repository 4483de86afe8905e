"""Kernels that are written in NumPy alone, and so run on CuPy too."""
