"""Writes the elementwise kernel for a function of symbols, by the tracing that the CPU's use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.entry import Unsupported
from glassgrad._kernels.builder.linker import writing_into
from glassgrad._kernels.builder.tracing import Symbol, each_way
from glassgrad._kernels.builder.values import WORD, Function, Value, emit, type_name
from glassgrad._kernels.gpu.translation import HALVES, TYPES, statements


def write(
    function: Callable[..., Any], written: int, kinds: Sequence[tuple[str, Any]], ndim: int
) -> tuple[str, list[NumpyDtype]] | None:
    """The source and the dtypes of the results, or None if the function cannot be traced.

    The parameters are the results, the arguments that are not fixed, the count, the sizes, and the
    strides of each result and array. Dimensions are listed from the innermost.
    """
    dtypes = [dtype for _, dtype in kinds[:written]]
    try:
        with writing_into(code := Function(None)):
            symbols = [_symbol(at, *kind) for at, kind in enumerate(kinds)]
            for results in each_way(function, symbols):
                _store(results if isinstance(results, (tuple, list)) else (results,), dtypes)
        body = statements([*code.prologue, *code.lines])
    except Unsupported:
        return None
    results = {f"y{at}": dtype for at, dtype in enumerate(dtypes)}
    given = {f"x{at}": kind for at, kind in enumerate(kinds) if kind[0] != "fixed"}
    arrays = results | {name: dtype for name, (role, dtype) in given.items() if role == "array"}
    parameters = [f"{'char*' if n in arrays else 'word'} {n}_given" for n in (*results, *given)]
    parameters += ["word count", *[f"word size{dim}" for dim in range(ndim)]]
    parameters += [f"word {name}_step{dim}" for name in arrays for dim in range(ndim)]
    lines = ["word rest = at;"]
    for dim in range(ndim - 1):
        lines.append(f"word at{dim} = rest % size{dim}; rest /= size{dim};")
    lines.append(f"word at{ndim - 1} = rest;")
    for name, dtype in (results | {name: dtype for name, (_, dtype) in given.items()}).items():
        kind = TYPES[type_name(dtype)]
        offset = "".join(f" + at{dim} * {name}_step{dim}" for dim in range(ndim))
        value = (
            f"*({kind}*)({name}_given{offset})" if name in arrays else f"bits<{kind}>({name}_given)"
        )
        lines.append(f"{kind}{'&' * (name in results)} {name} = {value};")
    head = f'extern "C" __global__ void kernel({", ".join(parameters)}) {{'
    return "\n".join([HALVES, head, "EACH_ELEMENT(at, count) {", *lines, *body, "}}"]), dtypes


def _symbol(at: int, role: str, detail: Any) -> Any:
    if role == "fixed":
        return detail
    if role == "number" and detail not in (F64, WORD):
        raise Unsupported
    return Symbol(Value(f"%x{at}", detail, 1, None), role == "number", role == "scalar")


def _store(results: Sequence[Any], dtypes: list[NumpyDtype]) -> None:
    if not all(isinstance(result, Symbol) and not result.weak for result in results):
        raise Unsupported
    dtypes[:] = dtypes or [result.dtype for result in results]
    if dtypes != [result.dtype for result in results]:
        raise Unsupported
    for at, result in enumerate(results):
        emit(f"store {result.value.typed}, ptr %y{at}")
