"""The Tensor: a strided window on a Storage, and its place in the graph.

Its other methods are defined in the layers above. `TensorMethods` declares their types, and
`_api/binding.py` attaches them.
"""

from __future__ import annotations

import operator
import weakref
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from numpy import ndarray

from glassgrad._core import devices, dtypes, meta
from glassgrad._core import layout as layouts
from glassgrad._core.errors import warn_at_user
from glassgrad._core.generated.methods import TensorMethods
from glassgrad._core.sites import Site
from glassgrad._core.size import Size
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.types import Array, Shape

if TYPE_CHECKING:  # It holds these for the graph, and never calls them.
    from glassgrad._graph.node import AccumulateGrad, Node
    from glassgrad._graph.views import Pin, View

T = TypeVar("T", bound="Tensor")
allocate = object.__new__


class Extras:
    """What few tensors need, kept apart so that the rest are quick to make."""

    accumulator: AccumulateGrad | None = None  # a leaf's, which outlives `requires_grad_(False)`
    # Those that it had with other shapes, while a graph still leads to them.
    former_accumulators: weakref.WeakValueDictionary[Shape, AccumulateGrad] | None = None
    retains_grad = False
    gradient_of: weakref.ref[Tensor] | None = None  # the leaf, if backward made this its `.grad`
    is_rearranged = False  # it has changed shape in place: see `View.steps_to`
    # The base that a view had before `requires_grad_()` made it, to the graph, a base itself.
    former_base: Tensor | None = None
    swapped_at: Site | None = None  # the last `tensor.data = ...`
    # Of a base: the nodes that its views hold on to when it gets a new history.
    pinned: weakref.WeakKeyDictionary[Node, Pin] | None = None
    # Its last `detach_()`, if no backward had used the history: its rank, the version, the line.
    detached: tuple[float, int, Site] | None = None


