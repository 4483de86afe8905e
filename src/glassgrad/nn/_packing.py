"""The packed form of a batch of sequences, which `nn.utils.rnn` builds and the layers read."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

from glassgrad._core.tensor import Tensor


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """The indices that undo `permutation`."""
    return None if permutation is None else permutation.argsort()


class PackedSequence(_Fields):
    """Sequences stored step by step, longest first, with no padding.

    `batch_sizes[t]` counts the sequences that reach step t. Build one with `pack_sequence`.
    """

    __module__ = "glassgrad.nn.utils.rnn"

    def __new__(
        cls,
        data: Any,
        batch_sizes: Any = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            data, batch_sizes = data
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert the data as `Tensor.to` does. `batch_sizes` stays on the CPU."""
        data = self.data.to(*args, **kwargs)
        if data is self.data:
            return self
        order = None if self.sorted_indices is None else self.sorted_indices.to(data.device)
        return type(self)(data, self.batch_sizes, order)

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self) -> Self:
        return self.to("cuda")

    def float(self) -> Self:
        return self._replace(data=self.data.float())

    def double(self) -> Self:
        return self._replace(data=self.data.double())

    def half(self) -> Self:
        return self._replace(data=self.data.half())

    def long(self) -> Self:
        return self._replace(data=self.data.long())

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda
