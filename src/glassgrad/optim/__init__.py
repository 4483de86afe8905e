"""Optimizers, learning-rate schedules and weight averaging."""

import typing as _typing

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad.optim import lr_scheduler
from glassgrad.optim.adadelta import Adadelta
from glassgrad.optim.adagrad import Adagrad
from glassgrad.optim.adam import Adam
from glassgrad.optim.adamax import Adamax
from glassgrad.optim.adamw import AdamW
from glassgrad.optim.asgd import ASGD
from glassgrad.optim.lbfgs import LBFGS
from glassgrad.optim.nadam import NAdam
from glassgrad.optim.optimizer import Optimizer
from glassgrad.optim.radam import RAdam
from glassgrad.optim.rmsprop import RMSprop
from glassgrad.optim.rprop import Rprop
from glassgrad.optim.sgd import SGD
from glassgrad.optim.sparse_adam import SparseAdam

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
]

if _typing.TYPE_CHECKING:
    from glassgrad.optim.adafactor import Adafactor
    from glassgrad.optim.muon import Muon

__getattr__ = _lazy_attributes(__name__, {"Adafactor": "optim.adafactor", "Muon": "optim.muon"})
