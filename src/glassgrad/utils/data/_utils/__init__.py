"""A private path that PyTorch programs import from."""
