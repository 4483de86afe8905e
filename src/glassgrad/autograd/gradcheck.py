"""Checks of derivatives against finite differences."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._engine import grad
from glassgrad._engine.entry import pull_back
from glassgrad.autograd._attributes import is_inexact
from glassgrad.autograd._differences import (
    Directions,
    as_tuple,
    by_backward,
    central_difference,
    like,
    needs_grad,
    on_host,
    tangents_of,
)
from glassgrad.autograd.function import Function

__all__ = [
    "GradcheckError",
    "get_analytical_jacobian",
    "get_numerical_jacobian",
    "gradcheck",
    "gradgradcheck",
]


class GradcheckError(RuntimeError):
    """A derivative failed one of the checks."""


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Compare the derivatives of `func`, by the inputs that require grad, with finite differences.

    Use float64 or complex128 inputs. `fast_mode` compares one random projection of each Jacobian
    in place of every entry. `masked` concerns sparse tensors only, and so has no effect.
    """
    if not (check_forward_ad or check_backward_ad):
        raise AssertionError(
            "Expected at least one of check_forward_ad or check_backward_ad to be True"
        )
    if check_batched_grad and not check_backward_ad:
        raise AssertionError(
            "Setting check_batched_grad=True requires check_backward_ad to be True"
        )
    if check_batched_forward_grad and not check_forward_ad:
        raise AssertionError(
            "Setting check_batched_forward_grad=True requires check_forward_ad to be True"
        )
    inputs = as_tuple(inputs)
    _check_inputs(inputs)
    try:
        check = _Check(func, inputs, eps, atol, rtol, nondet_tol, fast_mode)
        if check_backward_ad:
            check.backward()
        if check_forward_ad:
            check.forward()
            if check_batched_forward_grad:
                check.batched_forward()
            if check_undefined_grad:
                check.undefined_tangents()
        if check_backward_ad:
            if check_batched_grad:
                check.batched_backward()
            check.zero_gradients(check_grad_dtypes)
            if check_undefined_grad:
                check.undefined_gradients()
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    """Run `gradcheck` on the gradient of `func`, as a function of the inputs and `grad_outputs`."""
    if not (check_fwd_over_rev or check_rev_over_rev):
        raise AssertionError(
            "Expected at least one of check_fwd_over_rev or check_rev_over_rev to be True"
        )
    if check_batched_grad and not check_rev_over_rev:
        raise AssertionError(
            "Setting check_batched_grad=True requires check_rev_over_rev to be True"
        )
    inputs = as_tuple(inputs)
    if grad_outputs is None:
        rng = np.random.default_rng(0)
        outputs = filter(needs_grad, as_tuple(func(*inputs)))
        grad_outputs = [_random_like(y, rng, gen_non_contig_grad_outputs) for y in outputs]
    count = len(inputs)
    tracked = [position for position, x in enumerate(inputs) if needs_grad(x)]

    def gradient(*args: Any) -> tuple[Tensor, ...]:
        # The check of forward mode passes tensors that do not require grad.
        variables = [args[position].requires_grad_() for position in tracked]
        outputs = list(filter(needs_grad, as_tuple(func(*args[:count]))))
        if len(outputs) != len(args) - count:
            raise RuntimeError(
                f"gradgradcheck got {len(args) - count} grad_outputs for {len(outputs)} outputs "
                "that require grad"
            )
        grads = pull_back(outputs, variables, args[count:], True)
        return tuple(part for part in grads if part is not None)

    return gradcheck(
        gradient,
        inputs + as_tuple(grad_outputs),
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
        check_undefined_grad=check_undefined_grad,
        check_grad_dtypes=check_grad_dtypes,
        check_batched_grad=check_batched_grad,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
        fast_mode=fast_mode,
        masked=masked,
    )


