"""`save`."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import sys
from collections import OrderedDict
from typing import Any

from glassgrad import _api as gg
from glassgrad._core import dtypes, layout
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import host_values
from glassgrad._graph.memory import whole_memory
from glassgrad._namespace import find
from glassgrad.nn.parameter import Parameter
from glassgrad.serialization import _archive, _destination, _legacy, _names, _rebuild
from glassgrad.serialization._records import FileLike

# Only the pickler written in Python lets a subclass choose the name of a global.
_PythonPickler: Any = pickle._Pickler


def save(
    obj: object,
    f: FileLike,
    pickle_module: Any = pickle,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write `obj` to a path or a binary file, in the format that PyTorch reads.

    Tensors that share memory will share it again, so a slice is saved with all of its base.
    After a failed save to a path, the old file is still whole.

    >>> import io
    >>> file = io.BytesIO()
    >>> save({"weight": ones(2)}, file)
    >>> load(io.BytesIO(file.getvalue()))
    {'weight': tensor([1., 1.])}
    """
    if not isinstance(f, (str, os.PathLike)) and not hasattr(f, "write"):
        raise AttributeError(
            "expected 'f' to be string, path, or a file-like object with a 'write' attribute, "
            f"not {type(f).__name__}. The order is save(obj, f)."
        )
    kind: Any = _Pickler
    if pickle_module is not pickle:
        if not issubclass(pickle_module.Pickler, _PythonPickler):
            raise TypeError("pickle_module must be pickle, or one that extends its Python pickler")
        kind = type("Pickler", (_Pickler, pickle_module.Pickler), {})
    structure = io.BytesIO()
    pickler = kind(structure, pickle_protocol, legacy=not _use_new_zipfile_serialization)
    pickler.dump(obj)
    records = list(pickler.records.values())
    data = {record.key: host_values(record.data, "save()") for record in records}
    with (
        _destination.writing(f)
        if isinstance(f, (str, os.PathLike))
        else contextlib.nullcontext(f) as file
    ):
        if _use_new_zipfile_serialization:
            head = {"data.pkl": structure.getvalue(), "byteorder": sys.byteorder.encode()}
            storages = {f"data/{key}": values for key, values in data.items()}
            _archive.write(file, {**head, **storages, "version": b"3\n"})
        else:
            counted = {record.key: (record.count, data[record.key]) for record in records}
            _legacy.write(file, structure.getvalue(), counted)


class _Record:
    """A storage on its way into the file."""

    def __init__(self, key: str, storage: Storage, tensor: Tensor) -> None:
        self.key = key
        self.storage = storage  # It must outlive the save, or another could take its id.
        self.dtype = tensor.dtype
        kind = _rebuild.STORAGE_TYPES.get(self.dtype, _rebuild.UNTYPED)
        self.data = whole_memory(tensor, self.dtype).view(dtypes.uint8)
        self.count = len(self.data) // kind.dtype.itemsize
        self.identity = ("storage", kind, key, str(tensor.device), self.count)


class _Pickler(_PythonPickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, protocol: int, *, legacy: bool) -> None:
        super().__init__(file, protocol)
        if legacy and sys.byteorder != "little":
            raise NotImplementedError("The legacy format is written only on little-endian machines")
        # The legacy format has a further field, for a storage that is a part of another.
        self._last_fields = (None,) if legacy else ()
        self.records: dict[int, _Record] = {}

    def save(self, obj: object, save_persistent_id: bool = True) -> None:
        name = _names.torch_name(obj)
        if name is None or id(obj) in self.memo:
            super().save(obj, save_persistent_id)
        else:
            self.write(pickle.GLOBAL + "{}\n{}\n".format(*name).encode())
            self.memoize(obj)

    def persistent_id(self, obj: object) -> object:
        if isinstance(obj, gg.UntypedStorage):
            obj = self._record_of(obj._vector)
        return (*obj.identity, *self._last_fields) if type(obj) is _Record else None

    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, layout.layout):
            return _rebuild._get_layout, (str(obj),)
        if not isinstance(obj, Tensor):
            return NotImplemented
        if type(obj).__reduce_ex__ not in (Tensor.__reduce_ex__, Parameter.__reduce_ex__):
            return NotImplemented
        state = obj.__getstate__() if "__getstate__" in vars(type(obj)) else vars(obj)
        if isinstance(obj, Parameter):
            parts: tuple[Any, ...] = (obj.detach(), obj.requires_grad, OrderedDict())
            if state:
                return _rebuild._rebuild_parameter_with_state, (*parts, state)
            return _rebuild._rebuild_parameter, parts
        rebuild, arguments = self._reduce_tensor(obj)
        if state or type(obj) is not Tensor:
            return _rebuild._rebuild_from_type_v2, (rebuild, type(obj), arguments, state)
        return rebuild, arguments

    def _record_of(self, tensor: Tensor) -> _Record:
        storage = tensor._storage.owner or tensor._storage
        if id(storage) not in self.records:
            self.records[id(storage)] = _Record(str(len(self.records)), storage, tensor)
        record = self.records[id(storage)]
        if record.dtype is not tensor.dtype:
            raise RuntimeError(
                "Cannot save multiple tensors or storages that view the same data as different "
                f"types: {record.dtype} and {tensor.dtype}. Clone one of them."
            )
        return record

    def _reduce_tensor(self, tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
        if tensor.layout is not layout.strided_layout:
            return _rebuild._rebuild_sparse_tensor, find("sparse._conversion", "as_saved")(tensor)
        if tensor.is_meta:
            form = (tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.requires_grad)
            return _rebuild._rebuild_meta_tensor_no_storage, form
        record = self._record_of(tensor)
        offset = tensor.storage_offset() if tensor.nbytes else 0
        hooks: OrderedDict[Any, Any] = OrderedDict()
        parts = (record, offset, tuple(tensor.shape), tensor.stride(), tensor.requires_grad, hooks)
        if tensor.dtype in _rebuild.STORAGE_TYPES:
            return _rebuild._rebuild_tensor_v2, parts
        return _rebuild._rebuild_tensor_v3, (*parts, tensor.dtype)
