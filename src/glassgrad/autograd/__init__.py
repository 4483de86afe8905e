"""Automatic differentiation: `backward`, `grad`, custom Functions, and the modes around them."""

from glassgrad._core.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled, strict
from glassgrad._engine import backward, grad
from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._namespace import publish as _publish
from glassgrad.autograd import forward_ad, functional, graph
from glassgrad.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from glassgrad.autograd.function import Function
from glassgrad.autograd.grad_mode import (
    _force_original_view_tracking as _force_original_view_tracking,
)
from glassgrad.autograd.grad_mode import (
    is_multithreading_enabled,
    is_view_replay_enabled,
    set_multithreading_enabled,
)
from glassgrad.autograd.gradcheck import gradcheck, gradgradcheck
from glassgrad.autograd.variable import Variable

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "is_multithreading_enabled",
    "is_view_replay_enabled",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
    "set_multithreading_enabled",
    "strict",
]

__getattr__ = _lazy_attributes(
    __name__,
    dict.fromkeys(["_disable_profiler", "_profiler_enabled"], "compat.profiler._recording"),
)


_publish(globals())
