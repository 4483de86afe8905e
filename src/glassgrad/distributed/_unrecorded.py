"""The warnings for a gradient that meets a collective which autograd does not record."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import set_edge
from glassgrad.autograd import Function

_blamed: set[Site] = set()


def _warn(description: str, site: Site) -> None:
    if site not in _blamed:
        _blamed.add(site)
        warn_at_user(
            f"A gradient passes through {description.partition('(')[0]}, which autograd does not "
            f"record, so it lacks the other ranks' part.\n  called at {quote(site)}\n"
            "Use the collectives of torch.distributed.nn, or pass a detach()ed copy if the result "
            "is meant as a constant.",
            GradientWarning,
        )


class UnrecordedCollective(Function):
    """The identity. It stands between a tensor's history and its uses after the collective."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, description: str, site: Site) -> Tensor:
        ctx.blame = description, site
        return tensor.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        _warn(*ctx.blame)
        return grad, None, None


def watch_overwritten(description: str, outputs: Sequence[Tensor]) -> None:
    """Warn if backward comes through values that the collective puts in `outputs`."""
    if not local.state.recording:
        return
    for tensor in outputs:
        base = tensor if tensor._base is None else tensor._base
        # A leaf that is overwritten is a parameter being set.
        if tensor.requires_grad and base.grad_fn is not None:
            if base.numel() == tensor.numel():
                set_edge(base, UnrecordedCollective.apply(base, description, user_site())._edge)
            else:
                tensor.copy_(UnrecordedCollective.apply(tensor, description, user_site()))


def watch_gathered(description: str, source: Tensor, outputs: Sequence[Tensor]) -> None:
    """Warn if the loss that reaches `source` was also computed from its gathered copies.

    Gathering for a log is as common, so there must be a sign: a node has saved a copy, or the
    program has put `source` in the list, in the place of its own copy.
    """
    if not local.state.recording or source.grad_fn is None:
        return
    site, identity = user_site(), id(source)
    storages = [output._storage for output in outputs]
    # The list may come to hold `source`, so it is dropped at the first gradient.
    held = [outputs]

    def check(_: Tensor) -> None:
        put_back = bool(held) and identity in map(id, held.pop())
        if put_back or any(storage.journal or storage.weak_journal for storage in storages):
            _warn(description, site)

    source.register_hook(check)
