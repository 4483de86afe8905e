"""Batches of sequences of different lengths: padded, packed, or in a list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._namespace import publish as _publish
from glassgrad.nn._packing import PackedSequence, invert_permutation

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Pack a padded batch (T, N, ...). With `enforce_sorted`, the longest must come first."""
    counts = gg.as_tensor(lengths, dtype=gg.int64, device="cpu")
    input = input.transpose(0, 1) if batch_first else input
    if input.numel() == 0:
        raise RuntimeError("Cannot pack empty tensors.")
    steps, batch = input.shape[:2]
    if counts.shape != (batch,):
        raise RuntimeError(
            "Expected `len(lengths)` to be equal to batch_size, "
            f"but got {list(counts.shape)} (batch_size={batch})"
        )
    if counts.min() <= 0 or counts.max() > steps:
        raise RuntimeError(
            "Length of all samples has to be greater than 0 and at most the padded length "
            f"({steps}), but got {counts.tolist()}"
        )
    order = None
    if not enforce_sorted:
        counts, order = counts.sort(descending=True, stable=True)
        order = order.to(input.device)
        input = input.index_select(1, order)
    elif (counts[:-1] < counts[1:]).any():
        raise RuntimeError(
            "`lengths` array must be sorted in decreasing order when `enforce_sorted` is True. "
            "Pass `enforce_sorted=False` to have it sorted."
        )
    present = gg.arange(int(counts[0]))[:, None] < counts
    return PackedSequence(input[: len(present)][present.to(input.device)], present.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Undo `pack_padded_sequence`: return the padded batch and the lengths."""
    data, batch_sizes, _, order = sequence
    steps, batch = len(batch_sizes), int(batch_sizes[0])
    if total_length is not None and total_length < steps:
        raise ValueError(
            "Expected total_length to be at least the length of the longest sequence in input, "
            f"but got total_length={total_length} and max sequence length being {steps}"
        )
    present = gg.arange(batch) < batch_sizes[:, None]
    padded = data.new_full((total_length or steps, batch, *data.shape[1:]), padding_value)
    padded[present.to(data.device).nonzero().unbind(1)] = data
    padded, lengths = padded.transpose(0, 1) if batch_first else padded, present.sum(0)
    if order is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences (L, ...) into (T, N, ...), padding each to the longest.

    >>> from glassgrad import nn
    >>> nn.utils.rnn.pad_sequence([tensor([1, 2]), tensor([3])], batch_first=True)
    tensor([[1, 2],
            [3, 0]])
    """
    sequences = list(sequences)
    if not sequences:
        raise RuntimeError("received an empty list of sequences")
    if padding_side not in ("left", "right"):
        raise ValueError(
            f"Expected padding_side to be one of left or right, but got {padding_side}."
        )
    steps, first = max(map(len, sequences)), sequences[0]
    leading = (len(sequences), steps) if batch_first else (steps, len(sequences))
    padded = first.new_full((*leading, *first.shape[1:]), padding_value)
    for row, sequence in enumerate(sequences):
        span = (
            slice(len(sequence)) if padding_side == "right" else slice(steps - len(sequence), None)
        )
        padded[(row, span) if batch_first else (span, row)] = sequence
    return padded


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Undo `pad_sequence`."""
    rows = padded_sequences.unbind(0 if batch_first else 1)
    return [row[: int(length)].clone() for row, length in zip(rows, lengths)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of sequences (L, ...)."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undo `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))


_publish(globals())
