"""A tensor's place in the graph: `requires_grad`, `grad`, `grad_fn`, `detach` and `data`."""

from __future__ import annotations

from glassgrad._core import dtypes
from glassgrad._core.batched import require_slices
from glassgrad._core.errors import warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.unrecorded import READS_GRAD, SETS_GRAD
from glassgrad._graph.journal import live_journal
from glassgrad._graph.memory import is_same_window, replace_memory
from glassgrad._graph.messages import origin_of
from glassgrad._graph.node import AccumulateGrad, Node, set_edge
from glassgrad._graph.tangents import levels_in_force
from glassgrad._graph.views import edge_of, keep_history_for_views
from glassgrad._table.generated import views


@method(getter=True)
def grad_fn(self: Tensor) -> Node | None:
    """The node that made this tensor; None for a leaf."""
    edge = edge_of(self)
    return None if edge is None or type(edge) is AccumulateGrad else edge._owner or edge


@method(getter=True)
def output_nr(self: Tensor) -> int:
    """Which of its node's outputs this tensor is."""
    edge = edge_of(self)
    return 0 if edge is None else int(edge._output_nr)


@method(getter=True)
def is_leaf(self: Tensor) -> bool:
    """Whether no recorded op made this tensor."""
    edge = edge_of(self)
    return edge is None or type(edge) is AccumulateGrad


def _set_requires_grad(self: Tensor, value: bool) -> None:
    if not isinstance(value, bool):
        raise RuntimeError("requires_grad must be a bool")
    if not self.is_leaf:
        advice = "" if value else " To use a computed tensor without its history, call detach()."
        raise RuntimeError(
            f"you can only change requires_grad flags of leaf variables.{advice}\n{origin_of(self)}"
        )
    if value and self.dtype._category < 2:
        raise RuntimeError(
            "only Tensors of floating point and complex dtype can require gradients, but this "
            f"one is {self.dtype}"
        )
    requires_grad_(self, value)


@method(getter=True, setter=_set_requires_grad)
def requires_grad(self: Tensor) -> bool:
    """Whether gradients flow to or through this tensor."""
    return self._edge is not None or (self._view is not None and self._view.base._edge is not None)


@method
def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Start or stop recording the ops that read this leaf."""
    if not self.is_leaf:
        if not requires_grad:
            _set_requires_grad(self, False)
    elif not requires_grad:
        self._edge = None
    elif self._edge is None or self._view is not None:
        if self.dtype._category < 2:
            raise RuntimeError(
                "only Tensors of floating point dtype can require gradients, but this one is "
                f"{self.dtype}"
            )
        if self._storage.inference and not local.state.inference:
            raise RuntimeError(
                "Setting requires_grad=True on inference tensor outside InferenceMode is "
                "not allowed."
            )
        # A view that is a leaf is a base in its own right: its gradient goes nowhere else.
        self._extras().former_base = self._base
        self._edge, self._view = _accumulator(self, "set"), None
    return self


def _set_volatile(self: Tensor, value: bool) -> None:
    warn_at_user("volatile was removed and now has no effect. Use `with torch.no_grad():` instead.")


@method(getter=True, setter=_set_volatile)
def volatile(self: Tensor) -> bool:
    """Always False: `no_grad` has taken the place of this flag."""
    _set_volatile(self, False)
    return False


def _set_grad(self: Tensor, grad: Tensor | None) -> None:
    if (capture := local.state.capture) is not None:
        capture.call(SETS_GRAD, _set_grad, (self, grad), {})
        return
    if grad is not None:
        if not isinstance(grad, Tensor):
            raise TypeError(
                "assigned grad expected to be a Tensor or None but got grad of type "
                f"{type(grad).__name__}"
            )
        if grad is self:
            raise RuntimeError("can't assign Variable as its own grad")
        wanted = self.grad_dtype if self.is_leaf else self.dtype
        problem = None
        if wanted is not None and grad.dtype is not wanted:
            problem = (
                f"with dtype '{grad.dtype.name}' to a tensor with grad_dtype '{wanted._title}'"
            )
        elif grad.device != self.device:
            problem = (
                f"with device type '{grad.device}' to a tensor with device type '{self.device}'"
            )
        elif grad._sizes != self._sizes:
            problem = f"of size '{list(grad.shape)}' to a tensor of size '{list(self.shape)}'"
        if problem is not None:
            raise RuntimeError(f"attempting to assign a gradient {problem}. They must match.")
    self._grad = grad


def _accumulator(tensor: Tensor, action: str) -> AccumulateGrad:
    if not tensor.is_leaf:
        raise RuntimeError(f"grad_dtype can only be {action} on leaf tensors.")
    extras = tensor._extras()
    accumulator: AccumulateGrad = extras.accumulator or AccumulateGrad(tensor)
    extras.accumulator = accumulator
    return accumulator


def _set_grad_dtype(self: Tensor, dtype: dtypes.dtype | None) -> None:
    if dtype is not None and not isinstance(dtype, dtypes.dtype):
        raise RuntimeError(
            f"grad_dtype must be a torch.dtype or None, but got {type(dtype).__name__}"
        )
    if dtype is not None and self._grad is not None and self._grad.dtype is not dtype:
        raise RuntimeError(
            f"Cannot set grad_dtype to '{dtype._title}' because there is already a gradient with "
            f"dtype '{self._grad.dtype._title}'. Clear it first."
        )
    _accumulator(self, "set")._dtype = dtype and dtype._numpy


@method(getter=True, setter=_set_grad_dtype)
def grad_dtype(self: Tensor) -> dtypes.dtype | None:
    """The dtype that this leaf's gradient is cast to; None keeps whichever arrives."""
    chosen = _accumulator(self, "accessed")._dtype
    return None if chosen is None else dtypes.dtype_of(chosen)


