"""Jacobians, Hessians and their products with vectors, for functions of tensors.

Each takes a tensor or a tuple of tensors, and mirrors that choice in what it returns. With
`create_graph` the results can be differentiated. With `strict`, an output that does not depend on
an input is an error; otherwise its derivative is zero.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._engine.entry import pull_back
from glassgrad.autograd import forward_ad
from glassgrad.autograd._jacobians import (
    assemble,
    check_jacobian_fits,
    forward_blocks,
    map_unit_vectors,
    reverse_blocks,
)

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Tensors: TypeAlias = tuple[Tensor, ...]
OneOrMore: TypeAlias = Tensor | Tensors
Func: TypeAlias = Callable[..., Any]

_STRICT = "This is not allowed in strict mode."
_NO_GRAPH = (
    "Output {} of the user-provided function does not require gradients. The outputs must be "
    "computed in a differentiable manner from the input when running in strict mode."
)
_UNUSED = "The output of the user-provided function is independent of input {}. " + _STRICT
_UNREACHED = "Output {} of the user-provided function is independent of the input. " + _STRICT
_CONSTANT_JACOBIAN = (
    "The jacobian of the user-provided function is independent of input {}. "
    "This is not allowed in strict mode when create_graph=True."
)
_LINEAR = (
    "While computing the hessian, found that the jacobian of the user-provided function with "
    "respect to input {} is independent of the input. " + _STRICT
)
_UNUSED_BY_JACOBIAN = (
    "The jacobian of the user-provided function is independent of input {}. " + _STRICT
)
_CONSTANT_HESSIAN = (
    "The hessian of the user-provided function is independent of input {}. "
    "This is not allowed in strict mode when create_graph=True."
)


class _Call:
    """One evaluation of the user's function on inputs that track gradients. Needs grad mode."""

    def __init__(self, api: str, func: Func, inputs: Any, create_graph: bool, strict: bool) -> None:
        self.api, self.create_graph, self.strict = api, create_graph, strict
        self.several_inputs = isinstance(inputs, tuple)
        self.inputs = tuple(map(self._tracked, _tensors(inputs, "inputs", api)))
        result = func(*self.inputs)
        self.several_outputs = isinstance(result, tuple)
        self.outputs = _outputs(result, api)
        self.require_graph(self.outputs, _NO_GRAPH)

    def _tracked(self, tensor: Tensor) -> Tensor:
        # A view, so that an input which is passed twice or also captured counts once.
        if self.create_graph and tensor.requires_grad:
            return tensor.view(tensor.shape)
        return tensor.detach().requires_grad_()

    def require_graph(
        self, values: Sequence[Tensor | None], constant: str, missing: str = _UNUSED
    ) -> None:
        for index, value in enumerate(values):
            if self.strict and value is None:
                raise RuntimeError(missing.format(index))
            if self.strict and value is not None and not value.requires_grad:
                raise RuntimeError(constant.format(index))

    def vector(self, v: Any, like: Tensors, several: bool, subject: str) -> Tensors:
        if v is None:
            if len(like) != 1 or like[0].numel() != 1:
                raise RuntimeError(
                    f"The vector v can only be None if {subject} a single Tensor with a single "
                    "element."
                )
            return (gg.ones_like(like[0]),)
        vector = _tensors(v, "v", self.api)
        if len(vector) != len(like):
            raise RuntimeError(
                f"v is a tuple of invalid length: should be {len(like)} but got {len(vector)}."
                if several
                else "The given v should contain a single Tensor."
            )
        for index, (part, other) in enumerate(zip(vector, like)):
            if part.shape != other.shape:
                raise RuntimeError(
                    f"{f'Entry {index} in ' if several else ''}v has invalid size: "
                    f"should be {other.shape} but got {part.shape}."
                )
        return vector

    def input_vector(self, v: Any) -> Tensors:
        subject = "the input to the user-provided function is"
        return self.vector(v, self.inputs, self.several_inputs, subject)

    def gradient(self, unused: str = _UNUSED) -> tuple[Tensor | None, ...]:
        """The differentiable gradient of a scalar function."""
        if self.several_outputs:
            raise RuntimeError(f"The function given to {self.api} should return a single Tensor")
        if self.outputs[0].numel() != 1:
            raise RuntimeError(
                f"The Tensor returned by the function given to {self.api} should contain a single "
                f"element, but its shape is {list(self.outputs[0].shape)}"
            )
        gradient = pull_back(self.outputs, self.inputs, (None,), True)
        self.require_graph(gradient, _LINEAR, unused)
        return gradient

    def push_forward(self, outputs: Sequence[Tensor | None], v: Tensors, linear: str) -> Any:
        """A Jacobian-vector product: the vjp is linear in its vector, so differentiate by that."""
        probes = [None if y is None else gg.zeros_like(y) for y in outputs]
        for probe in probes:
            if probe is not None and (probe.is_floating_point() or probe.is_complex()):
                probe.requires_grad_()
        pulled = pull_back(outputs, self.inputs, probes, True)
        self.require_graph(pulled, linear)
        return pull_back(pulled, probes, v, self.create_graph)

    def complete(
        self, values: Sequence[Tensor | None], like: Tensors, missing: str, constant: str
    ) -> Tensors:
        """Put zeros for missing derivatives, or refuse them."""
        results = []
        for index, (value, other) in enumerate(zip(values, like)):
            if self.strict and value is None:
                raise RuntimeError(missing.format(index))
            value = gg.zeros_like(other) if value is None else value
            if self.strict and self.create_graph and not value.requires_grad:
                raise RuntimeError(constant.format(index))
            results.append(value if self.create_graph else value.detach())
        return tuple(results)

    def result(self) -> Any:
        outputs = self.outputs if self.create_graph else tuple(y.detach() for y in self.outputs)
        return _mirror(outputs, self.several_outputs)


