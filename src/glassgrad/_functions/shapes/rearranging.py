"""Copies with the elements moved, repeated, padded or laid on diagonals."""

import math
import sys
from collections.abc import Sequence

from glassgrad._core.layout import as_shape, wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.exports import method, public
from glassgrad._functions.creation.filled import empty
from glassgrad._functions.guards import accumulable, distinct_dims, fitted, integers
from glassgrad._functions.orders import in_rows
from glassgrad._functions.shapes.combining import atleast_2d
from glassgrad._table.generated.joins import cat
from glassgrad._table.generated.rearranging import (
    diagonal_sum,
    embed_diagonal,
    flip_dims,
    pad_with_number,
    repeat_dims,
    roll_dims,
)


@public(method=True)
def flip(
    input: Tensor, *each: int | Sequence[int], dims: int | Sequence[int] | None = None
) -> Tensor:
    """Return a copy with the order reversed along `dims`."""
    flipped = distinct_dims(as_shape(each) if dims is None else dims, input.ndim)
    return flip_dims(input, flipped if input.ndim else ())


@public(method=True)
def fliplr(input: Tensor) -> Tensor:
    """Reverse the order of the columns."""
    if input.ndim < 2:
        raise RuntimeError(f"Input must be >= 2-d, but is {input.ndim}-d.")
    return flip_dims(input, (1,))


@public(method=True)
def flipud(input: Tensor) -> Tensor:
    """Reverse the order of the rows."""
    if input.ndim < 1:
        raise RuntimeError("Input must be >= 1-d, but is 0-d.")
    return flip_dims(input, (0,))


@public(method=True)
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Turn by `k` right angles, from the first of `dims` towards the second."""
    if len(dims) != 2:
        raise RuntimeError(f"expected total rotation dims == 2, but got dims = {len(dims)}")
    if input.ndim < 2:
        raise RuntimeError(f"expected total dims >= 2, but got total dims = {input.ndim}")
    first, second = distinct_dims(dims, input.ndim)
    flipped = flip_dims(input, ((), (second,), (first, second), (first,))[k % 4])
    if k % 4 == 0:
        return in_rows(flipped)
    return flipped.transpose(first, second) if k % 2 else flipped


@public(method=True)
def roll(
    input: Tensor, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None
) -> Tensor:
    """Shift the elements round along `dims`, or in row-major order."""
    shifts, dims = integers(shifts), () if dims is None else integers(dims)
    if not shifts:
        raise RuntimeError("`shifts` required")
    if len(shifts) != max(len(dims), 1):
        raise RuntimeError(
            f"shifts and dimensions must align. shifts: {len(shifts)}, dims:{len(dims)}"
        )
    if dims and input.ndim == 0:
        raise IndexError(f"Dimension specified as {dims[0]} but tensor has no dimensions")
    return roll_dims(input, shifts, tuple(wrap_dim(dim, input.ndim) for dim in dims))


@method
def repeat(
    self: Tensor, *each: int | Sequence[int], repeats: Sequence[int] | None = None
) -> Tensor:
    """Lay copies side by side, `repeats[d]` of them along dimension d."""
    counts = as_shape(each) if repeats is None else integers(repeats)
    if len(counts) < self.ndim:
        raise RuntimeError(
            "Number of dimensions of repeat dims can not be smaller than number of dimensions of "
            f"tensor, but got {list(counts)} for shape {list(self.shape)}"
        )
    if min(counts, default=0) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension: repeats {list(counts)}"
        )
    # NumPy's own product wraps around, and it then writes past the end of its result.
    if self.nbytes * math.prod(filter(None, counts)) > sys.maxsize:
        raise RuntimeError(
            f"Storage size calculation overflowed: repeats {list(counts)} of {list(self.shape)}"
        )
    return repeat_dims(self, counts)


@public(method=True)
def tile(input: Tensor, *each: int | Sequence[int], dims: Sequence[int] | None = None) -> Tensor:
    """Like `Tensor.repeat`, but leading counts that are left out are one."""
    counts = as_shape(each) if dims is None else integers(dims)
    return repeat(input, (1,) * (input.ndim - len(counts)) + counts)


@public
def constant_pad_nd(input: Tensor, pad: Sequence[int], value: Number = 0) -> Tensor:
    """Pad, or crop by negative widths. `pad` has two for each dimension, the last first."""
    pad = integers(pad)
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError(
            "Length of pad must be even and no more than twice the number of dimensions of the "
            f"input, but got {len(pad)} widths for {input.ndim} dimensions"
        )
    for size, before, after in zip(reversed(input.shape), pad[::2], pad[1::2]):
        if size + before + after < 0:
            raise RuntimeError(
                f"The input size {size}, plus negative padding {before} and {after} resulted in a "
                "negative output size"
            )
    return pad_with_number(input, pad, fitted(value, input.dtype))


@public(method=True)
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Lay the last dimension along a diagonal of the new dimensions `dim1` and `dim2`."""
    first, second = wrap_dim(dim1, input.ndim + 1), wrap_dim(dim2, input.ndim + 1)
    if first == second:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")
    return embed_diagonal(input, offset, first, second)


@public(method=True, out=True)
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """Lay a vector along a diagonal of a matrix, or copy a diagonal from a matrix."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag(): Supports 1D or 2D tensors. Got {input.ndim}D")
    return diag_embed(input, diagonal) if input.ndim == 1 else input.diagonal(diagonal).clone()


@public(method=True)
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """Lay all the elements along a diagonal of a matrix."""
    return diag_embed(input.reshape(-1), offset)


@public(method=True)
def trace(input: Tensor) -> Tensor:
    """Return the sum of a matrix's diagonal."""
    if input.ndim != 2:
        raise RuntimeError(f"trace: expected a matrix, but got tensor with dim {input.ndim}")
    return diagonal_sum(accumulable(input, None))


@method
def fill_diagonal_(self: Tensor, fill_value: Number, wrap: bool = False) -> Tensor:
    """Fill the main diagonal. With `wrap`, it starts again further down a tall matrix."""
    if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
        raise RuntimeError(
            "fill_diagonal_ needs a matrix or dimensions of equal length, but got "
            f"{list(self.shape)}"
        )
    for start in range(0, len(self) if wrap else 1, self.shape[1] + 1):
        diagonal = self[start:]
        while diagonal.ndim > 1:
            diagonal = diagonal.diagonal()
        diagonal.fill_(fill_value)
    return self


@public
def block_diag(*tensors: Tensor) -> Tensor:
    """Lay matrices along the diagonal of a matrix of zeros. Vectors become rows."""
    if not tensors:
        return empty(1, 0)
    blocks = atleast_2d(tensors)
    for place, block in enumerate(blocks):
        if block.ndim > 2:
            raise RuntimeError(
                f"torch.block_diag: Input tensors must have 2 or fewer dimensions. Input {place} "
                f"has {block.ndim} dimensions"
            )
    before, width, rows = 0, sum(block.shape[1] for block in blocks), []
    for block in blocks:
        rows.append(constant_pad_nd(block, (before, width - before - block.shape[1])))
        before += block.shape[1]
    return cat(rows)