def _delete_grad(self: Tensor) -> None:
    self._grad = None


@method(getter=True, setter=_set_grad, deleter=_delete_grad)
def grad(self: Tensor) -> Tensor | None:
    """The sum of the gradients that backward has brought to this leaf."""
    if (capture := local.state.capture) is not None:
        seen: Tensor | None = capture.call(READS_GRAD, grad, (self,), {})
        return seen
    if self._grad is None and self._edge is not None and type(self._edge) is not AccumulateGrad:
        if not self.retains_grad:
            warn_at_user(
                "The .grad attribute of a Tensor that is not a leaf Tensor is being accessed. "
                "Backward fills it in only if retain_grad() has been called on that tensor.\n"
                + origin_of(self)
            )
    return self._grad


@public(method=True)
def detach(input: Tensor) -> Tensor:
    """The same memory and version counter, with no history."""
    return views.detach(input, "detach()")


@public(method=True)
def detach_(input: Tensor) -> Tensor:
    """Drop this tensor's history, which makes it a leaf."""
    if input._view is not None:
        raise RuntimeError("Can't detach views in-place. Use detach() instead.")
    views.detach(input, "detach_()")  # for the interceptors to see
    keep_history_for_views(input)
    set_edge(input, None)
    if is_strict() and (journal := live_journal(input._storage)) is not None:
        journal.tick()  # so that backward looks again at the nodes that saved it
    for level in levels_in_force():
        level.make_root(input, None)
    return input


def _set_data(self: Tensor, new: Tensor) -> None:
    if not isinstance(new, Tensor):
        raise TypeError(f"Variable data has to be a tensor, but got {type(new).__name__}")
    if self.requires_grad and new.dtype._category < 2:
        raise RuntimeError(
            "data set to a tensor that requires gradients must be floating point or complex dtype"
        )
    for tensor in (self, new):
        require_slices(tensor, "it assigns to `.data`")
    if is_same_window(new, self):
        return  # as at the end of `w.data -= step`
    old, storage, site = self._storage, new._storage.alias(), user_site()
    if old.on_write is not None:
        old.on_write(old, site)
    storage.version = old.version
    if (journal := live_journal(old)) is not None and not _is_cast_of(new, self):
        journal.tick()  # so that backward compares what it saved with the new values
    edge_of(self)
    self._extras().swapped_at = site
    replace_memory(self, new, storage)


def _is_cast_of(new: Tensor, old: Tensor) -> bool:
    if new.dtype is old.dtype or new.dtype._category != old.dtype._category:
        return False
    return new.is_cpu and old.is_cpu and old.detach().to(new.dtype).equal(new.detach())


def _delete_data(self: Tensor) -> None:
    raise RuntimeError("Deleting tensor data is not allowed. Delete tensor instead!")


@method(getter=True, setter=_set_data, deleter=_delete_data)
def data(self: Tensor) -> Tensor:
    """The same memory, with no history and a version counter of its own."""
    alias = views.detach(self, ".data")
    alias._storage = alias._storage.alias()
    return alias


@public(method=True)
def is_inference(input: Tensor) -> bool:
    """Whether the tensor was made under `inference_mode`."""
    return input._storage.inference
