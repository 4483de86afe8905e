"""Turns written functions into machine code in this process.

Code refers to everything outside it by name, so its text alone decides its file in the cache.
"""

from __future__ import annotations

import ctypes
import functools
import mmap
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels import store
from glassgrad._kernels.builder.values import (
    WORD,
    Function,
    Operand,
    Value,
    as_value,
    call_by_name,
    instruction,
    writing,
)
from glassgrad._kernels.compiler import alone, fork_waits_for

llvm.check_jit_execution()
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
# llvmlite also takes its lock outside a compile, to free objects.
fork_waits_for.append(llvm.ffi.lib._lock._lock)

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
_CPU = llvm.get_host_cpu_name()
_FEATURES = llvm.get_host_cpu_features()
REGISTER_BYTES = 64 if _FEATURES.get("avx512f") else 32 if _FEATURES.get("avx") else 16
# Two narrow registers at a time keep the processor busy through a chain of dependent steps.
VECTOR_BYTES = min(64, 2 * REGISTER_BYTES)
HAS_FLOAT16 = IS_ARM or bool(_FEATURES.get("f16c"))

_FAMILY = store.digest(llvmlite.__version__, llvm.get_process_triple(), _CPU, _FEATURES.flatten())
_ATTRIBUTES = 'attributes #0 = { nounwind "prefer-vector-width"="512" }'
_NAME = "@glassgrad.function"
_ROOM_TO_LOAD, _ROOM_TO_COMPILE, _ROOM_PER_CHARACTER = 2 << 20, 16 << 20, 100


def _machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if IS_X86 else "default"
    return target.create_target_machine(_CPU, _FEATURES.flatten(), 2, relocation, jit=True)


_compiler = functools.cache(_machine)
_engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
# Never freed: workers may still be running its code while the interpreter shuts down.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_engine))
_addresses: dict[str, int] = {}


@contextmanager
def writing_into(function: Function) -> Iterator[None]:
    outer = getattr(writing, "function", function)
    writing.function = function
    try:
        yield
    finally:
        writing.function = outer


def parameters(count: int) -> list[Value]:
    return [Value(f"%p{position}", WORD, 1, writing.function) for position in range(count)]


class Routine:
    """A native function of words, which `write` describes. It is built when first needed."""

    def __init__(self, write: Callable[..., None], count: int | None = None) -> None:
        self._write = write
        self._count = write.__code__.co_argcount if count is None else count
        self._name = ""

    @property
    def name(self) -> str:
        return self._name or alone(self._build)

    def _build(self) -> str:
        if not self._name:  # Another thread may have been first.
            function = Function(None)
            with writing_into(function):
                self._write(*parameters(self._count))
            own = function.text(f"i64 {_NAME}", self._count)
            self._name = _link("\n".join([*function.definitions, own, _ATTRIBUTES]))
        return self._name

    @property
    def address(self) -> int:
        return _addresses[self.name]

    @property
    def value(self) -> Value:
        """Its address, in the code that is being written."""
        declaration = f'declare i64 @"{self.name}"({", ".join(["i64"] * self._count)})'
        writing.function.definitions[declaration] = None
        return instruction(f'ptrtoint ptr @"{self.name}" to i64', WORD)

    def __call__(self, *arguments: Operand) -> Value:
        return call_by_name(self.name, WORD, *[as_value(each).to(WORD) for each in arguments])


def _link(text: str) -> str:
    key = store.digest(text)
    name = f"glassgrad.{key}"
    if name not in _addresses:
        code = store.read(_FAMILY, key)
        if code is None:
            _check_room(_ROOM_TO_COMPILE + _ROOM_PER_CHARACTER * len(text))
            code = _compile(text.replace(_NAME, f"@{name}"))
            store.write(_FAMILY, key, code)
        _check_room(_ROOM_TO_LOAD)
        _engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        _engine.finalize_object()
        _addresses[name] = _engine.get_function_address(name)
    return name


def _check_room(size: int) -> None:
    """LLVM ends the process when it runs out of memory."""
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError:
        raise MemoryError(f"Unable to allocate {size >> 20} MiB to build a kernel") from None


def _compile(text: str) -> bytes:
    module, machine = llvm.parse_assembly(text), _compiler()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The code is vectorised as written. LLVM's other passes double the time, and gain nothing.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    code: bytes = machine.emit_object(module)
    return code


def outside(name: str, address: int) -> Value:
    """An address in this process, under a name that means the same in the next."""
    llvm.add_symbol(f"glassgrad.{name}", address)
    writing.function.definitions[f'@"glassgrad.{name}" = external global i8'] = None
    return instruction(f'ptrtoint ptr @"glassgrad.{name}" to i64', WORD)


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if platform.system() == "Windows" else None)


def call_c(name: str, *arguments: Operand, result: NumpyDtype | None = WORD) -> Value:
    """Call a function of Python's C API, or of the C library."""
    function = getattr(ctypes.pythonapi if name.startswith("Py") else _library(), name)
    llvm.add_symbol(f"glassgrad.{name}", ctypes.cast(function, ctypes.c_void_p).value)
    return call_by_name(f"glassgrad.{name}", result, *map(as_value, arguments))


def call_address(address: Value, *arguments: Operand) -> Value:
    listed = ", ".join(as_value(argument).typed for argument in arguments)
    target = instruction(f"inttoptr {address.typed} to ptr", WORD)
    return instruction(f"call i64 {target.text}({listed})", WORD)
