"""Kernels in CUDA C++. Each takes a call or declines it, and CuPy's functions then do the work."""
