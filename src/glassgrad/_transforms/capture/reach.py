"""Follows the names that a call uses to every object that it could read.

Only what is known to be safe is listed. Anything else, such as a file, an iterator or `print`,
refuses the call, since skipping the Python code could then change what the program does.
"""

from __future__ import annotations

import builtins
import collections
import gc
import sys
import types
import weakref
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor
from glassgrad._transforms.capture.guards import (
    ABSENT,
    ATTRIBUTE,
    ENTRY,
    ITEM,
    PLAIN,
    REFERENCE,
    Cell,
    ClassCell,
    Snapshot,
    Whole,
    contents,
)
from glassgrad._transforms.capture.kinds import (
    CONTAINERS,
    INERT,
    KNOWN_BASES,
    WRAPPERS,
    is_ours,
    is_plain_python,
    is_pure,
)
from glassgrad._transforms.capture.lines import (
    APPEND,
    APPEND_TO_ITEM,
    NUMERIC,
    PRIVATE,
    PUBLIC,
    READ,
    SET_ITEM,
    STORE,
    SUPPORT,
    USER,
    Lines,
    origin_of,
)
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal

_MOST_ITEMS, _MOST_BYTES, _MOST_CELLS = 4096, 1 << 18, 200_000
# What they tell is not guarded, or what they do is not replayed.
_UNGUARDED = frozenset(
    """
    _version storage_offset grad_fn _base untyped_storage __dict__ __globals__ seed manual_seed
    initial_seed get_num_threads set_num_threads share_memory_ register_post_accumulate_grad_hook
    manual_seed_all seed_all retains_grad set_printoptions Generator
""".split()
)
# What the steps of glassgrad's optimizers and schedulers change, besides the groups' options.
_STEPPED = frozenset(
    "state last_epoch _step_count _last_lr best num_bad_epochs cooldown_counter T_cur T_i".split()
)
_MEMBERS = ("_parameters", "_buffers", "_modules")
_NAMED_BY_TEXT = ("getattr", "hasattr", "attrgetter", "methodcaller")


def snapshot(roots: Iterable[Any], lines: Lines, varying: Container[tuple[int, Any]]) -> Snapshot:
    """Guards on all that `lines` can reach. The cells named in `varying` count as arguments."""
    walk = _Walk(lines, varying)
    for root in roots:
        walk.follow(root, getattr(root, "__name__", "an argument"), None)
    walk.finish()
    return walk.found


