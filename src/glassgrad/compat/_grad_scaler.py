"""Loss scaling, which keeps small float16 gradients from becoming zero."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

from glassgrad import _api as gg
from glassgrad import cuda
from glassgrad._core.clock import History
from glassgrad._core.errors import warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.tensor import Tensor
from glassgrad._engine.infinities import SCALED_LOSSES, SCALERS_AT_WORK
from glassgrad._graph.sparse import is_sparse
from glassgrad.autograd.graph import get_gradient_edge

T = TypeVar("T")

# Gradients that are not finite at a scale this small do not come from the scale, so they warn.
_SMALLEST_SUSPECT = 2.0**-14


def _in_float32(number: float) -> float:
    return float(gg.tensor(number, dtype=gg.float64, device="cpu").float())


def _tolerate(kind: type[Exception], problem: str, instead: str) -> None:
    """Warn of a use that PyTorch refuses. Strict mode refuses it too."""
    if is_strict():
        raise kind(problem)
    warn_at_user(f"{problem} {instead}", UserWarning)


def _parameters(optimizer: Any) -> list[Tensor]:
    return [*{id(p): p for group in optimizer.param_groups for p in group["params"]}.values()]


class GradScaler:
    """Multiplies the loss by a scale, divides the gradients by it, and skips steps that overflow.

    The scale shrinks after an overflow, and grows after `growth_interval` steps without one.
    """

    # What a pickle with no state has.
    _enabled, _growth_factor, _backoff_factor, _growth_interval = False, 2.0, 0.5, 2000

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and str(device).startswith("cuda") and not cuda.is_available():
            warn_at_user("GradScaler is enabled, but CUDA is not available. Disabling.")
            enabled = False
        if enabled and not growth_factor > 1:
            _tolerate(AssertionError, "The growth factor must be > 1.0.", "It is taken as 1.")
            growth_factor = 1.0
        if enabled and not backoff_factor < 1:
            _tolerate(AssertionError, "The backoff factor must be < 1.0.", "It is taken as 1.")
            backoff_factor = 1.0
        self._enabled = enabled
        self._scale = _in_float32(init_scale)
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval, self._growth_tracker = growth_interval, 0
        self._has_scaled = self._in_closure = self._met_float16 = False
        self._start_turn()

    def _start_turn(self) -> None:
        """Forget what has happened since the last update."""
        self._losses = 0  # that were scaled
        self._overflowed = False
        # These are by the optimizers' ids.
        self._waiting: dict[int, Any] = {}  # unscaled, and yet to step
        self._finite: dict[int, bool] = {}
        self._stepped: dict[int, int] = {}  # the count of backward passes at the time
        self._hooks: dict[int, list[Any]] = {}

    def scale(self, outputs: T) -> T:
        """Return a tensor, or each of an iterable of tensors, times the scale."""
        if not self._enabled or self._in_closure:
            return outputs
        if isinstance(outputs, Tensor):
            return cast(T, self._scaled(outputs))
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError("outputs must be a Tensor or an iterable of Tensors")
        scaled = map(self.scale, outputs)
        return cast(T, type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled)

    def _scaled(self, loss: Tensor) -> Tensor:
        self._has_scaled = True
        self._losses += 1
        for key in self._waiting.keys() - self._hooks.keys():
            # Its gradients are unscaled already, so whatever is added to them must be too.
            leaves = [p for p in _parameters(self._waiting[key]) if p.requires_grad]
            nodes = [get_gradient_edge(leaf).node for leaf in leaves]
            self._hooks[key] = [node.register_prehook(self._unscaled) for node in nodes]
        result = loss * gg.full((), self._scale, dtype=gg.float32, device=loss.device)
        if self._scale >= _SMALLEST_SUSPECT and result._edge is not None:
            SCALED_LOSSES.add(result._edge)
            SCALERS_AT_WORK.add(self)
        return result

    def _inverse(self) -> float:
        return _in_float32(1 / self._scale) if self._scale else math.inf

    def _unscaled(self, grads: tuple[Tensor | None, ...]) -> tuple[Tensor | None, ...]:
        return tuple(None if grad is None else grad * self._inverse() for grad in grads)

    def _unhook(self, key: int) -> None:
        for handle in self._hooks.pop(key, ()):
            handle.remove()

    def unscale_(self, optimizer: Any) -> None:
        """Divide the optimizer's gradients by the scale, as before clipping. Once for each step."""
        if not self._enabled or not self._has_scaled or self._in_closure:
            return
        if id(optimizer) in self._waiting:
            problem = (
                "unscale_() has already been called on this optimizer since the last update()."
            )
            _tolerate(RuntimeError, problem, "Each gradient is unscaled once.")
        elif id(optimizer) in self._stepped:
            problem = "unscale_() is being called after step()."
            _tolerate(RuntimeError, problem, "Call update() after each step.")
        self._unscale(optimizer)

    def _unscale(self, optimizer: Any) -> None:
        """Unscale the gradients unless that is done, and note whether they are finite."""
        key = id(optimizer)
        is_done = key in self._waiting or self._stepped.get(key) == History.backwards
        held = (param.grad for param in _parameters(optimizer))
        grads = {id(grad): grad for grad in held if grad is not None}.values()
        if not self._met_float16 and any(grad.dtype is gg.float16 for grad in grads):
            problem = (
                "Attempting to unscale FP16 gradients. They would become zero again: keep the "
                "parameters in float32, and let autocast lower them."
            )
            _tolerate(ValueError, problem, "After this step, the scale is 1.")
            self._met_float16 = True
        inverse = self._inverse()
        finite: dict[Any, list[Tensor]] = {}
        with gg.no_grad():
            for grad in grads:
                values = grad._values() if is_sparse(grad) else grad
                if not is_done:
                    values.mul_(inverse)
                finite.setdefault(values.device, []).append(values.isfinite().all())
        self._waiting[key] = optimizer
        self._finite[key] = all(gg.stack(x).all() for x in finite.values())
        self._overflowed = self._overflowed or not self._finite[key]

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients if that is still to do, and step unless one is not finite."""
        if not self._enabled or self._in_closure:
            return optimizer.step(*args, **kwargs)
        has_closure = kwargs.get("closure") is not None or any(map(callable, args))
        if has_closure:
            problem = "Closure use is not currently supported if GradScaler is enabled."
            _tolerate(RuntimeError, problem, "Losses are not scaled inside the closure.")
        key = id(optimizer)
        if self._losses or (self._has_scaled and not has_closure):
            if key in self._stepped:
                problem = "step() has already been called since the last update()."
                _tolerate(RuntimeError, problem, "Call update() after each step.")
            if key not in self._waiting or key in self._hooks:
                self._unscale(optimizer)
            self._unhook(key)
            del self._waiting[key]
            self._stepped[key] = History.backwards
            if not self._finite[key]:
                if hasattr(optimizer, "_bookkeeping"):  # or a scheduler would say it went first
                    optimizer._bookkeeping.has_stepped = True
                return None
        self._in_closure = has_closure
        try:
            return optimizer.step(*args, **kwargs)
        finally:
            self._in_closure = False

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Adapt the scale to the steps since the last update, or set it to `new_scale`."""
        if not self._enabled or self._in_closure:
            return
        if new_scale is not None:
            self._scale = _in_float32(float(new_scale))
        elif self._met_float16:
            self._scale = 1.0
        elif self._overflowed:
            self._scale, self._growth_tracker = _in_float32(self._scale * self._backoff_factor), 0
        elif self._finite:
            self._growth_tracker += 1
            if self._growth_tracker >= self._growth_interval:
                grown, self._growth_tracker = _in_float32(self._scale * self._growth_factor), 0
                self._scale = grown if math.isfinite(grown) else self._scale
        elif self._losses:
            problem = (
                "No inf checks were recorded prior to update. Call scaler.step(optimizer) in "
                "place of optimizer.step(), which applies gradients that are still scaled."
            )
            _tolerate(AssertionError, problem, "The scale stays as it is.")
        for key in list(self._hooks):
            self._unhook(key)
        self._start_turn()
        SCALERS_AT_WORK.discard(self)

    def get_scale(self) -> float:
        """Return the scale, which is 1 if the scaler is disabled."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """Return what the scale is multiplied by when it grows."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Set what the scale is multiplied by when it grows."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """Return what the scale is multiplied by after an overflow."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Set what the scale is multiplied by after an overflow."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """Return how many steps in a row without an overflow make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Set how many steps in a row without an overflow make the scale grow."""
        self._growth_interval = new_interval

    def is_enabled(self) -> bool:
        """Return whether the scaler does anything."""
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        """Return the scale and its schedule, or nothing if the scaler is disabled."""
        if not self._enabled:
            return {}
        return {
            "scale": self._scale,
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": self._growth_tracker,
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take the state of another scaler. That of a disabled one changes nothing."""
        if self._enabled and state_dict:
            scale, *schedule = [state_dict[key] for key in self.state_dict()]
            self._scale = _in_float32(float(scale))
            self._growth_factor, self._backoff_factor = schedule[:2]
            self._growth_interval, self._growth_tracker = schedule[2:]
