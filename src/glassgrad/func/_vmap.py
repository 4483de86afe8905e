"""Mapping a function over a dimension, as a loop."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import aligned, leaves, outline, rebuild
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
    `"different"`. Slices run one at a time, which is within any `chunk_size`.
    """
    check_randomness(randomness)
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"vmap: chunk_size should be None or greater than 0. (got {chunk_size})")
    api = f"vmap({getattr(func, '__name__', type(func).__name__)}, ...)"

    @functools.wraps(func, updated=())
    def transformed(*args: Any, **kwargs: Any) -> Any:
        inputs, dims = leaves(args), _input_dims(in_dims, args, api)
        count = _batch_size(inputs, dims)

        def on_slice(index: int) -> Any:
            slices = (
                x if dim is None else x.select(dim, index) if count else x.sum(dim, dtype=x.dtype)
                for x, dim in zip(inputs, dims)
            )
            return func(*rebuild(args, slices), **kwargs)

        # An empty batch runs once on zeros, to learn the shapes.
        results = list(repeat(on_slice, range(max(count, 1)), randomness))
        first = results[0]
        lone = isinstance(first, Tensor) and isinstance(out_dims, tuple) and len(out_dims) == 1
        targets = aligned(out_dims[0] if lone else out_dims, first, spread=True)
        if targets is None:
            raise ValueError(
                f"{api}: out_dims is not compatible with the structure of `outputs`. out_dims has "
                f"structure {outline(out_dims)} but outputs has structure {outline(first)}."
            )
        columns = zip(*map(leaves, results), strict=True)
        return rebuild(
            first, (_join(parts, dim, count, api) for parts, dim in zip(columns, targets))
        )

    return transformed


def check_randomness(randomness: str) -> None:
    if randomness not in ("error", "different", "same"):
        raise RuntimeError(
            "Only allowed values for randomness are 'error', 'different', or 'same'. "
            f"Got {randomness}"
        )


def repeat(func: Func, items: Iterable[Any], randomness: str) -> Iterator[Any]:
    """Yield `func` of each item, under a policy for the global random stream."""
    start = gg.get_rng_state()
    for item in items:
        if randomness == "same":
            gg.set_rng_state(start)
        yield func(item)
    if randomness == "error" and not start.equal(gg.get_rng_state()):
        raise RuntimeError(
            "vmap: called random operation while in randomness error mode. Pass randomness='same' "
            "or 'different', or draw the numbers outside."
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


def _join(parts: tuple[Any, ...], dim: int | None, count: int, api: str) -> Any:
    first = parts[0]
    if dim is None:
        if isinstance(first, Tensor) and not all(_same(first, part) for part in parts):
            raise ValueError(
                f"{api}: can not return a BatchedTensor when out_dim is None: "
                "the result differs from slice to slice"
            )
        return first
    if not isinstance(first, Tensor):
        raise ValueError(
            f"{api}: the function must only return Tensors, got type {type(first)}. "
            "Use None in out_dims for anything else."
        )
    if any(part.shape != first.shape for part in parts):
        raise RuntimeError(
            "vmap: We do not support batching operators that can support dynamic shape. "
            f"The slices gave the shapes {sorted({tuple(part.shape) for part in parts})}."
        )
    stacked = gg.stack(parts, dim)
    return stacked if count else stacked.narrow(dim, 0, 0)


def _same(a: Tensor, b: Tensor) -> bool:
    return a is b or (a.shape == b.shape and bool(((a == b) | (a.isnan() & b.isnan())).all()))
