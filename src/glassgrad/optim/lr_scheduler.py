"""Schedules that change an optimizer's learning rates as training goes on."""

from glassgrad._namespace import publish as _publish
from glassgrad.optim._schedulers.base import LRScheduler
from glassgrad.optim._schedulers.combined import ChainedScheduler, SequentialLR
from glassgrad.optim._schedulers.cyclic import CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from glassgrad.optim._schedulers.decay import (
    ConstantLR,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from glassgrad.optim._schedulers.plateau import ReduceLROnPlateau

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]

# The older name, from which many third-party schedules derive.
_LRScheduler = LRScheduler


_publish(globals())
