"""Marks the calls that `compile` does not record, and makes again at each replay."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from glassgrad._core.state import local

F = TypeVar("F", bound=Callable[..., Any])

# What such a call does. One that updates may write to any tensor, and to its first argument.
READS_GRAD, SETS_GRAD, UPDATES = "reads .grad", "sets .grad", "updates"
READS_RATES = "reads rates"


def unrecorded(kind: str) -> Callable[[F], F]:
    def mark(function: F) -> F:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if (capture := local.state.capture) is None:
                return function(*args, **kwargs)
            return capture.call(kind, function, args, kwargs)

        return cast(F, call)

    return mark
