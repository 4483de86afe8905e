"""`torch.utils.tensorboard.summary`: the part that Lightning and Stable-Baselines3 call."""

from __future__ import annotations

import importlib
from typing import Any

from glassgrad.compat.tensorboard import _plain

__all__ = ["hparams"]


def hparams(hparam_dict: Any = None, metric_dict: Any = None) -> tuple[Any, Any, Any]:
    """The three summaries of a run's settings. Without tensorboardX, each is None."""
    try:
        summary = importlib.import_module("tensorboardX.summary")
    except ImportError:  # The writer warns when it is given these.
        return None, None, None
    return summary.hparams(_plain(hparam_dict), _plain(metric_dict))  # type: ignore[no-any-return]
