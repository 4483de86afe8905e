"""The warnings, and the error messages that several layers share."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._core.modes import is_strict
from glassgrad._core.sites import IN_LIBRARY, caller_of, place, printable_lines, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.types import Shape


class GradientWarning(UserWarning):
    """A gradient has PyTorch's value, which is probably not the one that was meant."""


class StaleGraphWarning(GradientWarning):
    """Backward ran through a copy of a parameter that was made before its last update."""


class OverwrittenValueWarning(GradientWarning):
    """A value that backward needs was changed by a write that PyTorch does not notice."""


class NanGradientWarning(GradientWarning):
    """A NaN that this graph gave birth to has reached the gradient of a leaf."""


class RecomputationWarning(GradientWarning):
    """A checkpointed or compiled function ran again in backward, and computed other values."""


class SingularPointWarning(GradientWarning):
    """A derivative passed through an op at a point where that op has none."""


class UntrainedParameterWarning(GradientWarning):
    """An optimizer steps, but no backward has ever reached any of its parameters."""


def warn_at_user(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the innermost line that is not glassgrad's own."""
    if issubclass(category, GradientWarning) and is_strict():
        return
    if (examiner := local.state.examiner) is not None:
        examiner.warned(message, category)
    frame, level = sys._getframe(), 1
    while IN_LIBRARY[frame.f_code.co_filename] and frame.f_back is not None:
        frame, level = frame.f_back, level + 1
    caller = caller_of(user_site()) if issubclass(category, GradientWarning) else None
    if caller and place(caller) not in message:
        message += f"\n  Your program was at {quote(caller)}"
    warnings.warn(printable_lines(message), category, stacklevel=level)


class _OwnThread(threading.local):
    """Stands for a pattern of messages, and matches all those of the thread that sets it."""

    is_set = False

    def match(self, message: str) -> bool:
        return self.is_set


@contextlib.contextmanager
def warnings_as_errors() -> Iterator[None]:
    """For this thread alone. `catch_warnings` makes others raise too, and can leave them so."""
    thread = _OwnThread()
    filters: Any = warnings.filters
    thread.is_set = True
    filters.insert(0, entry := ("error", thread, Warning, None, 0))
    warnings._filters_mutated()  # type: ignore[attr-defined]  # Those shown once count again.
    try:
        yield
    finally:
        thread.is_set = False
        with contextlib.suppress(ValueError):
            filters.remove(entry)


def broadcast_error(shapes: Sequence[Shape]) -> RuntimeError | None:
    """The error for shapes that do not broadcast, or None if they do."""
    try:
        broadcast_shape(shapes)
    except RuntimeError as error:
        return error
    return None


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    joint: list[int] = []
    for shape in shapes:
        ndim = max(len(joint), len(shape))
        joint = [1] * (ndim - len(joint)) + joint
        for dim, size in zip(range(ndim - 1, -1, -1), reversed(shape)):
            if joint[dim] == 1:
                joint[dim] = size
            elif size not in (1, joint[dim]):
                raise RuntimeError(
                    f"The size of tensor a ({joint[dim]}) must match the size of tensor b "
                    f"({size}) at non-singleton dimension {dim}"
                )
    return tuple(joint)


def check_expands(shape: Shape, target: Shape) -> None:
    """Raise unless `shape` broadcasts to `target`."""
    if len(shape) > len(target):
        raise RuntimeError(
            f"expand(size={list(target)}): the number of sizes provided ({len(target)}) must be "
            f"greater or equal to the number of dimensions in the tensor ({len(shape)})"
        )
    for dim, size in zip(range(len(target) - 1, -1, -1), reversed(shape)):
        if size != 1 and size != target[dim]:
            raise RuntimeError(
                f"The expanded size of the tensor ({target[dim]}) must match the existing size "
                f"({size}) at non-singleton dimension {dim}.  Target sizes: {list(target)}.  "
                f"Tensor sizes: {list(shape)}"
            )


def mixed_devices(first: object, second: object) -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{first} and {second}!"
    )


def reworded_index_error(error: IndexError) -> IndexError:
    """NumPy's complaint about an index, in the words that PyTorch's users search for."""
    return IndexError(str(error).replace("axis", "dimension").replace("arrays", "tensors"))


def unfit_value(given: Shape, indexed: Shape) -> RuntimeError:
    return RuntimeError(
        f"shape mismatch: value tensor of shape {list(given)} cannot be broadcast to indexing "
        f"result of shape {list(indexed)}"
    )
