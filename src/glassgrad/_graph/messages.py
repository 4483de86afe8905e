"""The texts of autograd's errors and warnings: what happened, where, and what to try."""

from __future__ import annotations

import importlib
import threading

from glassgrad._core.clock import passes
from glassgrad._core.dtypes import dtype_of
from glassgrad._core.sites import Site, place, printable, quote
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._graph.node import AccumulateGrad, Node


def describe(array: Array) -> str:
    return f"{dtype_of(array.dtype).name}{list(array.shape)}"


def name_of(node: Node) -> str:
    return type(node._owner or node).__name__


def origin_of(tensor: Tensor) -> str:
    """The line of a message that says what made `tensor` a non-leaf."""
    node = tensor._edge
    assert node is not None
    return f"  made by {name_of(node)} at {quote(node._site)}"


def overwritten(
    node: Node, array: Array, site: Site | None, versions: tuple[int, int], changed: int | None
) -> str:
    extent = "" if changed is None else f"; {changed} of {array.size} elements changed"
    return (
        f"  saved by {name_of(node)} at {quote(node._site)}\n"
        f"  overwritten at {quote(site)}\n"
        f"  value: {describe(array)}, version {versions[0]} then, {versions[1]} now{extent}"
    )


def inplace_error(array: Array, then: int, now: int, details: str, strict: bool) -> str:
    if strict:
        advice = (
            "Strict mode refuses any write to the storage of a saved value, as PyTorch does.\n"
            "Write to a clone, or compute the new value out of place."
        )
    else:
        advice = (
            "The gradient would mix values from before and after the write.\n"
            "Call backward before the write, or run the forward pass again after it."
        )
    return (
        "one of the variables needed for gradient computation has been modified by an inplace "
        f"operation: [torch.{dtype_of(array.dtype)._title}Tensor {list(array.shape)}] is at "
        f"version {now}; expected version {then} instead.\n{details}\n{advice}"
    )


def overwritten_warning(details: str) -> str:
    return (
        f"A value that backward needs was changed behind autograd's back.\n{details}\n"
        f"{_which_pass()}"
        "As in PyTorch, the gradient uses the new values, so it is not that of the forward pass.\n"
        "Move the write after backward, or write to a clone."
    )


def second_backward(node: Node, freed_at: Site, freed_rank: float) -> str:
    running = local.state.backward_pass
    in_a_loop = running is not None and running.site == freed_at
    built_on_since = running is not None and any(r._rank < freed_rank for r in running.roots)
    if in_a_loop and built_on_since:
        advice = (
            "A tensor from an earlier iteration, such as a recurrent state or a running loss, "
            "still carries its graph.\nCall .detach() on it between iterations, or compute it "
            "again inside the loop."
        )
    else:
        advice = (
            "Two backward calls share this part of the graph. Pass retain_graph=True to the "
            "first,\nor add the losses and call backward once."
        )
    return (
        "Trying to backward through the graph a second time (or directly access saved tensors "
        "after they have already been freed).\n"
        f"  {name_of(node)} was made at {quote(node._site)}\n"
        f"  its saved values were freed at {quote(freed_at)}\n{advice}\n"
        "Specify retain_graph=True if you need to backward through the graph a second time."
    )


def _which_pass() -> str:
    """The line that says how to draw the running pass, unless that is the first."""
    if passes.begun < 2 or threading.current_thread() is not threading.main_thread():
        return ""
    return f"  in the pass that `glassgrad graph --backward {passes.begun}` draws\n"


def stale_graph(node: Node, leaf: AccumulateGrad, written_at: Site | None) -> str:
    return (
        f"Backward ran through a stale graph: {name_of(node)} read a "
        f"{describe(leaf._array)} leaf that "
        "has been updated since.\n"
        f"  read at {quote(node._site)}\n"
        f"  updated at {quote(written_at)}\n{_which_pass()}"
        "Its result still holds the old values. Compute it again after each update, inside the "
        "loop."
    )


def reshaped_leaf(node: AccumulateGrad, leaf: Tensor) -> str:
    same = node._shape == leaf._sizes
    change = "that has been transposed" if same else f"whose shape has become {list(leaf.shape)}"
    return (
        f"Backward has a gradient of shape {list(node._shape)} for a leaf {change} "
        "since the forward pass.\n"
        f"  leaf made at {quote(node._site)}\n"
        f"  changed at {quote(leaf._extras().swapped_at or leaf._storage.last_write)}\n"
        "Call backward before the change, or run the forward pass again after it."
    )


def place_and_name(leaf: AccumulateGrad) -> str:
    """The line that made a leaf, and what the program calls it if it is a model's parameter."""
    tensor = leaf._leaf()
    name = None
    if tensor is not None and type(tensor) is not Tensor:
        # Only a warning needs the search, which knows of modules.
        name = importlib.import_module("glassgrad.debug._names").leaf_names().get(id(tensor))
    return place(leaf._site) + ("" if name is None else f" ({printable(name)})")


def nan_gradient(node: Node, in_forward: bool, unselected: bool, leaf: AccumulateGrad) -> str:
    name = name_of(node)
    if any(word in name.lower() for word in ("softmax", "attention")) and in_forward:
        advice = (
            "A row whose entries are all masked with -inf has no softmax. Leave one entry of each "
            "row unmasked,\nor mask with a large finite number."
        )
    elif unselected:
        advice = (
            "The gradient there is 0, as in the unselected branch of where(), but 0 times an "
            "infinite or NaN derivative is NaN.\nGuard the input too: "
            "where(ok, f(where(ok, x, safe_value)), other)."
        )
    else:
        advice = "Check the inputs of that op. detect_anomaly() stops at the first NaN."
    return (
        f"A NaN reached the gradient of the {describe(leaf._array)} leaf made at "
        f"{place_and_name(leaf)}.\n"
        f"  born in the {'forward' if in_forward else 'backward'} of {name} at "
        f"{quote(node._site)}\n{_which_pass()}{advice}"
    )
