"""Written by `python -m tools.generate`: types that upper layers supply."""
