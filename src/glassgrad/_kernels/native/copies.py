"""Copies and accumulation."""

from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.strided import mapping
from glassgrad._kernels.native.vectors import lanes_of, load, store


@inline
def copy(source: Any) -> Any:
    return source


@inline
def add_into(target: Any, source: Any) -> Any:
    return target + source


def copying(dtype: Any) -> Any:
    return mapping(copy, "a", dtype)


def adding(dtype: Any) -> Any:
    return mapping(add_into, "aa", dtype)


@kernel
def add_rows(
    part: int, start: int, stop: int, target: Array, rows: Array, values: Array, parts: int
) -> None:
    """Add `values[i]` to `target[rows[i]]`. Each row has one owner, which adds in order."""
    width = target.shape[1]
    for i in range(rows.size):
        row = rows[i]
        if row < 0 or row >= target.shape[0]:
            raise IndexError("index out of range in self")
        if row % parts == part:
            for column in range(0, width, lanes_of(target)):
                at, left = row * width + column, width - column
                added = load(values, i * width + column, left)
                store(target, at, left, load(target, at, left) + added)
