"""Written by `python -m tools.generate`: the list of public functions."""
