"""Written by `python -m tools.generate`: the code of each op in the table."""
