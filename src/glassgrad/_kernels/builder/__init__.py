"""Writes machine code through llvmlite, in milliseconds. See `docs/adding-an-op.md`."""
