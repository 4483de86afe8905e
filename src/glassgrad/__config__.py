"""How this build of the library was made."""

import numpy as _np

from glassgrad._version import VERSION as _VERSION

__all__ = ["show"]


def show() -> str:
    """Return a description of the build, with the settings that libraries search it for."""
    return f"glassgrad {_VERSION} on NumPy {_np.__version__}\n  - Build settings: USE_MKL=OFF\n"
