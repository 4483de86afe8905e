"""The transforms that run backward."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.grad_mode import Mode
from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import aligned, leaves, map_leaves, outline, rebuild
from glassgrad._engine.entry import pull_back
from glassgrad._transforms.private_leaves import history_matters, release, retire, track
from glassgrad.autograd._jacobians import reverse_blocks
from glassgrad.func._arguments import Argnums, Func, output_tensors, require_real, select, split_aux


class _Recording:
    """One call of a function of one tree of tensors, with the graph to pull vectors back along."""

    def __init__(self, func: Func, point: Any, has_aux: bool, api: str) -> None:
        with Mode(recording=True, inference=False):
            self.point = map_leaves(track, point)
            self.inputs = leaves(self.point)
            self.output, self.aux = split_aux(func(self.point), has_aux, api)
        retire(self.inputs)

    def pull(
        self,
        outputs: Sequence[Tensor],
        vectors: Sequence[Tensor | None],
        create_graph: bool,
        retain_graph: bool = True,
    ) -> list[Tensor]:
        grads = pull_back(outputs, self.inputs, vectors, create_graph, retain_graph)
        return [gg.zeros_like(x) if g is None else g for g, x in zip(grads, self.inputs)]


def grad_and_value(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    """Return a function that gives `(gradient, value)`, or `(gradient, (value, aux))`."""
    api = "grad_and_value(f)(*args)"

    @functools.wraps(func)
    def transformed(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = _Recording(*select(func, argnums, args, kwargs), has_aux, api)
        value = call.output
        if not isinstance(value, Tensor):
            raise RuntimeError(f"{api}: Expected f(*args) to return a Tensor, got {type(value)}")
        if value.ndim != 0:
            raise RuntimeError(
                f"{api}: Expected f(*args) to return a scalar Tensor, got tensor with "
                f"{value.ndim} dims. For several outputs, use vjp or jacrev."
            )
        gradient = rebuild(call.point, call.pull([value], [None], history_matters([value])))
        return gradient, map_leaves(release, (value, call.aux) if has_aux else value)

    return transformed


def grad(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    """Return a function that gives the gradient of the scalar `func` by the arguments `argnums`.

    Those may be tensors, or nested tuples, lists and dicts of them. With `has_aux`, `func` returns
    `(value, aux)` and the new function `(gradient, aux)`.
    """
    both = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func)
    def transformed(*args: Any, **kwargs: Any) -> Any:
        gradient, rest = both(*args, **kwargs)
        return (gradient, rest[1]) if has_aux else gradient

    return transformed


def vjp(func: Func, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, a function from its cotangents to theirs, and any `aux`."""
    api = "vjp(f, *primals)"
    call = _Recording(lambda point: func(*point), primals, has_aux, api)
    outputs = _inexact_outputs(call.output, api)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        vectors = aligned(cotangents, call.output)
        if vectors is None:
            raise RuntimeError(
                "Expected pytree structure of cotangents to be the same as pytree structure of "
                f"outputs to the function. cotangents: {outline(cotangents)}, "
                f"primal output: {outline(call.output)}"
            )
        if create_graph is None:
            create_graph = history_matters(outputs + vectors)
        return rebuild(call.point, call.pull(outputs, vectors, create_graph, retain_graph))

    output = map_leaves(release, call.output)
    return (output, pull, map_leaves(release, call.aux)) if has_aux else (output, pull)


def jacrev(
    func: Func, argnums: Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> Func:
    """Return a function that gives the Jacobian, by one batched backward pass for each output.

    A pass computes at most `chunk_size` rows.
    """
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"jacrev: `chunk_size` should be greater than 0. Got {chunk_size}.")

    @functools.wraps(func)
    def transformed(*args: Any, **kwargs: Any) -> Any:
        of_chosen, point = select(func, argnums, args, kwargs)
        require_real(point, "jacrev", "input")
        call = _Recording(of_chosen, point, has_aux, "jacrev(f)(*args)")
        _inexact_outputs(call.output, "jacrev(f)(*args)")
        require_real(call.output, "jacrev", "output")

        def blocks(y: Tensor) -> Any:
            create_graph = history_matters([y])

            def pull(seed: Tensor) -> list[Tensor]:
                return call.pull([y], [seed], create_graph)

            return rebuild(point, reverse_blocks(pull, y, call.inputs, chunk_size))

        jacobian = map_leaves(blocks, call.output)
        return (jacobian, map_leaves(release, call.aux)) if has_aux else jacobian

    return transformed


def _inexact_outputs(output: Any, api: str) -> list[Tensor]:
    tensors = output_tensors(output, api)
    for tensor in tensors:
        if not (tensor.is_floating_point() or tensor.is_complex()):
            raise RuntimeError(
                f"{api}: All outputs of f must be floating-point or complex Tensors, "
                f"got Tensor with dtype {tensor.dtype}"
            )
    return tensors
