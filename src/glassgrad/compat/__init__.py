"""The `torch` import hook, and the PyTorch names that have no work to do here."""

from glassgrad._namespace import publish as _publish
from glassgrad.compat._hook import install

__all__ = ["install"]


_publish(globals())