class Tensor(TensorMethods):
    """An n-dimensional array that can record how it was computed."""

    __slots__ = (
        "__dict__",
        "__weakref__",
        "_array",
        "_edge",
        "_extra",
        "_grad",
        "_storage",
        "_view",
    )
    # NumPy's operators defer to ours, so `np.float64(2) * tensor` is a Tensor.
    __array_priority__ = 1000

    _array: Array
    _storage: Storage
    # The node that receives this tensor's gradient; None if it requires none. That of a view
    # may be out of date, so read it with `edge_of`.
    _edge: Node | None
    _view: View | None
    _grad: Tensor | None
    _extra: Extras | None

    # The shape as a plain tuple, and the number of elements. In C, they take a fifth of the time.
    if TYPE_CHECKING:
        _sizes: Shape
        _numel: int
        _numpy_dtype: Any
        _is_in_rows: bool

        @property
        def ndim(self) -> int: ...
    else:
        _sizes = property(operator.attrgetter("_array.shape"))
        _numel = property(operator.attrgetter("_array.size"))
        _numpy_dtype = property(operator.attrgetter("_array.dtype"))
        _is_in_rows = property(operator.attrgetter("_array.flags.c_contiguous"))
        ndim = property(operator.attrgetter("_array.ndim"), doc="The number of dimensions.")

    def __new__(cls: type[T], *args: Any, **kwargs: Any) -> T:
        tensor = Tensor._from_legacy_arguments(*args, **kwargs)
        return cast(T, tensor) if cls is Tensor else cls._make_subclass(cls, tensor)

    @staticmethod
    def _make_subclass(cls: type[T], data: Tensor, require_grad: bool = False) -> T:
        tensor = allocate(cls)
        tensor._array, tensor._storage = data._array, data._storage
        tensor._edge = tensor._view = tensor._grad = tensor._extra = None
        if require_grad:
            tensor.requires_grad_()
        return tensor

    def _extras(self) -> Extras:
        if self._extra is None:
            self._extra = Extras()
        return self._extra

    __hash__ = object.__hash__  # by identity, although `==` is elementwise

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @overload
    def size(self, dim: None = None) -> Size: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> Size | int:
        """The shape, or the size of one dimension."""
        if type(dim) is int:
            try:
                return self._array.shape[dim]
            except IndexError:
                pass
        return Size(self._array.shape) if dim is None else _along(self._array.shape, dim)

    @overload
    def stride(self, dim: None = None) -> Shape: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> Shape | int:
        """The steps, in elements, between neighbours along each dimension, or along one."""
        strides = layouts.element_strides(self._array)
        return strides if dim is None else _along(strides, dim)

    def dim(self) -> int:
        return self._array.ndim

    ndimension = dim

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.dtype_of(self._array.dtype)

    @property
    def device(self) -> devices.device:
        return devices.CPU if type(self._array) is ndarray else devices.device_of(self._array)

    @property
    def layout(self) -> layouts.layout:
        return layouts.strided_layout

    @property
    def _cdata(self) -> int:
        return id(self)

    @property
    def is_cpu(self) -> bool:
        return type(self._array) is ndarray or self.device.type == "cpu"

    @property
    def is_cuda(self) -> bool:
        return self.device.type == "cuda"

    @property
    def is_meta(self) -> bool:
        return type(self._array) is not ndarray and meta.is_meta(self._array)

    @is_meta.setter
    def is_meta(self, value: bool) -> None:
        if bool(value) != self.is_meta:
            warn_at_user(f"is_meta follows the tensor's device, so it stays {self.is_meta}.")

    is_sparse = is_sparse_csr = is_quantized = is_nested = is_mkldnn = is_mps = False
    name: str | None = None

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    def element_size(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return int(self._array.nbytes)

    def storage_offset(self) -> int:
        """How many elements of the storage lie before the first of this tensor."""
        return self._storage.byte_offset(self._array) // self.itemsize

    def is_contiguous(
        self, memory_format: layouts.memory_format = layouts.contiguous_format
    ) -> bool:
        """Whether the elements lie without gaps, in the order of `memory_format`."""
        array = self._array
        if memory_format is layouts.contiguous_format:
            return array.flags.c_contiguous
        if memory_format is not layouts.preserve_format:
            if array.ndim != (4 if memory_format is layouts.channels_last else 5):
                return False
            array = array.transpose(layouts.format_order(memory_format, array.ndim))
        return bool(array.flags.c_contiguous)

    @property
    def _version(self) -> int:
        if self._storage.inference:
            raise RuntimeError("Inference tensors do not track version counter.")
        return self._storage.version

    @property
    def _base(self) -> Tensor | None:
        base = None if self._view is None else self._view.base
        extra = (self if base is None else base)._extra
        return base if extra is None or extra.former_base is None else extra.former_base

    def _is_view(self) -> bool:
        return self._base is not None


def _along(values: Shape, dim: int) -> int:
    if not values:
        raise IndexError(f"Dimension specified as {dim} but tensor has no dimensions")
    return values[layouts.wrap_dim(dim, len(values))]


def wrap(array: Array) -> Tensor:
    """A tensor on memory that no other tensor has."""
    tensor = allocate(Tensor)
    tensor._storage = storage = Storage()
    tensor._array = storage.array = array
    if local.state.inference:
        storage.inference = storage.needs_opening = True
    tensor._edge = tensor._view = tensor._grad = tensor._extra = None
    return tensor


def share(array: Array, storage: Storage, edge: Node | None = None) -> Tensor:
    """A tensor on part of `storage`, with the gradient going to `edge`."""
    tensor = allocate(Tensor)
    tensor._array = array
    tensor._storage = storage
    tensor._edge = edge
    tensor._view = tensor._grad = tensor._extra = None
    return tensor


def twin(tensor: Tensor, edge: Node | None = None) -> Tensor:
    """Another object for the very same elements, with the gradient going to `edge`."""
    return share(tensor._array, tensor._storage, edge)
