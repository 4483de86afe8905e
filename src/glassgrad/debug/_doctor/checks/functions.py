"""A custom backward, against finite differences on the program's own data."""

from __future__ import annotations

import contextlib
import io
import random
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.grad_mode import Mode
from glassgrad._core.sites import IN_LIBRARY, Site, place
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._engine.entry import grad
from glassgrad._graph.op import Op
from glassgrad.autograd.function import BackwardCFunction, Function
from glassgrad.debug._doctor.check import Args, Check
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.values import (
    floats,
    norm,
    outputs_of,
    tensors_in,
)

_DIRECTIONS = 2
# The relative step, and the relative error that is still right.
_WIDE, _NARROW = (1e-6, 2e-3), (4e-3, 5e-2)


class Unrepeatable(Exception):
    """Running the Function again would change the program, or would not give the same."""


class Guard:
    """An interceptor that lets a trial write only to memory of its own, and draw nothing."""

    def __init__(self) -> None:
        self._own: weakref.WeakSet[Storage] = weakref.WeakSet()

    def adopt(self, tensor: Tensor) -> Tensor:
        self._own.add(tensor._storage)
        return tensor

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        if "stream" in op.parameters:
            raise Unrepeatable("it draws random numbers")
        if op is WAY_OUT and args[1] == "a collective":
            raise Unrepeatable("it talks to other ranks")
        for tensor in tensors_in(args[position] for position in op.written):
            if (tensor._storage.owner or tensor._storage) not in self._own:
                raise Unrepeatable("it writes to a tensor that it did not make")
        result = op.function(*args)
        for tensor in () if op.view else outputs_of(result):
            self.adopt(tensor)
        return result


