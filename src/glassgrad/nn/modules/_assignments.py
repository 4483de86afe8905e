"""Assignments to a module after which something no longer trains."""

from __future__ import annotations

import functools
import sys
from typing import Any

from glassgrad._core.errors import UntrainedParameterWarning, warn_at_user
from glassgrad._core.sites import Site, printable, quote, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._engine.replacements import announce_replacement
from glassgrad._graph.node import AccumulateGrad

# As in `Parameter(...).to(device).double().unsqueeze(0) * 0.01`.
_LONGEST_CHAIN = 6


def note_leaving(module: Any, name: str, old: Any) -> None:
    """Call before `old`, a parameter or a submodule, is replaced or removed."""
    if old is not None:
        announce_replacement(module, name, (old,) if isinstance(old, Tensor) else old.parameters())


def check_plain_attribute(module: Any, name: str, value: Tensor) -> None:
    """Warn if `value` was computed from one `Parameter` that nothing else holds."""
    node = value._edge
    for _ in range(_LONGEST_CHAIN):
        if node is None or len(edges := [edge for edge in node._edges if edge]) != 1:
            break
        node = edges[0]
    if type(node) is not AccumulateGrad or node is value._edge or not node._of_parameter:
        return
    if _is_orphan(node, value):
        _warn(name, user_site(), node)
    elif id(node._leaf()) not in map(id, module._parameters.values()):
        # A variable of the constructor may hold it for now.
        node._if_orphaned = functools.partial(_warn, name, user_site())


def _is_orphan(node: AccumulateGrad, value: Tensor) -> bool:
    if node._leaf() is None:
        return True
    if value._view is None or value._view.base is not node._leaf():
        return False
    # A view holds its base. Interpreters differ in what they count, so measure a lone object.
    alone, count = map(sys.getrefcount, [object(), value._view.base])
    return count == alone + 1


def _warn(name: str, site: Site, node: AccumulateGrad) -> None:
    node._explained_at = site
    warn_at_user(
        f"'{printable(name)}' is not a parameter of its module, so it will be neither trained nor "
        f"saved: an op on a Parameter gives a plain tensor.\n  assigned at {quote(site)}\n"
        "Cast, move or scale the values first, as in nn.Parameter(values.double()).",
        UntrainedParameterWarning,
    )
