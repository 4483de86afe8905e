"""Top-level functions that are written with public ones, and load on first use."""
