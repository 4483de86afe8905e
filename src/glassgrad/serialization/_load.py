"""`load`."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import sys
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeAlias

from glassgrad import _api as gg
from glassgrad._core import devices, dtypes
from glassgrad._dispatch.outside import way_in
from glassgrad._tensor.memory import TypedStorage
from glassgrad.serialization import _archive, _legacy, _names, _safe_pickle
from glassgrad.serialization._rebuild import StorageType, are_counts, require
from glassgrad.serialization._records import FileLike, Records

MapLocation: TypeAlias = devices.device | str | Mapping[str, str] | Callable[[Any, str], Any] | None


def load(
    f: FileLike,
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read what `save`, ours or PyTorch's, wrote to a path or a binary file.

    By default only tensors, plain containers and `safe_globals` are accepted, and no code runs.
    `weights_only=False` accepts any pickle, and so trusts the file as it would a program.
    `map_location` is a device, a dict from saved devices to new ones, or a function of a storage
    and its saved device. The data are read into memory whatever `mmap` says, unless they go
    to the meta device.
    """
    if weights_only and pickle_module is not None:
        raise RuntimeError("Can not safely load weights when explicit pickle_module is specified")
    safe = pickle_module is None if weights_only is None else weights_only
    with _opened(f) as file:
        archive = _records_of(file)
        storages = _Storages(archive, map_location)
        data = archive.read("data.pkl").tobytes()
        options = {"encoding": "utf-8", **pickle_load_args}
        if safe:
            return _safe_pickle.loads(data, storages.load, options["encoding"])

        class Unpickler((pickle_module or pickle).Unpickler):  # type: ignore[misc]
            def find_class(self, module: str, name: str) -> Any:
                if _names.is_torch_module(module):
                    return _names.resolve(module, name)
                return super().find_class(module, name)

            def persistent_load(self, identity: Any) -> Any:
                return storages.load(identity)

        try:
            return Unpickler(io.BytesIO(data), **options).load()
        finally:
            storages.loaded.clear()  # The class above lives until the collector next runs.


def _opened(f: FileLike) -> contextlib.AbstractContextManager[IO[bytes]]:
    if isinstance(f, (str, os.PathLike)):
        return open(f, "rb")
    if isinstance(f, io.TextIOBase):
        raise TypeError("load needs a binary file: open it with mode 'rb'")
    if not hasattr(f, "seek"):
        raise AttributeError(
            f"'{type(f).__name__}' object has no attribute 'seek'. You can only load from a path "
            "or a file that is seekable. Put bytes in an io.BytesIO."
        )
    return contextlib.nullcontext(f)


def _records_of(file: IO[bytes]) -> Records:
    start = file.tell()
    head = file.read(262)
    file.seek(start)
    if not head:
        raise EOFError("Ran out of input: the checkpoint is empty.")
    if head.startswith(_archive.MAGIC):
        return _archive.Reader(file)
    if _legacy.MAGIC.to_bytes(10, "little") in head[:32]:
        return _legacy.Reader(file)
    hint = ""
    if head.startswith(b"version https://git-lfs"):
        hint = " It is a Git LFS pointer: fetch the real file with `git lfs pull`."
    elif head[257:] == b"ustar":
        hint = " It is a tar file: unpack it. If PyTorch 0.1 wrote it, convert it with PyTorch."
    elif head[8:9] == b"{":
        hint = " It looks like safetensors: use safetensors.torch.load_file."
    elif head.startswith(b"\x80"):
        hint = " It looks like a plain pickle."
    raise RuntimeError(f"This is not a checkpoint: it starts with {head[:8]!r}.{hint}")


class _Storages:
    """Reads each record once, however many tensors lie in it."""

    def __init__(self, archive: Records, map_location: MapLocation) -> None:
        self.loaded: dict[str, TypedStorage] = {}
        self._archive = archive
        self._map_location = map_location
        order = archive.read("byteorder").tobytes() if "byteorder" in archive.sizes else b"little"
        if order not in (b"little", b"big"):
            raise archive.damaged(f"its byte order is {order[:20]!r}")
        self._swapped = order.decode() != sys.byteorder

    def load(self, identity: Any) -> Any:
        """What a pickle's persistent id stands for."""
        require(type(identity) is tuple and identity, "a storage is not described")
        fields = tuple(map(type, identity[:7]))
        if fields[0] is str and identity[0] == "module":
            return identity[1]  # The legacy format keeps a module's source beside its class.
        require(
            fields[:5] == (str, StorageType, str, str, int)
            and are_counts(identity[4:5])
            and len(fields) <= 6,
            "a storage is not described",
        )
        _, kind, key, location, count, *part = identity
        if key not in self.loaded:
            self.loaded[key] = self._storage(key, kind.dtype, count, location)
        storage = self.loaded[key]
        if storage.dtype is not kind.dtype:
            require(not count, "one storage has two dtypes")
            return self._storage(key, kind.dtype, 0, location)
        return _part_of(storage, part[0]) if part and part[0] is not None else storage

    def _storage(self, key: str, dtype: dtypes.dtype, count: int, location: str) -> TypedStorage:
        self._archive.check(f"data/{key}", count * dtype.itemsize)
        choice = self._map_location
        if isinstance(choice, Mapping):
            choice = choice.get(location)
        if isinstance(choice, (str, devices.device)) and str(choice) == "meta":
            return TypedStorage._of(gg.empty(count, dtype=dtype, device="meta"))
        return self._placed(self._read(key, dtype), location)

    def _read(self, key: str, dtype: dtypes.dtype) -> TypedStorage:
        data = self._archive.read(f"data/{key}")
        if dtype is dtypes.bool_:
            data.clip(max=1, out=data)  # Kernels take a bool to be 0 or 1.
        elements = data.view(dtype._numpy)
        return TypedStorage._of(
            way_in(elements.byteswap(inplace=True) if self._swapped else elements, shared=False)
        )

    def _placed(self, storage: TypedStorage, location: str) -> TypedStorage:
        choice = self._map_location
        if callable(choice):
            placed: TypedStorage | None = choice(storage, location)
            if placed is not None:
                return placed
        elif isinstance(choice, Mapping):
            location = choice.get(location, location)
        elif choice is not None:
            return storage.to(device=devices.device(choice))
        try:
            return storage.to(device=devices.device(location))
        except RuntimeError as error:
            raise RuntimeError(
                f"Attempting to deserialize object on device {location[:40]!r}, which is not "
                "available. To load it on the CPU, pass map_location='cpu'."
            ) from error


def _part_of(storage: TypedStorage, part: Any) -> TypedStorage:
    """Until PyTorch 0.4, a storage could be a key, an offset and a size within another."""
    require(
        type(part) is tuple and len(part) == 3 and are_counts(part[1:]),
        "a part of a storage is not described",
    )
    _, offset, size = part
    require(offset + size <= len(storage), "a part of a storage lies outside it")
    if storage.device.type == "meta":
        return TypedStorage._of(storage._vector.new_empty(size))
    found: TypedStorage = storage[offset : offset + size]
    return found
