"""Signal processing."""

from glassgrad.signal import windows

__all__ = ["windows"]
