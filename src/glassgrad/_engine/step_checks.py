"""Checks that the layers below the optimizers want made before the next step."""

from collections.abc import Callable

# Each gets the `id` of every parameter of the optimizer that is about to step.
STEP_CHECKS: dict[int, Callable[[set[int]], None]] = {}