def vjp(
    func: Func,
    inputs: OneOrMore,
    v: OneOrMore | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return `func(*inputs)` and the product of `v` with its Jacobian."""
    with gg.enable_grad():
        call = _Call("vjp", func, inputs, create_graph, strict)
    vector = call.vector(
        v, call.outputs, call.several_outputs, "the user-provided function returns"
    )
    product = pull_back(call.outputs, call.inputs, vector, create_graph)
    product = call.complete(product, call.inputs, _UNUSED, _CONSTANT_JACOBIAN)
    return call.result(), _mirror(product, call.several_inputs)


def jvp(
    func: Func,
    inputs: OneOrMore,
    v: OneOrMore | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return `func(*inputs)` and the product of its Jacobian with `v`, by two backward passes."""
    with gg.enable_grad():
        call = _Call("jvp", func, inputs, create_graph, strict)
        product = call.push_forward(call.outputs, call.input_vector(v), _UNUSED)
    product = call.complete(product, call.outputs, _UNREACHED, _CONSTANT_JACOBIAN)
    return call.result(), _mirror(product, call.several_outputs)


def vhp(
    func: Func,
    inputs: OneOrMore,
    v: OneOrMore | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return the scalar `func(*inputs)` and the product of `v` with its Hessian."""
    with gg.enable_grad():
        call = _Call("vhp", func, inputs, create_graph, strict)
        vector = call.input_vector(v)
        product = pull_back(call.gradient(), call.inputs, vector, create_graph)
    product = call.complete(product, call.inputs, _UNUSED_BY_JACOBIAN, _CONSTANT_HESSIAN)
    return call.result(), _mirror(product, call.several_inputs)


def hvp(
    func: Func,
    inputs: OneOrMore,
    v: OneOrMore | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """Return the scalar `func(*inputs)` and the product of its Hessian with `v`.

    Where the Hessian is symmetric, `vhp` gives the same with one backward pass fewer.
    """
    with gg.enable_grad():
        call = _Call("hvp", func, inputs, create_graph, strict)
        vector = call.input_vector(v)
        product = call.push_forward(call.gradient(), vector, _UNUSED_BY_JACOBIAN)
    product = call.complete(product, call.inputs, _LINEAR, _CONSTANT_HESSIAN)
    return call.result(), _mirror(product, call.several_inputs)


def jacobian(
    func: Func,
    inputs: OneOrMore,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Return the Jacobian; block `[i][j]` has the shape of output i, then that of input j.

    Reverse mode makes a backward pass for each element of the outputs, or with `vectorize` one
    batched pass for each output. Forward mode needs `vectorize`, and calls `func` once.
    """
    if _is_forward(strategy, vectorize, create_graph, strict):
        return _forward_jacobian(func, inputs)
    if vectorize and strict:
        raise RuntimeError(_conflict("strict", "`vectorized=True`"))
    with gg.enable_grad():
        call = _Call("jacobian", func, inputs, create_graph, strict)
        blocks = tuple(
            _mirror(_reverse_blocks(call, index, vectorize), call.several_inputs)
            for index in range(len(call.outputs))
        )
    return _mirror(blocks, call.several_outputs)


def hessian(
    func: Func,
    inputs: OneOrMore,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """Return a scalar function's Hessian; block `[i][j]` has the shapes of inputs i and j."""
    _tensors(inputs, "inputs", "hessian")

    def gradient(*point: Tensor) -> Any:
        with gg.enable_grad():
            point = tuple(x if x.requires_grad else x.requires_grad_() for x in point)
            call = _Call("hessian", func, point, True, strict)
            parts = call.complete(call.gradient(_LINEAR), call.inputs, _UNUSED, _LINEAR)
        return _mirror(parts, isinstance(inputs, tuple))

    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)


def _reverse_blocks(call: _Call, index: int, vectorize: bool) -> Tensors:
    output = call.outputs[index]
    unused = f"Output {index} of the user-provided function is independent of input {{}}. {_STRICT}"

    def pull(value: Tensor, seed: Tensor | None) -> Tensors:
        grads = pull_back((value,), call.inputs, (seed,), call.create_graph)
        return call.complete(grads, call.inputs, unused, _CONSTANT_JACOBIAN)

    if vectorize:
        return tuple(reverse_blocks(lambda seed: pull(output, seed), output, call.inputs))
    check_jacobian_fits([output], call.inputs)
    rows = [pull(element, None) for element in output.reshape(-1).unbind()]
    return tuple(
        assemble([row[position] for row in rows], 0, output.shape + x.shape, x)
        for position, x in enumerate(call.inputs)
    )


def _forward_jacobian(func: Func, inputs: Any) -> Any:
    point = [x.detach() for x in _tensors(inputs, "inputs", "jacobian")]

    def push(directions: list[Tensor]) -> Any:
        with forward_ad.dual_level():
            result = func(*[forward_ad.make_dual(x.detach(), v) for x, v in zip(point, directions)])
            pairs = map(forward_ad.unpack_dual, _outputs(result, "jacobian"))
            tangents = [gg.zeros_like(y) if dy is None else dy.detach() for y, dy in pairs]
        check_jacobian_fits(tangents, point)
        return tuple(tangents) if isinstance(result, tuple) else tangents[0]

    result, columns = map_unit_vectors(push, point)
    blocks = tuple(
        _mirror(tuple(forward_blocks(column, point)), isinstance(inputs, tuple))
        for column in columns
    )
    return _mirror(blocks, isinstance(result, tuple))


def _is_forward(strategy: str, vectorize: bool, create_graph: bool, strict: bool) -> bool:
    if strategy == "reverse-mode":
        return False
    if strategy != "forward-mode":
        raise AssertionError(
            f'Expected strategy to be either "forward-mode" or "reverse-mode". Got {strategy!r}.'
        )
    if create_graph:
        raise NotImplementedError(_conflict("create_graph", '`strategy="forward-mode"`'))
    if strict:
        raise RuntimeError(_conflict("strict", '`strategy="forward-mode"`'))
    if not vectorize:
        raise NotImplementedError(
            "Computing Jacobian using forward-AD or forward-over-reverse Hessian is only "
            "implemented for `vectorize=True`."
        )
    return True


def _conflict(flag: str, other: str) -> str:
    return f"autograd.functional.jacobian: `{flag}=True` and {other} are not supported together."


def _tensors(value: Any, name: str, api: str) -> Tensors:
    values = value if isinstance(value, tuple) else (value,)
    for index, item in enumerate(values):
        if not isinstance(item, Tensor):
            which = f"value at index {index}" if isinstance(value, tuple) else f"given {name}"
            raise TypeError(
                f"The {name} given to {api} must be either a Tensor or a tuple of Tensors but the "
                f"{which} has type {type(item)}."
            )
    return values


def _outputs(result: Any, api: str) -> Tensors:
    return _tensors(result, "outputs of the user-provided function", api)


def _mirror(values: tuple[Any, ...], several: bool) -> Any:
    return values if several else values[0]
