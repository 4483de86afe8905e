"""Switches for this thread's grad mode: context managers that also work as decorators."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast

from glassgrad._core.errors import warn_at_user
from glassgrad._core.state import local

F = TypeVar("F", bound=Callable[..., Any])


class Mode:
    """Sets fields of the thread's state for a block, a function or each step of a generator."""

    _settings: dict[str, Any]

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        self._previous: list[Any] = []

    def __enter__(self) -> None:
        state = local.state
        self._previous.append({name: getattr(state, name) for name in self._settings})
        for name, value in self._settings.items():
            setattr(state, name, value)

    def __exit__(self, *exception: object) -> None:
        state = local.state
        for name, value in self._previous.pop().items():
            setattr(state, name, value)

    def clone(self) -> Mode:
        """The same mode, for another thread or a nested call to enter."""
        return Mode(**self._settings)

    def __call__(self, function: F) -> F:
        if inspect.isclass(function):
            warn_at_user(
                "Decorating classes is deprecated: it only affects the constructor. "
                "Decorate the methods instead.",
                FutureWarning,
            )

        def in_mode(*args: Any, **kwargs: Any) -> Any:
            before = {name: getattr(local.state, name) for name in self._settings}
            try:
                with self.clone():
                    return function(*args, **kwargs)
            except KeyboardInterrupt:  # it may have cut `__enter__` or `__exit__` short
                for name, value in before.items():
                    setattr(local.state, name, value)
                raise

        def each_step_in_mode(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator = function(*args, **kwargs)
            resume, sent = generator.send, None
            while True:
                try:
                    with self.clone():
                        produced = resume(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, sent = generator.send, (yield produced)
                except GeneratorExit:
                    with self.clone():
                        generator.close()
                    raise
                except BaseException as error:
                    resume, sent = generator.throw, error

        wrapper = each_step_in_mode if inspect.isgeneratorfunction(function) else in_mode
        return cast(F, functools.wraps(function)(wrapper))


class BareMode(Mode):
    """A mode that may decorate a function without parentheses."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if callable(function := args[0] if args else kwargs.get("mode")):
            return cast(Self, cls()(function))
        return super().__new__(cls)


class no_grad(BareMode):
    """Record no graph."""

    # `Mode`'s methods written out, at a third of their cost: loops enter this at every step.
    def __init__(self, function: Callable[..., Any] | None = None, /) -> None:
        self._settings = {"recording": False, "grad_asked_for": False}
        self._previous = []

    def __enter__(self) -> None:
        state = local.state
        self._previous.append((state.recording, state.grad_asked_for))
        state.recording = state.grad_asked_for = False

    def __exit__(self, *exception: object) -> None:
        state = local.state
        state.recording, state.grad_asked_for = self._previous.pop()

    def clone(self) -> Mode:
        return no_grad()


class enable_grad(BareMode):
    """Record the graph, even inside `no_grad`."""

    def __init__(self, function: Callable[..., Any] | None = None, /) -> None:
        super().__init__(recording=True, grad_asked_for=True)

    def __enter__(self) -> None:
        super().__enter__()
        local.state.recording = not local.state.inference

    def clone(self) -> Mode:
        return enable_grad()


class Switch(Mode):
    """A mode that takes effect when it is made, and that a `with` block undoes at its end."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._previous:
            super().__enter__()
        for name, value in self._settings.items():
            setattr(local.state, name, value)

    def __call__(self, function: F) -> F:
        if self._previous:
            self.__exit__()
        return super().__call__(function)


class set_grad_enabled(Switch):
    """Turn recording on or off: at once, for a `with` block, or for a decorated function."""

    def __init__(self, mode: bool) -> None:
        if not isinstance(mode, bool):
            raise TypeError(f"set_grad_enabled(): argument 'mode' must be bool, not {mode!r}")
        self.prev = is_grad_enabled()
        super().__init__(recording=mode and not local.state.inference, grad_asked_for=mode)
        self.mode = mode


class inference_mode(BareMode):
    """Like `no_grad`, and the tensors made inside can never take part in a graph."""

    def __init__(self, mode: bool | Callable[..., Any] = True) -> None:
        self.mode = bool(mode)
        super().__init__(
            inference=self.mode, recording=not mode, forward_grad=not mode, grad_asked_for=not mode
        )


class strict(BareMode):
    """Apply PyTorch's refusals in this thread, and give no `GradientWarning`."""

    def __init__(self, mode: bool | Callable[..., Any] = True) -> None:
        super().__init__(strict=bool(mode))


def is_grad_enabled() -> bool:
    """Whether grad mode is on in this thread. Ops then record a graph, except in inference mode."""
    state = local.state
    return state.recording or (state.inference and state.grad_asked_for)


def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside `inference_mode`."""
    return local.state.inference
