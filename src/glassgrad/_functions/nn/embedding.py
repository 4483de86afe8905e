"""Looking rows up in a table."""

from glassgrad._core import dtypes
from glassgrad._core.grad_mode import no_grad
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._namespace import find
from glassgrad._table.generated.embedding import embedding_rows
from glassgrad._table.generated.gathering import check_indices


def check_lookup(weight: Tensor, indices: Tensor) -> None:
    for name, value in (("weight", weight), ("indices", indices)):
        if not isinstance(value, Tensor):
            raise TypeError(
                f"embedding(): argument '{name}' must be Tensor, not {type(value).__name__}"
            )
    if weight.ndim != 2:
        raise RuntimeError(f"'weight' must be 2-D, but its shape is {list(weight.shape)}")
    if indices.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(
            "Expected tensor for argument #1 'indices' to have one of the following scalar types: "
            f"Long, Int; but got {indices.dtype._title} instead (while checking arguments for "
            "embedding)"
        )


@public
def embedding(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Return the rows `indices` of `weight`. The row `padding_idx` gets no gradient."""
    check_lookup(weight, indices)
    if sparse and weight.requires_grad and not weight.is_meta:
        lookup = find("sparse._lookups", "embedding")
        rows: Tensor = lookup(weight, indices, padding_idx, scale_grad_by_freq)
        return rows
    return embedding_rows(weight, indices, padding_idx, scale_grad_by_freq)


@public
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Scale down those of the rows `indices` whose norm is above `max_norm`, unrecorded."""
    check_lookup(input, indices)
    if indices.numel():
        check_indices(indices, 0, len(input), 0, IndexError)
    with no_grad():
        rows = indices.unique()
        norms = input[rows].norm(norm_type, 1)
        long = norms > max_norm
        input[rows[long]] *= (max_norm / (norms[long] + 1e-7))[:, None]
    return input
