"""This package's version, and that of the PyTorch whose behaviour it follows."""

VERSION = "0.2.0"
TORCH_VERSION = "2.13.0"