@dataclasses.dataclass
class _Check:
    """One function at one point, and the checks that can be made of it."""

    func: Callable[..., Any]
    args: tuple[Any, ...]
    eps: float
    atol: float
    rtol: float
    nondet_tol: float
    fast: bool

    def __post_init__(self) -> None:
        rng = np.random.default_rng(0) if self.fast else None
        results = as_tuple(self.func(*self.args))
        self.inputs = {i: Directions(x, rng) for i, x in enumerate(self.args) if needs_grad(x)}
        self.outputs = {i: Directions(y, rng) for i, y in enumerate(results) if is_inexact(y)}
        self.tracked = {i: y for i, y in self.outputs.items() if y.tensor.requires_grad}
        self._numerical: dict[tuple[int, complex], dict[int, Array]] = {}

    def _blocks(self, rows: Sequence[Sequence[Tensor | None]]) -> dict[int, Array]:
        return {i: y.matrix([row[i] for row in rows]) for i, y in self.outputs.items()}

    def numerical(self, position: int, unit: complex) -> dict[int, Array]:
        """Each output's slopes as one input moves along its real (1) or imaginary (1j) axes."""
        if (position, unit) not in self._numerical:
            x = self.inputs[position]
            self._numerical[position, unit] = self._blocks(
                [
                    central_difference(lambda: self.func(*self.args), x.tensor, v, self.eps)
                    for v in x.vectors(unit)
                ]
            )
        return self._numerical[position, unit]

    def numerical_gradient(self, position: int, index: int, unit: complex) -> Array:
        """What backward should give for one part of an output: d/d(real) + i d/d(imaginary)."""
        part = np.real if unit == 1 else np.imag
        gradient = part(self.numerical(position, 1)[index])
        if self.inputs[position].tensor.is_complex():
            return gradient + 1j * part(self.numerical(position, 1j)[index])
        return gradient

    def backward(self) -> None:
        if not self.tracked:
            for position, index in itertools.product(self.inputs, self.outputs):
                if any(self.numerical_gradient(position, index, unit).any() for unit in (1, 1j)):
                    raise GradcheckError(
                        f"Numerical gradient for function expected to be zero: output {index} "
                        "changes with the inputs, but does not require grad"
                    )
        for unit, prefix, outputs in _parts(self.tracked, "outputs"):
            for index in outputs:
                runs = [self._by_backward(index, unit) for _ in range(2)]
                for position in self.inputs:
                    self._compare(
                        False, position, index, unit, prefix + "Jacobian", runs[0][position]
                    )
                for position in self.inputs:
                    if not _close(runs[0][position], runs[1][position], self.nondet_tol, 0, True):
                        raise GradcheckError(
                            "Backward is not reentrant, i.e., running backward with same input and "
                            "grad_output multiple times gives different values, although "
                            "analytical gradient matches numerical gradient. The tolerance for "
                            f"nondeterminism was {self.nondet_tol}."
                        )

    def _by_backward(self, index: int, unit: complex) -> dict[int, Array]:
        return dict(
            zip(self.inputs, by_backward(self.outputs[index], [*self.inputs.values()], unit))
        )

    def _by_forward(self, position: int, unit: complex) -> dict[int, Array]:
        vectors = self.inputs[position].vectors(unit)
        return self._blocks([tangents_of(self.func, self.args, {position: v}) for v in vectors])

    def forward(self) -> None:
        for unit, prefix, inputs in _parts(self.inputs, "inputs"):
            for position in inputs:
                for index, found in self._by_forward(position, unit).items():
                    subject = prefix + "Jacobian computed with forward mode"
                    self._compare(True, position, index, unit, subject, found)

    def _compare(
        self, forward: bool, position: int, index: int, unit: complex, subject: str, found: Array
    ) -> None:
        expected = self._expected(forward, position, index, unit)
        atol = self.atol * self.inputs[position].weight * self.outputs[index].weight
        if _close(found, expected, atol, self.rtol):
            return
        message = (
            f"{subject} mismatch for output {index} with respect to input {position},\n"
            f"numerical:{gg.tensor(expected)}\nanalytical:{gg.tensor(found)}\n"
        )
        if self.fast:
            slow = dataclasses.replace(self, fast=False)
            message += slow._in_full(forward, position, index, unit)
        raise GradcheckError(message)

    def _expected(self, forward: bool, position: int, index: int, unit: complex) -> Array:
        if forward:
            return self.numerical(position, unit)[index]
        return self.numerical_gradient(position, index, unit)

    def _in_full(self, forward: bool, position: int, index: int, unit: complex) -> str:
        expected = self._expected(forward, position, index, unit)
        found = (
            self._by_forward(position, unit)[index]
            if forward
            else self._by_backward(index, unit)[position]
        )
        message = (
            "\nThose are projections, from fast mode. The whole Jacobians are:\n"
            f"Numerical:\n{gg.tensor(expected)}\nAnalytical:\n{gg.tensor(found)}\n\n"
            f"The max per-element difference (slow mode) is: {np.abs(found - expected).max()}.\n"
        )
        if _close(found, expected, self.atol, self.rtol):
            message += (
                "Fast gradcheck failed but element-wise differences are small. "
                "The check may pass with fast_mode=False.\n"
            )
        return message

    def _gradients(self, outputs: Sequence[Tensor], seeds: Sequence[Tensor]) -> Sequence[Any]:
        return pull_back(outputs, [x.tensor for x in self.inputs.values()], seeds, False)

    def zero_gradients(self, check_dtypes: bool) -> None:
        outputs = [y.tensor for y in self.tracked.values()]
        found = self._gradients(outputs, [gg.zeros_like(y) for y in outputs])
        for gradient, x in zip(found, self.inputs.values()):
            if not _agree(gradient, None):
                raise GradcheckError("backward not multiplied by grad_output")
            if check_dtypes and gradient is not None and gradient.dtype != x.tensor.dtype:
                raise GradcheckError(
                    f"Gradient has dtype mismatch: {gradient.dtype} for {x.tensor.dtype}"
                )

    def undefined_gradients(self) -> None:
        indices = list(self.tracked)
        choices = [indices, *([index] for index in indices if len(indices) > 1)]
        for undefined in choices if indices else ():
            results = as_tuple(self.func(*self.args))
            outputs = [
                _DropGradient.apply(results[i]) if i in undefined else results[i] for i in indices
            ]
            try:
                found = self._gradients(outputs, [gg.zeros_like(y) for y in outputs])
            except RuntimeError as error:
                _warn_about_undefined()
                raise GradcheckError(
                    f"Expected backward function to handle undefined output grads. "
                    f"It raised: {error}"
                ) from error
            if not all(_agree(gradient, None) for gradient in found):
                _warn_about_undefined()
                raise GradcheckError(
                    "Expected all input grads to be undefined or zero when all output grads are "
                    "undefined or zero."
                )

    def undefined_tangents(self) -> None:
        rng = np.random.default_rng(0)
        for position, x in self.inputs.items():
            others = {
                i: _random_like(other.tensor, rng).detach()
                for i, other in self.inputs.items()
                if i != position
            }
            absent = tangents_of(self.func, self.args, others)
            zero = tangents_of(self.func, self.args, others | {position: gg.zeros_like(x.tensor)})
            for index in self.outputs:
                if not _agree(absent[index], zero[index]):
                    raise GradcheckError(
                        f"Mismatch in tangent values for output with index: {index} when input "
                        f"{position} has an undefined tangent value in place of zeros."
                    )

    def batched_backward(self) -> None:
        rng, inputs = np.random.default_rng(0), [x.tensor for x in self.inputs.values()]
        for index, y in self.tracked.items():
            seeds = [_random_like(y.tensor, rng).detach() for _ in range(2)]
            singly = zip(*(self._gradients([y.tensor], [seed]) for seed in seeds))
            try:
                batched = grad(
                    y.tensor,
                    inputs,
                    gg.stack(seeds),
                    retain_graph=True,
                    allow_unused=True,
                    is_grads_batched=True,
                )
            except RuntimeError as error:
                raise GradcheckError(f"While computing batched gradients, got: {error}") from error
            for position, together, apart in zip(self.inputs, batched, singly):
                if together is not None and not all(map(_agree, together, apart)):
                    raise GradcheckError(
                        f"For output {index} and input {position}: gradcheck or gradgradcheck "
                        "failed while testing batched gradient computation."
                    )

    def batched_forward(self) -> None:
        # Mapping over tangents is a loop, which is right if no call affects the next.
        rng = np.random.default_rng(0)
        for position, x in self.inputs.items():
            first, second = (_random_like(x.tensor, rng).detach() for _ in range(2))
            runs = [
                tangents_of(self.func, self.args, {position: v.clone()})
                for v in (first, second, first)
            ]
            if not all(map(_agree, runs[0], runs[2])):
                raise GradcheckError(
                    f"For input {position}: gradcheck failed while testing batched gradient "
                    "computation with forward-mode AD."
                )


