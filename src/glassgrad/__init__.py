"""A PyTorch-compatible autograd engine that shows its work."""
