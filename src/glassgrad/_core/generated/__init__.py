"""Written by `python -m tools.generate`."""
