"""A pickle reader that runs no code, and takes time and memory in proportion to the file.

Overriding `Unpickler.find_class` would not do. A file could still set attributes on an allowed
function, call `bytearray(10**12)`, or overflow the C stack with the hash of a nested tuple.
"""

from __future__ import annotations

import codecs
import collections
import pickle
import pickletools
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from glassgrad._core.devices import device
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor
from glassgrad.nn.parameter import Parameter
from glassgrad.serialization._allowed import allowed_by_name
from glassgrad.serialization._names import BUILT_IN, NAMED_RESULTS
from glassgrad.serialization._rebuild import FUNCTIONS, require, set_state

MAX_NESTING = 500
# Steps of hashing and copying allowed for each byte of the pickle. Honest files take under one.
_WORK_PER_BYTE = 16

_LITERALS = frozenset(
    "BININT BININT1 BININT2 LONG1 LONG4 BINFLOAT BINUNICODE SHORT_BINUNICODE BINUNICODE8 "
    "BINBYTES SHORT_BINBYTES BINBYTES8 BYTEARRAY8 INT LONG".split()
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
# How many operands these take from the stack. None: all since the last mark.
_TUPLES = {"TUPLE": None, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_APPENDS = {"APPEND": 1, "APPENDS": None}
_SETITEMS = {"SETITEM": 2, "SETITEMS": None}

# The standard callables, each with the argument types that its own pickles use.
_SIGNATURES: dict[Any, list[tuple[type, ...]]] = {
    collections.OrderedDict: [(), (list,)],  # Python 2 gave it a list of pairs.
    collections.Counter: [(dict,)],
    set: [(list,)],
    frozenset: [(list,)],
    complex: [(float, float)],
    bytes: [()],
    bytearray: [(), (bytes,)],
    codecs.encode: [(str, str)],
    Size: [(tuple,), (list,)],
    device: [(str,), (str, int)],
    Parameter: [(Tensor,), (Tensor, bool)],  # until PyTorch 0.4
    **{kind: [(tuple,), (tuple, dict)] for kind in NAMED_RESULTS.values()},
}
_DEFAULT_GLOBALS = {
    **{f"{value.__module__}.{value.__name__}": value for value in _SIGNATURES},
    **{".".join(name): value for name, value in BUILT_IN.items()},
}


def loads(data: bytes, load_storage: Callable[[Any], Any], encoding: str = "utf-8") -> Any:
    """`encoding` is that of Python 2's strings, as for `pickle.loads`."""
    reader = _Reader(len(data), load_storage, encoding)
    try:
        for opcode, argument, _ in pickletools.genops(data):
            reader.execute(opcode.name, argument)
        (result,) = reader.stack
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise pickle.UnpicklingError(
            f"The checkpoint is corrupt: {type(error).__name__}: {str(error)[:200]}"
        ) from error
    return result


def _refuse(reason: str) -> NoReturn:
    raise pickle.UnpicklingError(
        f"Weights only load failed. {reason}\nIf you trust the file's source, `weights_only=False` "
        "loads it, and runs any code that it holds."
    )


class _Reader:
    def __init__(self, size: int, load_storage: Callable[[Any], Any], encoding: str) -> None:
        self._encoding = encoding
        self.stack: list[Any] = []
        self._load_storage = load_storage
        self._trusted = allowed_by_name()
        self._trusted_ids = {id(value) for value in self._trusted.values()}
        self._outer_stacks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._work_left = _WORK_PER_BYTE * size + 1_000_000
        # By id: (the container, so that its id stays its own; its depth; the steps to hash it).
        self._containers: dict[int, tuple[Any, int, int]] = {}
        self._collisions: collections.Counter[tuple[int, int]] = collections.Counter()

    def execute(self, name: str, argument: Any) -> None:
        if name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
        elif name == "MARK":
            self._outer_stacks.append(self.stack)
            self.stack = []
        elif name in _APPENDS:
            items = self._pop(_APPENDS[name])
            self._target(list, items).extend(items)
        elif name in _SETITEMS:
            items = self._pop(_SETITEMS[name])
            target = self._target(dict, items)
            for key, value in zip(self._keys(target, items[::2]), items[1::2], strict=True):
                target[key] = value
        elif name == "ADDITEMS":
            items = self._pop(None)
            target = self._target(set, items)
            target.update(self._keys(target, items))
        elif name == "BUILD":
            (state,) = self._pop(1)
            self._build(self.stack[-1], state)
        elif name in ("POP", "POP_MARK"):
            self._pop(1 if name == "POP" else None)
        elif name not in ("PROTO", "FRAME", "STOP"):
            value = self._make(name, argument)  # It may change which list is the stack.
            self.stack.append(value)

    def _make(self, name: str, argument: Any) -> Any:
        if name in _LITERALS:
            return argument
        if name in ("BINSTRING", "SHORT_BINSTRING"):
            text = argument.encode("latin-1")
            return text if self._encoding == "bytes" else text.decode(self._encoding)
        if name in ("BINGET", "LONG_BINGET"):
            return self._memo[argument]
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _EMPTY:
            return _EMPTY[name]()
        if name in _TUPLES:
            items = self._pop(_TUPLES[name])
            return self._note(tuple(items), items)
        if name == "FROZENSET":
            return self._call(frozenset, (self._pop(None),))
        if name == "GLOBAL":
            return self._find(*argument.split(" ", 1))
        if name == "STACK_GLOBAL":
            return self._find(*self._pop(2))
        if name == "BINPERSID":
            return self._load_storage(*self._pop(1))
        if name == "REDUCE":
            return self._call(*self._pop(2))
        if name == "NEWOBJ":
            cls, arguments = self._pop(2)
            require(id(cls) in self._trusted_ids and type(arguments) is tuple, "a bad NEWOBJ")
            return self._note(cls.__new__(cls, *arguments), arguments)
        _refuse(f"Unsupported operand: the pickle instruction {name}.")

    def _pop(self, count: int | None) -> list[Any]:
        if count is None:
            items, self.stack = self.stack, self._outer_stacks.pop()
            return items
        return [self.stack.pop() for _ in range(count)][::-1]

    def _find(self, module: Any, name: Any) -> Any:
        require(type(module) is str and type(name) is str, "a global has no name")
        self._spend(len(module) + len(name))
        path = f"{'builtins' if module == '__builtin__' else module}.{name}"
        if path in self._trusted:
            return self._trusted[path]
        if path in _DEFAULT_GLOBALS:
            return _DEFAULT_GLOBALS[path]
        _refuse(
            f"Unsupported global: GLOBAL {ascii(path[:200])[1:-1]} was not an allowed global by "
            "default. If you trust it, pass it to `torch.serialization.safe_globals([...])` or "
            "`add_safe_globals([...])`."
        )

    def _call(self, function: Any, arguments: Any) -> Any:
        require(callable(function) and type(arguments) is tuple, "a call has no function")
        self._spend(len(arguments) + sum(map(_length, arguments)))
        if function in _SIGNATURES and id(function) not in self._trusted_ids:
            return self._call_standard(function, arguments)
        if function not in FUNCTIONS.values() and id(function) not in self._trusted_ids:
            _refuse(f"It calls {getattr(function, '__name__', 'an object')}, which is not allowed.")
        return self._note(function(*arguments), arguments)

    def _call_standard(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        complaint = f"it calls {function.__name__} with the wrong arguments"
        require(tuple(map(type, arguments)) in _SIGNATURES[function], complaint)
        if function is codecs.encode:
            require(arguments[1] == "latin1", complaint)
        elif function is Size:
            require(all(type(size) is int for size in arguments[0]), complaint)
        elif function in (set, frozenset, collections.Counter):
            self._keys(arguments, arguments[0])
        elif function is collections.OrderedDict and arguments:
            pairs = arguments[0]
            require(
                all(type(pair) in (list, tuple) and len(pair) == 2 for pair in pairs), complaint
            )
            self._keys(arguments, [key for key, _ in pairs])
        result = function(*arguments)
        if isinstance(result, dict):
            self._keys(result, result)
            return self._note(result, [*result, *result.values()])
        return self._note(result, result if isinstance(result, (set, frozenset, tuple)) else ())

    def _target(self, kind: type, items: list[Any]) -> Any:
        target = self.stack[-1]
        require(isinstance(target, kind), f"it adds items to a {type(target).__name__}")
        return self._note(target, items)

    def _build(self, target: Any, state: Any) -> None:
        kind = type(target)
        if kind is not collections.OrderedDict and id(kind) not in self._trusted_ids:
            _refuse(f"It sets the state of a {kind.__name__}, which is not an allowed class.")
        self._spend(sum(map(_length, state if type(state) is tuple else [state])))
        if kind is collections.OrderedDict:
            require(
                type(state) is dict and all(type(k) is str and not hasattr(kind, k) for k in state),
                "an OrderedDict has attributes with bad names",
            )
        set_state(self._note(target, [state]), state)

    def _keys(self, container: object, keys: Any) -> Any:
        """Charge for putting `keys` into a dict or a set."""
        for key in keys:
            if type(key) is not str and not (type(key) is int and abs(key) < 1 << 60):
                steps = self._hash_steps(key)
                self._spend(steps)
                slot = id(container), hash(key)
                self._spend(steps * self._collisions[slot])
                self._collisions[slot] += 1
        return keys

    def _note(self, container: Any, items: Iterable[Any]) -> Any:
        """Record that `container` now holds `items`, and return it."""
        _, depth, steps = self._containers.get(id(container), (None, 1, 1))
        for item in items:
            if id(item) in self._containers:
                depth = max(depth, self._containers[id(item)][1] + 1)
            if isinstance(container, (tuple, frozenset)):
                steps = min(steps + self._hash_steps(item), 1 << 60)
        if depth > MAX_NESTING:
            _refuse(f"Its containers are nested more than {MAX_NESTING} deep.")
        self._containers[id(container)] = container, depth, steps
        return container

    def _hash_steps(self, value: Any) -> int:
        if type(value) is int:
            return 1 + value.bit_length() // 64
        return self._containers.get(id(value), (None, 1, 1))[2]

    def _spend(self, steps: int) -> None:
        self._work_left -= steps
        if self._work_left < 0:
            _refuse("It expands to far more than it holds.")


def _length(value: object) -> int:
    return len(value) if isinstance(value, (str, bytes, list, tuple, dict)) else 1
