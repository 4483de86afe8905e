"""Written by `python -m tools.generate` from the op table."""
