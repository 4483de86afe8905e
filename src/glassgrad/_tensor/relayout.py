"""In-place methods that change where a tensor's elements are, and not their values."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from glassgrad._core import layout
from glassgrad._core.errors import warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import user_site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, twin
from glassgrad._dispatch.exports import method, public
from glassgrad._graph.journal import live_journal
from glassgrad._graph.memory import become_view, is_same_window, replace_memory
from glassgrad._graph.node import set_edge
from glassgrad._graph.tangents import has_tangent, levels_in_force
from glassgrad._graph.views import edge_of
from glassgrad._graph.writes import check_writable
from glassgrad._tensor.memory import UntypedStorage, all_elements


def _count_change(storage: Storage) -> None:
    """Raise the version, as PyTorch does, although no value has changed."""
    storage.version += 1
    storage.last_write = user_site()
    if is_strict() and (journal := live_journal(storage)) is not None:
        journal.tick()


def _move(self: Tensor, window: Tensor) -> Tensor:
    """Make `self` the same window as `window`, with a version counter that goes on from its own."""
    old, storage = self._storage, window._storage
    _count_change(old)
    if (storage.owner or storage) is (old.owner or old):
        storage = old
        self._extras().is_rearranged = True
    else:
        storage = storage.alias()
        storage.version = old.version
    replace_memory(self, window, storage)
    return self


def _become(self: Tensor, view_of: Callable[[Tensor], Tensor]) -> Tensor:
    """Turn `self` into a view of what it was."""
    state = local.state
    check_writable(self, state)
    if not state.recording and not self.is_leaf:
        # It keeps its history, which must follow its elements to their new places.
        with Mode(recording=True, inference=False):
            return _rearrange(self, view_of)
    return _rearrange(self, view_of)


def _rearrange(self: Tensor, view_of: Callable[[Tensor], Tensor]) -> Tensor:
    before = twin(self, edge_of(self))
    before._view = self._view
    for level in levels_in_force():
        level.make_view(before, self)
    after = view_of(before)
    for level in levels_in_force():
        level.make_view(self, after)
    if self._view is None:
        replace_memory(self, after, self._storage, rearranges=True)
        self._extras().is_rearranged = True
    else:
        become_view(self, after)
    if local.state.recording:
        set_edge(self, after._edge)
    _count_change(self._storage)
    return self


@method
def squeeze_(self: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """The in-place form of `squeeze`."""
    return _become(self, lambda before: before.squeeze(dim))


@method
def unsqueeze_(self: Tensor, dim: int) -> Tensor:
    """The in-place form of `unsqueeze`."""
    return _become(self, lambda before: before.unsqueeze(dim))


@method
def t_(self: Tensor) -> Tensor:
    """The in-place form of `t`."""
    return _become(self, lambda before: before.t())


@method(aliases=("swapaxes_", "swapdims_"))
def transpose_(self: Tensor, dim0: int, dim1: int) -> Tensor:
    """The in-place form of `transpose`."""
    return _become(self, lambda before: before.transpose(dim0, dim1))


@public(method=True)
def as_strided_(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """The in-place form of `as_strided`."""
    if input._view is None and (input.requires_grad or has_tangent(input)):
        raise RuntimeError("as_strided_() of a base cannot be differentiated: use as_strided()")
    if input._view is None:
        return _move(input, input.detach().as_strided(size, stride, storage_offset))
    return _become(input, lambda before: before.as_strided(size, stride, storage_offset))


@method
def set_(
    self: Tensor,
    source: Tensor | UntypedStorage | None = None,
    storage_offset: int = 0,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Tensor:
    """Become a window on the memory of `source`, or empty if there is none."""
    check_writable(self, local.state)
    tracked = local.state.recording and edge_of(source)
    if not self.is_leaf or tracked or has_tangent(self) or has_tangent(source):
        raise RuntimeError(
            "set_() cannot be differentiated: use copy_(), or detach the tensors first"
        )
    if isinstance(source, UntypedStorage):
        window = all_elements(source, self)
    else:
        window = self.new_empty(0) if source is None else source.detach()
    if window.dtype is not self.dtype:
        raise RuntimeError(
            f"Could not set tensor of type {window.dtype} to a tensor of type {self.dtype}"
        )
    if size is not None:
        strides = stride or layout.contiguous_strides(tuple(size))
        window = window.as_strided(size, strides, window.storage_offset() + storage_offset)
    return _move(self, window)


@method
def is_set_to(self: Tensor, tensor: Tensor) -> bool:
    """Return whether both are the same window on the same memory."""
    return is_same_window(self, tensor)


@method
def resize_(self: Tensor, *sizes: Any, memory_format: layout.memory_format | None = None) -> Tensor:
    """Take a new shape over the same memory, moving to a larger allocation if that is too small."""
    shape = layout.as_shape(sizes)
    if shape == self.shape and memory_format is None:
        return self
    if self.requires_grad and not (local.state.inference and self.is_leaf):
        raise RuntimeError("cannot resize variables that require grad")
    if has_tangent(self):
        raise RuntimeError("cannot resize variables that has a forward grad")
    memory = all_elements(self.untyped_storage(), self)[self.storage_offset() :]
    if len(memory) < math.prod(shape):
        if (self._storage.owner or self._storage).exported:
            raise RuntimeError(
                "Trying to resize storage that is not resizable: NumPy or a file shares it"
            )
        old, memory = memory, self.new_empty(math.prod(shape))
        memory[: len(old)] = old
    order = layout.format_order(memory_format or layout.contiguous_format, len(shape))
    window = memory.as_strided(shape, layout.strides_in_order(shape, order))
    return _move(self, window)


@public(method=True)
def resize_as_(
    input: Tensor, the_template: Tensor, *, memory_format: layout.memory_format | None = None
) -> Tensor:
    """Call `resize_` with the shape of `the_template`."""
    return resize_(input, the_template.shape, memory_format=memory_format)


@method
def resize(self: Tensor, *sizes: Any) -> Tensor:
    """Deprecated: `reshape`, for a shape with the same number of elements."""
    warn_at_user("non-inplace resize is deprecated. Use reshape().")
    shape = layout.as_shape(sizes)
    if math.prod(shape) != self.numel():
        raise RuntimeError(
            f"requested resize to {list(shape)}, but the tensor has {self.numel()} elements. "
            "autograd's resize can only change the shape of a given tensor."
        )
    return self.reshape(shape)


@method
def resize_as(self: Tensor, tensor: Tensor) -> Tensor:
    """Deprecated: `reshape_as`."""
    return resize(self, tensor.shape)