@contextlib.contextmanager
def _aside(kind: type[Function], guard: Guard) -> Iterator[None]:
    """Run a Function unseen, and put back the state that it may keep outside tensors."""
    streams: Any = random.getstate(), np.random.get_state()
    attributes = dict(vars(kind))
    watchers: dict[str, Any] = {"recorders": (), "node_observers": (), "saved_hooks": None}
    try:
        with (
            Mode(interceptors=(guard,), examiner=None, caster=None, **watchers),
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            yield
    finally:
        random.setstate(streams[0])
        np.random.set_state(streams[1])
        for name, value in attributes.items():
            if vars(kind).get(name) is not value:
                setattr(kind, name, value)


class Trial:
    """One Function at one point, on copies."""

    def __init__(self, kind: type[Function], args: Args, guard: Guard, is_wide: bool) -> None:
        self.kind, self.args, self.guard, self.is_wide = kind, args, guard, is_wide
        self.step, self.tolerance = _WIDE if is_wide else _NARROW
        self.draw = np.random.default_rng(0).standard_normal
        self.point = {
            position: np.array(values, np.float64 if is_wide else values.dtype)
            for position, arg in enumerate(args)
            if isinstance(arg, Tensor) and (values := floats(arg)) is not None
        }
        self.wanted = [position for position in self.point if args[position].requires_grad]

    def _tensor(self, values: Any, like: Tensor) -> Tensor:
        dtype = gg.float64 if self.is_wide else like.dtype
        return self.guard.adopt(gg.tensor(values, dtype=dtype, device=like.device))

    def _run(self, point: dict[int, Any]) -> tuple[list[Tensor], list[Tensor]]:
        args = [arg.detach().clone() if isinstance(arg, Tensor) else arg for arg in self.args]
        inputs = []
        for position, values in point.items():
            args[position] = self._tensor(values, args[position])
            if position in self.wanted:
                inputs.append(args[position].requires_grad_())
        outputs = outputs_of(self.kind.apply(*args))
        return inputs, [output for output in outputs if output.requires_grad]

    def _slope(self, position: int, direction: Any, weights: list[Any], step: float) -> float:
        ends = []
        for sign in (1, -1):
            moved = self.point | {position: self.point[position] + sign * step * direction}
            ends.append([floats(output).astype(np.float64) for output in self._run(moved)[1]])
        return sum(float(((a - b) * w).sum()) for a, b, w in zip(*ends, weights)) / (2 * step)

    def worst_error(self) -> tuple[float, int, float, float] | None:
        """The relative error, the argument, and the two slopes; None if backward is right."""
        inputs, outputs = self._run(self.point)
        values = [floats(output).copy() for output in outputs]
        if any(np.array_equal(out, self.point[p]) for out in values for p in self.wanted):
            raise Unrepeatable("it is the identity, so its backward is its whole purpose")
        if any(np.array_equal(np.unique(self.point[p]), (0, 1)) for p in self.wanted):
            raise Unrepeatable("it takes zeros and ones, so its backward is an estimator")
        if self.is_wide and any(output.dtype is not gg.float64 for output in outputs):
            raise TypeError("it does not compute in float64")
        weights = [self.draw(value.shape) for value in values]
        seeds = [self._tensor(weight, output) for weight, output in zip(weights, outputs)]
        grads = grad(outputs, inputs, seeds, allow_unused=True)
        rounding = sum(map(norm, values)) * np.finfo(values[0].dtype).eps / self.step * 30
        errors = []
        for position, given in zip(self.wanted, grads):
            point, slopes = self.point[position], []
            for _ in range(_DIRECTIONS):
                # Relative, so that no element changes its sign or leaves a kink at zero.
                direction: Any = self.draw(point.shape) * (np.abs(point) if point.any() else 1)
                if point.ndim > 1 and np.array_equal(point, point.swapaxes(-1, -2)):
                    direction = (direction + direction.swapaxes(-1, -2)) / 2
                claimed = 0.0 if given is None else float((floats(given) * direction).sum())
                steps = self.step, self.step / 3
                slopes.append(
                    [claimed, *(self._slope(position, direction, weights, s) for s in steps)]
                )
            claims, measured, again = np.array(slopes).T
            size = max(norm(measured), norm(claims))
            if not norm(measured - again) <= self.tolerance * norm(measured) / 2 + rounding:
                raise Unrepeatable("it is not smooth at these inputs")
            if norm(measured) <= rounding < norm(claims):
                raise Unrepeatable("it is flat, so its backward is an estimator")
            if (gap := norm(claims - measured)) > self.tolerance * size + rounding:
                worst = int(np.abs(claims - measured).argmax())
                errors.append(
                    (gap / (norm(measured) or size), position, claims[worst], measured[worst])
                )
        return max(errors, default=None)


class Functions(Check):
    subject = "custom backward, against finite differences"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._tried: set[tuple[Any, Site | None]] = set()

    def on_function(self, ctx: BackwardCFunction, args: Args) -> None:
        kind = ctx._forward_cls
        code = getattr(kind.forward, "__code__", None)
        if (code, ctx._site) in self._tried or code is None or IN_LIBRARY[code.co_filename]:
            return
        if self.exam.state.dual_level >= 0 or any(
            t.is_floating_point() and floats(t) is None for t in tensors_in(args)
        ):
            return  # inside a transform
        self._tried.add((code, ctx._site))
        try:
            error = self._error_of(kind, ctx, args)
        except Exception as reason:
            why = reason if type(reason) is Unrepeatable else f"a trial raised {reason!r}"
            self.gaps.append(f"{kind.__name__} at {place(ctx._site)}: {why}")
            return
        if error is not None:
            size, position, claimed, measured = error
            self.found.setdefault(
                code,
                Finding(
                    "wrong-backward",
                    f"{kind.__name__}.backward disagrees with finite differences",
                    ctx._site,
                    f"The gradient of argument {position} is off by {size:.1%}. In one direction, "
                    f"backward gives a slope of {claimed:.4g}, and forward has {measured:.4g}.",
                    "Correct the formula, and test it with torch.autograd.gradcheck.",
                    {"function": kind.__name__, "argument": position, "relative_error": size},
                ),
            )

    def _error_of(
        self, kind: type[Function], ctx: BackwardCFunction, args: Args
    ) -> tuple[float, int, float, float] | None:
        if ctx.dirty_tensors:
            raise Unrepeatable("it has overwritten its input")
        if not all(map(_is_plain, args)):
            raise Unrepeatable("it takes an object that may have state")
        if any(tensor.is_complex() or tensor.is_sparse for tensor in tensors_in(args)):
            raise Unrepeatable("it takes a complex or sparse tensor")
        guard = Guard()
        with _aside(kind, guard):
            try:
                return Trial(kind, args, guard, is_wide=True).worst_error()
            except (RuntimeError, TypeError, AssertionError):  # It insists on its own dtype.
                return Trial(kind, args, guard, is_wide=False).worst_error()


def _is_plain(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return all(map(_is_plain, value))
    plain = Tensor, int, float, str, slice, np.generic, np.ndarray, gg.dtype, gg.device
    return value is None or isinstance(value, plain)
