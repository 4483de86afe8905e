"""oneDNN, which glassgrad does not use."""

from glassgrad.compat.backends.cudnn import flags, is_available

__all__ = ["deterministic", "enabled", "flags", "is_available"]

deterministic = False
enabled = True
