"""A softmax for large vocabularies that spends less on rare classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from glassgrad import _api as gg
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.common_types import DTypeLike
from glassgrad.nn.modules.container import ModuleList, Sequential
from glassgrad.nn.modules.linear import Linear
from glassgrad.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """A two-level softmax. Classes are sorted by frequency, and `cutoffs` splits them.

    The head scores the first group and one entry for each later group. Each later group has its
    own softmax, on features that are `div_value` times fewer than the group's before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
    ) -> None:
        super().__init__()
        bounds = [*cutoffs, n_classes]
        if not cutoffs or any(low >= high for low, high in zip([0, *bounds], bounds)):
            raise ValueError(
                "cutoffs should be a sequence of unique, positive integers sorted in an increasing "
                f"order, where each value is between 1 and n_classes-1, got {cutoffs}"
            )
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = bounds
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = bounds[0]
        self.n_clusters = len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for level, (low, high) in enumerate(zip(bounds, bounds[1:]), 1):
            width = int(in_features // div_value**level)
            narrow = Linear(in_features, width, False, device, dtype)
            self.tail.append(Sequential(narrow, Linear(width, high - low, False, device, dtype)))

    def reset_parameters(self) -> None:
        for module in self.modules():
            if isinstance(module, Linear):
                module.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """Return the log-probability of each target, and the negated mean of those."""
        if target_.ndim > 1 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                "Expected input (N, in_features) with target (N,), or both without N, "
                f"but got {input_.shape} and {target_.shape}"
            )
        input, target = input_.reshape(-1, input_.shape[-1]), target_.reshape(-1)
        if ((target < 0) | (target >= self.n_classes)).any():
            raise RuntimeError(
                f"Target values should be in [0, {self.n_classes - 1}], but values in range "
                f"[{target.min().item()}, {target.max().item()}] were found."
            )
        output, head_target = input.new_zeros(len(target)), target.clone()
        for cluster, (low, high) in enumerate(zip(self.cutoffs, self.cutoffs[1:])):
            rows = (low <= target) & (target < high)
            if rows.any():
                log_probs = F.log_softmax(self.tail[cluster](input[rows]), 1)
                output[rows] = log_probs.gather(1, target[rows, None] - low).squeeze(1)
                head_target[rows] = self.shortlist_size + cluster
        head = F.log_softmax(self.head(input), 1)
        output = output + head.gather(1, head_target[:, None]).squeeze(1)
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class: (N, n_classes)."""
        head = F.log_softmax(self.head(input), 1)
        tails = [
            F.log_softmax(tail(input), 1) + head[:, column, None]
            for column, tail in enumerate(self.tail, self.shortlist_size)
        ]
        return gg.cat([head[:, : self.shortlist_size], *tails], 1)

    def predict(self, input: Tensor) -> Tensor:
        """The most probable class of each row."""
        best: Tensor = self.head(input).argmax(1)
        # No class in a cluster can beat a shortlisted class that beats the whole cluster.
        unsure = best >= self.shortlist_size
        if unsure.any():
            best[unsure] = self.log_prob(input[unsure]).argmax(1)
        return best
