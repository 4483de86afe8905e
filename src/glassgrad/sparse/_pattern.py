"""Where a sparse tensor's entries are, in any layout."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from glassgrad import _api as gg
from glassgrad._core.grad_mode import Mode
from glassgrad._core.layout import layout, sparse_coo, sparse_csc
from glassgrad._core.tensor import Tensor
from glassgrad._table.generated.sparse import sorting_order

F = TypeVar("F", bound=Callable[..., Any])


def _remembered(method: F) -> F:
    @functools.wraps(method)
    def remembering(self: Pattern, *args: Any) -> Any:
        key = (method, *args)
        if key not in self._known:
            with Mode(inference=False):  # What an evaluation works out must serve training too.
                self._known[key] = method(self, *args)
        return self._known[key]

    return cast(F, remembering)


class Pattern:
    """The int64 `indices` of the entries, one row for each of the sparse dimensions in `shape`.

    Nothing writes to them, and they are in bounds. So all that follows from them is worked out
    once, and a graph's adjacency is sorted only on its first step.
    """

    def __init__(
        self,
        indices: Tensor,
        shape: Sequence[int],
        layout: layout = sparse_coo,
        is_coalesced: bool = False,
        index_dtype: gg.dtype = gg.int64,
    ) -> None:
        self.indices, self.shape, self.layout = indices, tuple(shape), layout
        self.count = indices._sizes[1]
        self.is_coalesced = is_coalesced or self.count < 2
        self.index_dtype = gg.int64 if layout is sparse_coo else index_dtype
        self._known: dict[Any, Any] = {}

    @property
    def subscript(self) -> tuple[Tensor, ...]:
        """What selects the entries from a dense tensor."""
        return tuple(self.indices)

    @_remembered
    def keys(self, by_columns: bool) -> Tensor:
        """Each entry's position among all the elements."""
        if math.prod(self.shape) >= 1 << 63:
            raise RuntimeError(f"numel: integer multiplication overflow for {list(self.shape)}")
        keys = self.indices.new_zeros(self.count)
        for size, index in list(zip(self.shape, self.indices))[:: -1 if by_columns else 1]:
            keys = keys * size + index
        return keys

    def merged(self, layout: layout | None = None) -> tuple[Pattern, Tensor | None]:
        """The pattern sorted as `layout` is, with no entry twice, and where each entry goes.

        The second is None if they all stay in their places.
        """
        pattern, places = self._merged(layout or self.layout)
        return pattern or self, places  # To remember itself would be a cycle.

    @_remembered
    def _merged(self, layout: layout) -> tuple[Pattern | None, Tensor | None]:
        keys, indices, places = self.keys(layout is sparse_csc), self.indices, None
        if not (keys[1:] > keys[:-1]).all():
            order = sorting_order(keys)
            keys = keys[order]
            is_first = gg.cat([keys.new_ones(1, dtype=gg.bool), keys[1:] != keys[:-1]])
            places = gg.zeros_like(order).index_put_((order,), is_first.cumsum(0) - 1)
            indices = indices.index_select(1, order[is_first])
        elif self.is_coalesced and layout is self.layout:
            return None, None
        return Pattern(indices, self.shape, layout, True, self.index_dtype), places

    @_remembered
    def sorted_by(self, dim: int) -> Tensor:
        """A matrix's entries as the product kernels take them, transposed if `dim` is 1."""
        major, minor = self.indices[dim], self.indices[1 - dim]
        order = sorting_order(major)
        return gg.stack([major[order], minor[order], order])

    @_remembered
    def permuted(self, dims: tuple[int, ...], layout: layout) -> Pattern:
        shape = [self.shape[dim] for dim in dims]
        stays_sorted = self.is_coalesced and layout is not sparse_coo
        return Pattern(self.indices[list(dims)], shape, layout, stays_sorted, self.index_dtype)

    def compressed(self) -> tuple[Tensor, Tensor]:
        """Where each row of CSR, or column of CSC, starts; and the entries' other indices."""
        dim = int(self.layout is sparse_csc)
        lines = gg.arange(self.shape[dim] + 1, device=self.indices.device)
        starts = gg.searchsorted(self.indices[dim].contiguous(), lines)
        return starts.to(self.index_dtype), self.indices[1 - dim].to(self.index_dtype, copy=True)

    def with_indices(self, indices: Tensor, is_coalesced: bool = False) -> Pattern:
        return Pattern(indices, self.shape, self.layout, is_coalesced, self.index_dtype)

    def find(self, wanted: Pattern) -> Tensor:
        """Where each of `wanted` is in this merged pattern, or `count` if it is not there."""
        by_columns = self.layout is sparse_csc
        keys, sought = self.keys(by_columns), wanted.keys(by_columns)
        places = gg.searchsorted(keys, sought)
        is_there = gg.cat([keys, keys.new_full((1,), -1)])[places] == sought
        return gg.where(is_there, places, self.count)
