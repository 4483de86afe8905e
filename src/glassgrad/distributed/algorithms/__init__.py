"""Ways of training that are built on the collectives."""

from glassgrad.distributed.algorithms.join import Join

__all__ = ["Join"]
