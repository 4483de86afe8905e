"""Written by `python -m tools.generate`: kernels from the op table."""
