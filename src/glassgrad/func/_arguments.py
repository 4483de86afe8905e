"""What the derivative transforms share: choosing arguments, and checking what comes back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import leaves

Func: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | tuple[int, ...]


def select(
    func: Func, argnums: Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Func, Any]:
    """The chosen argument, or a tuple of them, and `func` as a function of that alone."""
    if not isinstance(argnums, int | tuple):
        raise RuntimeError(f"argnums must be int or Tuple[int, ...], got: {type(argnums)}")
    numbers = argnums if isinstance(argnums, tuple) else (argnums,)
    if not numbers:
        raise RuntimeError("argnums must be non-empty")
    for number in numbers:
        if not isinstance(number, int):
            raise RuntimeError(f"argnum must be int, got: {type(number)}")
        if not -len(args) <= number < len(args):
            raise RuntimeError(f"Got argnum={number}, but only {len(args)} positional inputs")
    if len({number % len(args) for number in numbers}) != len(numbers):
        raise RuntimeError(f"argnums elements must be unique, got {argnums}")

    def of_chosen(chosen: Any) -> Any:
        filled = list(args)
        for number, value in zip(numbers, chosen if isinstance(argnums, tuple) else (chosen,)):
            filled[number] = value
        return func(*filled, **kwargs)

    return of_chosen, tuple(args[n] for n in argnums) if isinstance(argnums, tuple) else args[
        argnums
    ]


def split_aux(result: Any, has_aux: bool, api: str) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if not isinstance(result, tuple) or len(result) != 2:
        raise RuntimeError(
            f"{api}: output of function f should be a tuple: (output, aux) if has_aux is True"
        )
    return result


def output_tensors(output: Any, api: str) -> list[Tensor]:
    tensors = leaves(output)
    if output is None or not tensors:
        raise RuntimeError(
            f"{api}: Expected f to be a function that has non-empty output (got output = {output})"
        )
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise RuntimeError(
                f"{api}: expected f(*primals) to return only tensors, "
                f"got unsupported type {type(tensor)}"
            )
    return tensors


def require_real(tree: Any, api: str, kind: str) -> None:
    for index, tensor in enumerate(leaves(tree)):
        if isinstance(tensor, Tensor) and tensor.is_complex():
            raise RuntimeError(
                f"{api}: Expected all {kind}s to be real but received complex tensor at "
                f"flattened {kind} idx: {index}"
            )
