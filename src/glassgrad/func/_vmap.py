"""Mapping a function over a dimension."""

from __future__ import annotations

import functools
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import aligned, leaves, outline, rebuild
from glassgrad.autograd._jacobians import map_slices
from glassgrad.func._arguments import Func


def vmap(
    func: Func,
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Func:
    """Return a function that applies `func` to each slice along `in_dims` and stacks the results.

    Both `in_dims` and `out_dims` are an int, or nested like the arguments or results, with None
    for what is not mapped. Random numbers are refused (`"error"`), the `"same"` for each slice, or
    `"different"`. The function runs once, or once for each `chunk_size` slices.
    """
    check_randomness(randomness)
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"vmap: chunk_size should be None or greater than 0. (got {chunk_size})")
    api = f"vmap({getattr(func, '__name__', type(func).__name__)}, ...)"

    @functools.wraps(func, updated=())
    def transformed(*args: Any, **kwargs: Any) -> Any:
        inputs, dims = leaves(args), _input_dims(in_dims, args, api)
        count = _batch_size(inputs, dims)

        first, columns = map_slices(
            lambda given: func(*rebuild(args, given), **kwargs),
            inputs,
            dims,
            randomness,
            chunk_size,
        )
        lone = isinstance(first, Tensor) and isinstance(out_dims, tuple) and len(out_dims) == 1
        targets = aligned(out_dims[0] if lone else out_dims, first, spread=True)
        if targets is None:
            raise ValueError(
                f"{api}: out_dims is not compatible with the structure of `outputs`. out_dims has "
                f"structure {outline(out_dims)} but outputs has structure {outline(first)}."
            )
        return rebuild(first, [_join(each, dim, count, api) for each, dim in zip(columns, targets)])

    return transformed


def check_randomness(randomness: str) -> None:
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(
            "Only allowed values for randomness are 'error', 'different', or 'same'. "
            f"Got {randomness}"
        )


def _input_dims(in_dims: Any, args: tuple[Any, ...], api: str) -> list[int | None]:
    if not isinstance(in_dims, int | tuple):
        raise ValueError(
            f"{api}: expected `in_dims` to be int or a (potentially nested) tuple matching the "
            f"structure of inputs, got: {type(in_dims)}."
        )
    if not args:
        raise ValueError(f"{api}: got no inputs. Only positional arguments are mapped.")
    dims = aligned(in_dims, args, spread=True)
    if dims is None:
        raise ValueError(
            f"{api}: in_dims is not compatible with the structure of `inputs`. in_dims has "
            f"structure {outline(in_dims)} but inputs has structure {outline(args)}."
        )
    for value, dim in zip(leaves(args), dims):
        if dim is None:
            continue
        if not isinstance(dim, int):
            raise ValueError(
                f"{api}: Got in_dim={dim} for an input but "
                "in_dim must be either an integer dimension or None."
            )
        if not isinstance(value, Tensor):
            raise ValueError(
                f"{api}: Got in_dim={dim} for an input but the input is of type {type(value)}. "
                "We cannot vmap over non-Tensor arguments, please use None as its in_dim"
            )
        if not -value.ndim <= dim < value.ndim:
            raise ValueError(
                f"{api}: Got in_dim={dim} for some input, but that input is a Tensor of "
                f"dimensionality {value.ndim}."
            )
    return dims


def _batch_size(inputs: list[Any], dims: list[int | None]) -> int:
    sizes: list[int] = [x.size(dim) for x, dim in zip(inputs, dims) if dim is not None]
    if not sizes:
        raise ValueError("vmap: Expected at least one Tensor to vmap over")
    if len(set(sizes)) > 1:
        raise ValueError(
            "vmap: Expected all tensors to have the same size in the mapped dimension, "
            f"got sizes {sizes} for the mapped dimension"
        )
    return sizes[0]


def _join(column: Any, dim: int | None, count: int, api: str) -> Any:
    if dim is None:
        if column.whole is not None and not column.is_constant():
            raise ValueError(
                f"{api}: can not return a BatchedTensor when out_dim is None: "
                "the result differs from slice to slice"
            )
        return column.any_one()
    if not isinstance(column.first, Tensor):
        raise ValueError(
            f"{api}: the function must only return Tensors, got type {type(column.first)}. "
            "Use None in out_dims for anything else."
        )
    whole = column.stacked(count)
    return whole.movedim(0, dim).contiguous() if dim else whole
