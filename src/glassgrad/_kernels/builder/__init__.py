"""Writes machine code through llvmlite, in milliseconds. `docs/kernels.md` shows how to use it."""
