"""Building a module whose values are about to be overwritten."""

import inspect
from collections.abc import Callable
from typing import Any

from glassgrad import _api as gg
from glassgrad.nn.utils._reparametrize import M

__all__ = ["skip_init"]


def skip_init(module_cls: Callable[..., M], *args: Any, **kwargs: Any) -> M:
    """Build a module without advancing the random stream. Its values are unspecified.

    One that takes `device=` is built on the meta device, so that no time goes into its values.
    """
    signature, state = inspect.signature(module_cls), gg.get_rng_state()
    try:
        if "device" not in signature.parameters:
            return module_cls(*args, **kwargs)
        call = signature.bind(*args, **kwargs)
        device, call.arguments["device"] = call.arguments.get("device"), "meta"
        module = module_cls(*call.args, **call.kwargs)
        return module.to_empty(device=gg.get_default_device() if device is None else device)
    finally:
        gg.set_rng_state(state)
