"""A loss that pairs every sample with every other, as [N] against [N, 1] does."""

from __future__ import annotations

import ast
import math
import re
from typing import NamedTuple

from glassgrad._core.errors import broadcast_error, broadcast_shape
from glassgrad._core.sites import Site, line_number, place, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.values import (
    Tags,
)

_LOSSES = {"mse_loss", "huber_loss", "smooth_l1_loss", "soft_margin_loss"}
_SUMS = {"sum_all", "mean_all", "sum", "mean", "norm_over"}
_NEW_AXES = {"unsqueeze", "subscript"}
_COPIES = {"detach", "clone", "convert"}


class Square(NamedTuple):
    site: Site
    shapes: tuple[Shape, Shape]
    result: Shape


class Broadcasts(Check):
    """Pairs that are wanted have an axis added for them, or meet another table of pairs."""

    subject = "losses that broadcast [N] against [N, 1]"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._squares: Tags[Square] = Tags()
        self._new_axes: Tags[Site] = Tags()
        self._summed: dict[float, Square] = {}

    def wants(self, op: Op) -> bool:
        return op.elementwise or op.name in _LOSSES | _SUMS | _NEW_AXES | _COPIES

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        if not outputs:
            return
        result = outputs[0]
        if op.name in _NEW_AXES:
            if result.ndim > args[0].ndim:
                self._new_axes.set(result, user_site())
            return
        operands = [arg for arg in args if isinstance(arg, Tensor)]
        square = self._begun(operands) if len(operands) == 2 else None
        if square is None and self._squares.entries:
            square = next(filter(None, map(self._squares.get, operands)), None)
            if square and any(
                tensor._sizes == square.result and not self._squares.get(tensor)
                for tensor in operands
            ):
                return
        if square is None:
            return
        if result._sizes == square.result:
            self._squares.set(result, square)
        elif result._edge is not None and not op.elementwise:
            self._summed[result._edge._rank] = square

    def _begun(self, operands: list[Tensor]) -> Square | None:
        first, second = operands[0]._sizes, operands[1]._sizes
        if abs(len(first) - len(second)) != 1:
            return None
        flat, column = operands if len(first) < len(second) else operands[::-1]
        if column._sizes != (*flat._sizes, 1) or flat._numel < 2:
            return None
        site = user_site()
        if (added := self._new_axes.get(column)) is not None:
            is_here = added[0] is site[0] and line_number(added) == line_number(site)
            if is_here or column._edge is not None or column._storage is flat._storage:
                return None
        elif column._storage is flat._storage:
            return None
        return Square(site, (first, second), broadcast_shape([first, second]))

    def before_backward(self, current: Pass) -> None:
        for rank, square in self._summed.items():
            if rank in current.ranks:
                self._report(square)

    def on_warning(self, message: str, category: type[Warning]) -> None:
        if message.startswith("Using a target size"):
            target, given = map(tuple, map(ast.literal_eval, re.findall(r"\[.*?\]", message)))
            if broadcast_error([given, target]) is None:
                result = broadcast_shape([given, target])
                if math.prod(result) > max(math.prod(given), math.prod(target)):
                    self._report(Square(user_site(), (given, target), result))

    def forget_values(self) -> None:
        self._squares.entries.clear()
        self._new_axes.entries.clear()
        self._summed.clear()

    def _report(self, square: Square) -> None:
        first, second = map(list, square.shapes)
        self.found.setdefault(
            place(square.site),
            Finding(
                "broadcast",
                f"The loss broadcasts {first} against {second}",
                square.site,
                f"The result has shape {list(square.result)}, so each sample is paired with "
                "every other, and not only with its own.",
                "Give both one shape, with squeeze(-1) on the one or unsqueeze(-1) on the other.",
                {"shapes": [first, second], "result": list(square.result)},
            ),
        )
