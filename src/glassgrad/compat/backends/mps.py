"""Apple's GPUs, which glassgrad does not use."""

from glassgrad.compat.backends.cudnn import is_available

__all__ = ["is_available", "is_built"]

is_built = is_available
