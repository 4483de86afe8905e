"""The transforms that carry tangents forward."""

from __future__ import annotations

import functools
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import aligned, leaves, map_leaves, outline, rebuild
from glassgrad._transforms.forward.levels import nested_level
from glassgrad._transforms.private_leaves import release
from glassgrad.autograd._jacobians import check_jacobian_fits, forward_blocks, map_unit_vectors
from glassgrad.autograd.forward_ad import make_dual, unpack_dual
from glassgrad.func._arguments import Argnums, Func, output_tensors, require_real, select, split_aux
from glassgrad.func._reverse import jacrev
from glassgrad.func._vmap import check_randomness

_API = "jvp(f, primals, tangents)"


def jvp(
    func: Func,
    primals: tuple[Any, ...],
    tangents: tuple[Any, ...],
    *,
    strict: bool = False,
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Return `func(*primals)`, its derivative along `tangents`, and any `aux`, in one pass.

    With `strict`, an output that does not depend on the primals is an error.
    """
    if not isinstance(primals, tuple):
        raise RuntimeError(f"{_API}: Expected primals to be a tuple. Got {type(primals)}.")
    directions = aligned(tangents, primals)
    if directions is None:
        raise RuntimeError(
            f"{_API}: Expected primals and tangents to have the same python structure. "
            f"Got {outline(primals)} and {outline(tangents)}."
        )
    _require_tensors(primals, "primals")
    _require_tensors(tangents, "tangents")
    result = _push(
        lambda point: func(*point), primals, dict(enumerate(directions)), has_aux, strict
    )
    return result if has_aux else result[:2]


def jacfwd(
    func: Func, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Func:
    """Return a function that gives the Jacobian, from one call of `func` with batched tangents."""
    check_randomness(randomness)

    @functools.wraps(func)
    def transformed(*args: Any, **kwargs: Any) -> Any:
        of_chosen, point = select(func, argnums, args, kwargs)
        inputs = _require_tensors(point, "primals")
        require_real(point, "jacfwd", "input")

        def push(directions: list[Tensor]) -> Any:
            output, tangent, aux = _push(of_chosen, point, dict(enumerate(directions)), has_aux)
            require_real(output, "jacfwd", "output")
            check_jacobian_fits(leaves(tangent), inputs)
            return tangent, aux

        (tangent, aux), columns = map_unit_vectors(push, inputs, randomness)
        count = len(leaves(tangent))
        blocks = (rebuild(point, forward_blocks(column, inputs)) for column in columns[:count])
        jacobian = rebuild(tangent, blocks)
        aux = rebuild(aux, (column.any_one() for column in columns[count:]))
        return (jacobian, aux) if has_aux else jacobian

    return transformed


def hessian(func: Func, argnums: Argnums = 0) -> Func:
    """Return a function that gives the Hessian, as forward mode over reverse mode."""
    return jacfwd(jacrev(func, argnums), argnums)


def _push(
    func: Func, point: Any, directions: dict[int, Tensor], has_aux: bool, strict: bool = False
) -> tuple[Any, Any, Any]:
    """The output, its tangent and the aux, given tangents for some leaves of `point`."""
    with nested_level():
        duals = [
            make_dual(x, directions[i].clone()) if i in directions else x
            for i, x in enumerate(leaves(point))
        ]
        output, aux = split_aux(func(rebuild(point, duals)), has_aux, _API)
        outputs = output_tensors(output, _API)
        tangents = [unpack_dual(y).tangent for y in outputs]
    if strict and any(tangent is None for tangent in tangents):
        raise RuntimeError(
            "jvp(f, primals, tangents, strict=True): The output of f is independent of the "
            "inputs. This is not allowed with strict=True."
        )
    filled = (gg.zeros_like(y) if dy is None else dy for y, dy in zip(outputs, tangents))
    return (
        map_leaves(release, output),
        rebuild(output, map(release, filled)),
        map_leaves(release, aux),
    )


def _require_tensors(tree: Any, name: str) -> list[Tensor]:
    tensors = leaves(tree)
    if not tensors:
        raise RuntimeError(f"{_API}: Expected {name} to contain at least one Tensor.")
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise RuntimeError(
                f"{_API}: Expected {name} to only contain Tensors, got {type(tensor)}"
            )
    return tensors