class _Walk:
    def __init__(self, lines: Lines, varying: Container[tuple[int, Any]]) -> None:
        self.lines, self.names, self.varying, self.found = lines, lines.names(), varying, Snapshot()
        self.waiting: list[tuple[Any, str, Site | None]] = []
        self.cells: dict[tuple[int, Any], Cell] = {}
        self.codes: set[types.CodeType] = set()
        self.logs: dict[int, list[Any]] = {}
        self.classes: dict[int, type] = {}  # by the `id` of their namespaces
        users = {
            c: own for c, own in self.names.by_code.items() if origin_of(c.co_filename) != PUBLIC
        }
        self.is_dynamic = any(name in _NAMED_BY_TEXT for own in users.values() for _, name in own)
        self.found.has_dynamic_names = self.is_dynamic
        for own in self.names.by_code.values():
            for (scope, name), site in own.items():
                if scope == "TEXT" and (self.is_dynamic or site[0] not in users):
                    self.names.attributes.setdefault(name, site)
                    self.names.manners[name] = self.names.manners.get(name, 0) | READ
                    if own is users.get(site[0]):
                        self.names.users_attributes.setdefault(name, site)
        for name in _UNGUARDED & self.names.users_attributes.keys():
            raise Refusal(f"it uses `{name}`", MOVE_OUT, self.names.users_attributes[name])
        for code, own in self.names.by_code.items():
            for namespace in lines.globals[code].values():
                self._globals(namespace, own, code in users)

    def _globals(
        self, namespace: dict[str, Any], own: dict[tuple[str, str], Site], is_users: bool
    ) -> None:
        for (scope, name), site in own.items():
            if scope == "GLOBAL" and is_users:
                if name in _UNGUARDED and callable(namespace.get(name)):
                    raise Refusal(f"it uses `{name}`", MOVE_OUT, site)
                self.cell(ENTRY, namespace, name, name, site)
                if name not in namespace:
                    self.cell(ENTRY, vars(builtins), name, name, site)
            elif scope == "GLOBAL" and name == "F":  # Users patch what the layers call.
                functions = vars(namespace[name])
                for key in {key for kind, key in own if kind == "ATTR"} & functions.keys():
                    self.cell(ENTRY, functions, key, key, own["ATTR", key], READ)
            elif scope == "GLOBAL" and name.islower() and name in namespace:
                # Of glassgrad's own globals, only hooks and switches can change what it does.
                if "hook" in name or type(namespace[name]) in PLAIN:
                    self.cell(ENTRY, namespace, name, name, site)
            elif scope == "IMPORT" and is_users:
                package = namespace.get("__package__")
                for module in (name, name.partition(".")[0], f"{package}.{name}".rstrip(".")):
                    self.follow(sys.modules.get(module), module, site)

    def cell(
        self,
        kind: int,
        holder: Any,
        key: Any,
        name: str,
        site: Site | None,
        manner: int | None = None,
    ) -> None:
        manner = self.names.manners.get(name, READ) if manner is None else manner
        if (cell := self.cells.get((id(holder), key))) is None:
            owner = self.classes.get(id(holder))
            cell = (
                ClassCell(owner, holder, key, site)
                if owner
                else Cell(kind, holder, key, name, site)
            )
            self.cells[id(holder), key], cell.is_read = cell, False
            (self.found.varying if self._varies(cell) else self.found.cells).append(cell)
        cell.is_read |= manner != STORE
        if manner == STORE or cell.value is ABSENT or self._varies(cell):
            return
        if manner == APPEND and type(cell.value) is list:
            self.logs[id(cell.value)] = cell.value
        elif manner == SET_ITEM and type(cell.value) is dict:
            self._entries(cell.value, name, site, STORE)
        elif manner == APPEND_TO_ITEM and _is_plain_table(cell.value):
            self._entries(cell.value, name, site, APPEND)
        else:
            self.follow(cell.value, name, site)

    def _varies(self, cell: Cell) -> bool:
        # A scheduler may change a rate in mid-call, and only now and then.
        is_rate = cell.key == "lr" and type(cell.value) is float and cell.kind == ENTRY
        return cell.identity in self.varying or (is_rate and "params" in cell.holder)

    def follow(self, value: Any, name: str, site: Site | None) -> None:
        if type(value) not in PLAIN and id(value) not in self.found.objects:
            self.found.objects[id(value)] = value
            self.waiting.append((value, name, site))

    def finish(self) -> None:
        while self.waiting:
            value, name, site = self.waiting.pop()
            if not self._visit(value, name, site):
                is_named = isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType))
                what = value.__qualname__ if is_named else f"of type {type(value).__qualname__}"
                cause = f"it uses `{name}`" + f", which is {what}" * (what != name)
                repair = "Use it outside the compiled function, and pass in what it gives."
                raise Refusal(
                    f"{cause}, and may have a state or an effect of its own", repair, site
                )
            if len(self.cells) > _MOST_CELLS:
                raise Refusal("it can reach too many objects", "Compile a smaller part.", site)
        self.found.logs = [
            (log, len(log)) for key, log in self.logs.items() if key not in self.found.objects
        ]
        made_here = {
            inner
            for code in self.lines.ran
            for inner in code.co_consts
            if isinstance(inner, types.CodeType)
        }
        for code in self.lines.ran.keys() - self.codes - made_here:
            if code.co_name.startswith("_showwarn"):
                raise Refusal("it warns", MOVE_OUT)
            if origin_of(code.co_filename) != PUBLIC:
                cause = f"`{code.co_qualname}` is called by a way that cannot be followed"
                raise Refusal(cause, "If it is a hook on a tensor, remove it.", (code, 0))

    def _visit(self, value: Any, name: str, site: Site | None) -> bool:
        """Guard one object. Return whether it is of a known kind."""
        kind = type(value)
        if issubclass(kind, Tensor):
            self._tensor(value, name, site)
        elif kind is types.FunctionType:
            return self._function(value, name, site)
        elif kind in WRAPPERS:
            for part in WRAPPERS[kind]:
                self.follow(getattr(value, part), name, site)
        elif issubclass(kind, types.ModuleType):
            for attribute, where in self.names.users_attributes.items():
                if attribute in vars(value) or hasattr(type(value), attribute):
                    self.cell(ENTRY, vars(value), attribute, attribute, where)
        elif issubclass(kind, type):
            return self._class(value, site)
        elif kind is np.ndarray:
            if value.nbytes > _MOST_BYTES or value.dtype.hasobject:
                raise Refusal(
                    f"`{name}` is too large an array to compare", "Make it a tensor.", site
                )
            self.found.wholes.append(Whole(value, contents, name, site))
        elif kind is weakref.ref:
            self.cell(REFERENCE, value, None, name, site, READ)
        elif kind in (types.BuiltinFunctionType, types.MethodWrapperType):
            owner = value.__self__
            if owner is None or isinstance(owner, types.ModuleType):
                return is_pure(value)
            self.follow(owner, name, site)
        elif issubclass(kind, INERT) or kind.__module__ == "typing":
            pass
        elif kind.__module__.startswith("numpy") and callable(value):
            return kind is np.ufunc or is_pure(value)
        elif kind.__module__.startswith("glassgrad._") and not issubclass(kind, CONTAINERS):
            for key, part in getattr(value, "__dict__", {}).items():
                if not callable(part) and type(part).__module__.startswith("glassgrad._k"):
                    self.cell(ENTRY, vars(value), key, name, site, READ)
        else:
            return is_ours(value) and not is_plain_python(kind) or self._instance(value, name, site)
        return True

    def _tensor(self, tensor: Tensor, name: str, site: Site | None) -> None:
        if (id(tensor), "_array") in self.varying:
            self.found.varying.append(Cell(ITEM, [tensor], 0, name, site))
        else:
            self.found.tensors.append(tensor)
            for field in ("_array", "_storage", "_edge"):
                self.found.cells.append(Cell(ATTRIBUTE, tensor, field, name, site))
            if tensor._view is not None:
                self.found.cells.append(Cell(ATTRIBUTE, tensor._view.base, "_edge", name, site))
        if not is_ours(type(tensor)):
            self.follow(type(tensor), name, site)
        if vars(tensor) or self.is_dynamic:
            self._attributes(vars(tensor), name, site)

    def _function(self, function: Any, name: str, site: Site | None) -> bool:
        code = function.__code__
        origin = origin_of(code.co_filename)
        closure = dict(zip(code.co_freevars, function.__closure__ or ()))
        if origin == NUMERIC:
            return is_pure(function)
        if origin not in (USER, SUPPORT):
            # A decorator or a transform holds the user's function, and its settings.
            for inner, cell in closure.items():
                held = Cell(ATTRIBUTE, cell, "cell_contents", inner, site).value
                if callable(held) or (
                    origin != PRIVATE and isinstance(held, (Tensor, *CONTAINERS))
                ):
                    self.follow(held, inner, site)
            return True
        if code in self.lines.skipped and code not in self.lines.ran:
            return False
        if code in self.lines.ran:
            self.codes.add(code)
            own = self.names.by_code[code]
            for field in ("__code__", "__defaults__", "__kwdefaults__"):
                self.cell(ATTRIBUTE, function, field, name, site, READ)
            for inner, cell in closure.items():
                self.cell(ATTRIBUTE, cell, "cell_contents", inner, own.get(("DEREF", inner), site))
        if vars(function).keys() & self.names.users_attributes.keys():
            self._attributes(vars(function), name, site)
        return True

    def _class(self, kind: type, site: Site | None) -> bool:
        if not is_plain_python(kind) or kind in KNOWN_BASES:
            return (
                is_ours(kind)
                or issubclass(kind, BaseException)
                or is_pure(kind)
                or not issubclass(kind, type)
                and kind in KNOWN_BASES
            )
        for base in kind.__mro__:
            if base in (*KNOWN_BASES, Tensor) or base.__module__.startswith(
                ("glassgrad._", "typing")
            ):
                continue
            namespace = _namespace_of(base)
            self.classes[id(namespace)] = base
            for key, member in list(namespace.items()):
                has_run = (
                    getattr(getattr(member, "__func__", member), "__code__", None) in self.lines.ran
                )
                is_special = key.startswith("__") and key.endswith("__")
                wraps = is_special and hasattr(member, "__wrapped__") and not is_ours(base)
                if (key in self.names.attributes and not is_special) or has_run or wraps:
                    self.cell(ENTRY, namespace, key, key, self.names.attributes.get(key, site))
            if not is_ours(base):
                self.found.wholes.append(Whole(namespace, len, base.__name__, site))
        return True

    def _instance(self, value: Any, name: str, site: Site | None) -> bool:
        kind = type(value)
        if not is_plain_python(kind):
            return False
        if isinstance(value, (tuple, frozenset)):
            for part in value:
                self.follow(part, name, site)
        elif isinstance(value, CONTAINERS):
            self._container(value, name, site)
        if kind in KNOWN_BASES and kind is not types.SimpleNamespace:
            return True
        self.follow(kind, name, site)
        self.found.cells.append(Cell(ATTRIBUTE, value, "__class__", name, site))
        for key, where in self.names.attributes.items():
            if isinstance(getattr(kind, key, None), types.MemberDescriptorType):
                self.cell(ATTRIBUTE, value, key, key, where)
        if kind.__dictoffset__:
            namespace = vars(value)
            self.found.cells.append(Cell(ATTRIBUTE, value, "__dict__", name, site))
            self._attributes(namespace, name, site)
            read = namespace.keys() & self.names.users_attributes.keys()
            if read := read & _STEPPED if is_ours(kind) else read - {"param_groups", "optimizer"}:
                self.found.opened[id(value)] = (key := min(read)), self.names.attributes[key]
        return True

    def _container(self, value: Any, name: str, site: Site | None) -> None:
        if len(value) > _MOST_ITEMS:
            raise Refusal(f"`{name}` has too many items to compare", "Pass in those in use.", site)
        if isinstance(value, dict):
            self._entries(value, name, site, READ)
            for key in value:
                self.follow(key, name, site)
            self.follow(getattr(value, "default_factory", None), name, site)
        elif isinstance(value, set):
            self.found.wholes.append(Whole(value, frozenset, name, site))
            for member in value:
                self.follow(member, name, site)
        else:
            self.found.wholes.append(Whole(value, len, name, site))
            for position in range(len(value)):
                self.cell(ITEM, value, position, f"{name}[{position}]", site, READ)

    def _entries(self, value: dict[Any, Any], name: str, site: Site | None, manner: int) -> None:
        self.found.wholes.append(Whole(value, tuple if value else len, name, site))
        for key in value:
            # A module's parameters, buffers and children are attributes to the user.
            is_member = name in _MEMBERS and type(key) is str
            where = self.names.users_attributes.get(key, site) if is_member else site
            self.cell(ENTRY, value, key, key if is_member else f"{name}[{key!r}]", where, manner)

    def _attributes(self, namespace: dict[str, Any], name: str, site: Site | None) -> None:
        self.found.wholes.append(Whole(namespace, len, f"the attributes of {name}", site))
        for key in list(namespace):
            if key in self.names.attributes or key in _MEMBERS:
                self.cell(ENTRY, namespace, key, key, self.names.attributes.get(key, site))
            elif self.is_dynamic and not key.startswith("_"):
                self.cell(ENTRY, namespace, key, key, site, READ)


def _is_plain_table(value: Any) -> bool:
    kind = type(value)
    return kind is dict or (kind is collections.defaultdict and value.default_factory is list)


def _namespace_of(kind: type) -> dict[str, Any]:
    """The dict behind a class's read-only `__dict__`."""
    namespace: dict[str, Any] = gc.get_referents(vars(kind))[0]
    return namespace
