"""The warning for an infinite gradient that clipping or an optimizer's step turns into NaN.

An infinite gradient is not yet a fault: clipping by value repairs it, and a step can be skipped.
So backward only notes where it came from.
"""

from __future__ import annotations

from collections.abc import Iterable
from weakref import WeakSet

from glassgrad._core.clock import History
from glassgrad._core.errors import NanGradientWarning, warn_at_user
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.statements import is_discarded
from glassgrad._core.tensor import Tensor
from glassgrad._engine.schedule import reachable
from glassgrad._graph import messages
from glassgrad._graph.nans import has_infinity, has_nan
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.regions import raw

# A loss scaler makes overflows on purpose, and skips the steps that they would spoil.
SCALED_LOSSES: WeakSet[Node] = WeakSet()
SCALERS_AT_WORK: WeakSet[object] = WeakSet()  # from scaling a loss to their next update


def expects_overflow() -> bool:
    """Whether the running backward comes from a scaled loss, or may be nested in one that does."""
    running = local.state.backward_pass
    if running is None or not SCALERS_AT_WORK:
        return False
    return running.depth > 0 or any(node in SCALED_LOSSES for node in reachable(running.roots))


def check_clipping(params: Iterable[Tensor], norm: Tensor) -> None:
    """Call when scaling gradients by their `norm` has made an invalid operation."""
    if SCALERS_AT_WORK or not has_infinity(norm):
        return
    site = user_site()
    for param in params:
        if type(leaf := param._edge) is AccumulateGrad and has_nan(param._grad):
            # A program that keeps the norm may skip the step, so then the step warns.
            if is_discarded(site, site):
                _warn(param, leaf, site)
                return
            leaf._clipped_at = site, History.backwards
            History.infinite_gradients += 1


def check_step(params: Iterable[Tensor]) -> bool:
    """Call after a step that may have met an infinite gradient. Return whether it warned."""
    for param in params:
        if type(leaf := param._edge) is not AccumulateGrad:
            continue
        clipped_at, backwards = leaf._clipped_at or (None, None)
        if backwards != History.backwards:
            clipped_at = None
        if (clipped_at or leaf._infinite_from or has_infinity(param._grad)) and has_nan(param):
            _warn(param, leaf, clipped_at or user_site())
            return True
        leaf._infinite_from = None
    return False


def _warn(param: Tensor, leaf: AccumulateGrad, site: Site) -> None:
    overflow_site, backwards = local.state.last_overflow or (None, -1)
    if leaf._infinite_from is not None:
        name, born_at = leaf._infinite_from
        origin = f"  born in the backward of {name} at {quote(born_at)}\n"
    else:
        origin = f"  it came from {quote(leaf._outcome and leaf._outcome.site)}\n"
        if overflow_site is not None and backwards >= History.backwards - 1:
            origin += f"  an op last overflowed or divided by zero at {quote(overflow_site)}\n"
    leaf._infinite_from = None
    warn_at_user(
        f"An infinite gradient of the {messages.describe(raw(param))} leaf made at "
        f"{messages.place_and_name(leaf)} has become NaN.\n"
        f"{origin}  turned into NaN at {quote(site)}\n"
        "Keep the op away from the point where its slope is infinite, as in sqrt(x + 1e-8), or "
        "clip by value before the step.",
        NanGradientWarning,
    )