class _DropGradient(Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> None:
        return None


def _parts(tensors: dict[int, Directions], kind: str) -> list[tuple[complex, str, list[int]]]:
    """The passes over `tensors`: the unit to probe with, how an error opens, and who is in it."""
    complex_ones = [index for index, each in tensors.items() if each.tensor.is_complex()]
    if not complex_ones:
        return [(1, "", list(tensors))]
    opening = f"While considering the {{}} part of complex {kind} only, "
    return [
        (1j, opening.format("imaginary"), complex_ones),
        (1, opening.format("real"), list(tensors)),
    ]


def _close(
    found: Array, expected: Array, atol: float, rtol: float, equal_nan: bool = False
) -> bool:
    return np.allclose(found, expected, rtol, atol, equal_nan)


def _agree(first: Tensor | None, second: Tensor | None) -> bool:
    """Whether two derivatives are the same but for rounding; None counts as zero."""
    left, right = (np.zeros(()) if value is None else on_host(value) for value in (first, second))
    return _close(left, right, 0 if first is None or second is None else 1e-8, 1e-5)


def _random_like(tensor: Tensor, rng: np.random.Generator, spaced: bool = False) -> Tensor:
    real, imaginary = rng.uniform(-1, 1, (2, tensor.numel()))
    values = like(tensor, real + 1j * imaginary if tensor.is_complex() else real)
    if spaced:
        values = gg.stack([values, values], -1)[..., 0].detach()
    return values.requires_grad_()


def _check_inputs(inputs: tuple[Any, ...]) -> None:
    if not any(map(needs_grad, inputs)):
        raise ValueError(
            "gradcheck expects at least one input tensor to require gradient, but none of them "
            "have requires_grad=True."
        )
    for position, x in enumerate(inputs):
        if not needs_grad(x):
            continue
        if x.dtype not in (gg.float64, gg.complex128):
            warn_at_user(
                f"Input #{position} requires gradient and is not a double precision floating "
                f"point or complex. With {x.dtype}, rounding will likely fail the check."
            )
        if x.numel() and any(size > 1 and stride == 0 for size, stride in zip(x.shape, x.stride())):
            raise RuntimeError(
                f"The {position}th input has a dimension with stride 0. gradcheck moves one "
                "element at a time, so they must not overlap: call .contiguous() on it first."
            )


def _warn_about_undefined() -> None:
    warn_at_user(
        "Backwards compatibility: New undefined gradient support checking feature is enabled by "
        "default. Pass check_undefined_grad=False to skip it."
    )


def get_numerical_jacobian(
    fn: Callable[..., Any],
    inputs: Any,
    target: Any = None,
    eps: float = 1e-3,
    grad_out: float = 1.0,
) -> tuple[Tensor, ...]:
    """Deprecated. The finite-difference Jacobian of `fn(inputs)` by each tensor of `target`."""
    _deprecated("get_numerical_jacobian", grad_out)
    targets = as_tuple(inputs if target is None else target)
    check = _Check(lambda *_: fn(inputs), targets, eps, 0, 0, 0, False)
    return tuple(
        gg.tensor(check.numerical_gradient(i, 0, 1), dtype=x.tensor.dtype)
        for i, x in check.inputs.items()
    )


def get_analytical_jacobian(
    inputs: Any, output: Tensor, nondet_tol: float = 0.0, grad_out: float = 1.0
) -> tuple[tuple[Tensor, ...], bool, bool, bool]:
    """Deprecated. Backward's Jacobians, and whether they repeat and have right sizes and dtypes."""
    _deprecated("get_analytical_jacobian", grad_out)
    tracked = [Directions(x) for x in as_tuple(inputs) if needs_grad(x)]
    first, second = (by_backward(Directions(output), tracked, 1) for _ in range(2))
    repeats = all(_close(a, b, nondet_tol, 0, True) for a, b in zip(first, second))
    blocks = tuple(gg.tensor(block, dtype=x.tensor.dtype) for block, x in zip(first, tracked))
    # The engine refuses a gradient of the wrong size, and casts one of the wrong dtype.
    return blocks, repeats, True, True


def _deprecated(name: str, grad_out: float) -> None:
    warn_at_user(
        f"`{name}` was part of PyTorch's private API and not meant to be exposed. "
        "Use autograd.functional.jacobian or gradcheck.",
        FutureWarning,
    )
    if grad_out != 1.0:
        raise ValueError(f"Expected grad_out to be 1.0. {name} got {grad_out}.")
