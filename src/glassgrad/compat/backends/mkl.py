"""Intel's MKL, which glassgrad does not call itself."""

from glassgrad.compat.backends.cudnn import is_available

__all__ = ["is_available"]
