"""One step of a gated cell, and the recurrence of an LSTM layer over a whole sequence.

Sequences are `[step, batch, feature]`, and states `[batch, feature]`. The rows of a batch are
independent, so each thread runs its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._kernels import gates as formulas
from glassgrad._kernels.builder import elementary, gemm
from glassgrad._kernels.builder.blocks import copy_block
from glassgrad._kernels.builder.calls import (
    decline,
    finish,
    new_like,
    new_shaped,
    require_floats,
    typed,
)
from glassgrad._kernels.builder.copies import contiguous, copy_of
from glassgrad._kernels.builder.flow import Memory, span, when
from glassgrad._kernels.builder.gemm import SCRATCH_BYTES, Matrix
from glassgrad._kernels.builder.lines import Place, lanes_for
from glassgrad._kernels.builder.objects import NativeArray
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.products import Jobs, matrix_of
from glassgrad._kernels.builder.tuning import DOT_SIDE, GRAIN
from glassgrad._kernels.builder.values import Operand, Value, Variable, smaller, where
from glassgrad._kernels.builder.workspace import each_part, in_lines, parts_for, piece, workspace

# The elements of a state that are worth another thread.
_STATE_GRAIN = 1 << 11


class _Units:
    """One vector's worth of a row of hidden units, in dense states and in their gates."""

    def __init__(self, row: Value, column: Value, size: Value, lanes: int) -> None:
        self._row, self._column, self._size = row, column, size
        self._place = Place(row * size + column, column, size - column, lanes)

    def load(self, state: Memory) -> Value:
        return self._place.load(state)

    def store(self, state: Memory, value: Value) -> None:
        self._place.store(state, value)

    def _offsets(self, count: int) -> list[Value]:
        return [(self._row * count + gate) * self._size + self._column for gate in range(count)]

    def gates(self, memory: Memory, count: int) -> list[Value]:
        return [self._place.load(memory, offset) for offset in self._offsets(count)]

    def store_gates(self, memory: Memory, values: Sequence[Value]) -> None:
        for offset, value in zip(self._offsets(len(values)), values):
            self._place.store(memory, value, offset)


def _units(start: Value, stop: Value, size: Value, lanes: int) -> Iterator[_Units]:
    for row in span(start, stop):
        for column in span(0, size, lanes):
            yield _Units(row, column, size, lanes)


def _dense(array: NativeArray, *shape: Operand) -> Memory:
    """The elements, in C order, of an array that has to be of `shape`."""
    decline(array.ndim != len(shape))
    for dim, size in enumerate(shape):
        decline(array.shape[dim] != size)
    return contiguous(array).elements


def _sizes(state: Any, *others: Any) -> tuple[Value, Value]:
    require_floats(state, *[typed(other, NativeArray) for other in others])
    decline((state.ndim != 2) | (state.size == 0))
    return state.shape[0], state.shape[1]


def _all_units(state: NativeArray) -> Iterator[_Units]:
    batch, size = state.shape[0], state.shape[1]
    with shared_out(batch, batch * size // _STATE_GRAIN) as (start, stop):
        yield from _units(start, stop, size, lanes_for(state.dtype))


def gru_step(share: Any, recurring: Any, hidden: Any) -> None:
    batch, size = _sizes(hidden, share, recurring)
    parts = [_dense(each, batch, 3 * size) for each in (share, recurring)]
    before, result = _dense(hidden, batch, size), new_like(hidden)
    for at in _all_units(hidden):
        given, carried = (at.gates(part, 3) for part in parts)
        at.store(result.elements, formulas.gru_state(elementary, given, carried, at.load(before)))
    finish(result)


def gru_step_backward(grad: Any, share: Any, recurring: Any, hidden: Any) -> None:
    batch, size = _sizes(hidden, grad, share, recurring)
    parts = [_dense(each, batch, 3 * size) for each in (share, recurring)]
    states = [_dense(each, batch, size) for each in (hidden, grad)]
    results = [new_like(each) for each in (share, recurring, hidden)]
    for at in _all_units(hidden):
        given, carried = (at.gates(part, 3) for part in parts)
        changes = formulas.gru_changes(elementary, given, carried, *map(at.load, states))
        at.store_gates(results[0].elements, changes[0])
        at.store_gates(results[1].elements, changes[1])
        at.store(results[2].elements, changes[2])
    finish(*results)


def _lstm_gates(at: _Units, share: Memory, recurring: Memory) -> list[Value]:
    sums = [a + b for a, b in zip(at.gates(share, 4), at.gates(recurring, 4))]
    return formulas.lstm_gates(elementary, sums)


def lstm_step(share: Any, recurring: Any, cell: Any) -> None:
    batch, size = _sizes(cell, share, recurring)
    parts = [_dense(each, batch, 4 * size) for each in (share, recurring)]
    before, results = _dense(cell, batch, size), (new_like(cell), new_like(cell))
    for at in _all_units(cell):
        state = formulas.lstm_state(elementary, _lstm_gates(at, *parts), at.load(before))
        for result, value in zip(results, state):
            at.store(result.elements, value)
    finish(*results)


def lstm_step_backward(share: Any, recurring: Any, cell: Any, to_hidden: Any, to_cell: Any) -> None:
    batch, size = _sizes(cell, share, recurring)
    dtype = require_floats(cell, to_hidden, to_cell)
    parts = [_dense(each, batch, 4 * size) for each in (share, recurring)]
    states = [None if x is None else _dense(x, batch, size) for x in (cell, to_hidden, to_cell)]
    to_sums, to_before = new_shaped(dtype, batch, 4 * size), new_like(cell)
    for at in _all_units(cell):
        loaded = [0 if state is None else at.load(state) for state in states]
        changes, change = formulas.lstm_changes(elementary, _lstm_gates(at, *parts), *loaded)
        at.store_gates(to_sums.elements, changes)
        at.store(to_before.elements, change)
    finish(to_sums, to_before)


class _Recurrence:
    """The threads of a sequence, and its weights as the right operand of each step's product."""

    def __init__(self, sequence: NativeArray, state: NativeArray, weight: NativeArray) -> None:
        decline((sequence.ndim != 3) | (sequence.size == 0) | (weight.ndim != 2))
        self.dtype, self.steps = state.dtype, sequence.shape[0]
        self.batch, self.size = state.shape[0], state.shape[1]
        decline((weight.shape[0] != 4 * self.size) | (weight.shape[1] != self.size))
        self.most_parts = parts_for(sequence.size * self.size // GRAIN)
        self.parts = smaller(self.most_parts, self.batch)

    def prepare(self, right: Matrix, depth: Value, columns: Value, packs: Value) -> Matrix:
        room = in_lines(where(packs, gemm.packed_bytes(self.dtype, depth, columns), 0))
        memory = workspace(room + self.most_parts * SCRATCH_BYTES)
        self.scratch = memory + room
        plain = (*right[:3], right.column_step * gemm.panel_columns(self.dtype))
        fields = [Variable(field) for field in plain]
        with when(packs):
            for field, value in zip(fields, gemm.pack(self.dtype, depth, columns, right, memory)):
                field.set(value)  # type: ignore[arg-type]
        return Matrix(*[field.now for field in fields])

    def at(self, sequence: Memory, step: Operand, gates: int = 1) -> Memory:
        return sequence.from_(step * self.batch * self.size * gates)

    def before(self, sequence: Memory, step: Value, first: Memory) -> Memory:
        return Memory(
            where(step == 0, first.address, self.at(sequence, step - 1).address), self.dtype
        )

    def rows(self, state: Memory, gates: int = 1) -> Matrix:
        return Matrix(state.address, self.size * (gates * self.dtype.itemsize), self.dtype.itemsize)


def lstm_steps(shares: Any, hidden: Any, cell: Any, weight: Any) -> None:
    batch, size = _sizes(cell, shares, hidden, weight)
    run, dtype = _Recurrence(shares, cell, weight), cell.dtype
    given = _dense(shares, run.steps, batch, 4 * size)
    first_hidden, first_cell = _dense(hidden, batch, size), _dense(cell, batch, size)
    hiddens, cells = (new_shaped(dtype, run.steps, batch, size) for _ in range(2))
    gates, last_hidden, last_cell = new_like(shares), new_like(cell), new_like(cell)
    packs = (run.steps > 1) & ((batch > DOT_SIDE) | (run.steps > DOT_SIDE))
    right = run.prepare(matrix_of(weight).transposed, size, 4 * size, packs)
    for part in each_part(run.parts):
        start, stop = piece(batch, part, run.parts)
        for step in span(run.steps):
            left = run.rows(run.before(hiddens.elements, step, first_hidden)).from_(start)
            sums, before = (
                run.at(gates.elements, step, 4),
                run.before(cells.elements, step, first_cell),
            )
            sizes, scratch = (stop - start, 4 * size, size), run.scratch + part * SCRATCH_BYTES
            gemm.multiply(dtype, scratch, sizes, left, right, run.rows(sums, 4).from_(start))
            for at in _units(start, stop, size, lanes_for(dtype)):
                at.store_gates(sums, opened := _lstm_gates(at, run.at(given, step, 4), sums))
                state = formulas.lstm_state(elementary, opened, at.load(before))
                for sequence, value in zip((hiddens, cells), state):
                    at.store(run.at(sequence.elements, step), value)
    for sequence, last in ((hiddens, last_hidden), (cells, last_cell)):
        source = run.at(sequence.elements, run.steps - 1).address
        copy_block(dtype)(1, batch * size, source, 0, dtype.itemsize, last.data, 0, 0)
    finish(hiddens, last_hidden, last_cell, cells, gates)


def lstm_backward(
    grad: Any,
    last_hidden: Any,
    last_cell: Any,
    hidden: Any,
    cell: Any,
    weight: Any,
    hiddens: Any,
    cells: Any,
    gates: Any,
    with_weight: Any,
) -> None:
    batch, size = _sizes(cell, grad, last_hidden, last_cell, hidden, weight, hiddens, cells, gates)
    run, dtype = _Recurrence(gates, cell, weight), cell.dtype
    direct, outputs, states = (_dense(x, run.steps, batch, size) for x in (grad, hiddens, cells))
    opened = _dense(gates, run.steps, batch, 4 * size)
    first_hidden, first_cell, _, _ = (
        _dense(state, batch, size) for state in (hidden, cell, last_hidden, last_cell)
    )
    # The last two begin as the gradients of the last state, and end as those of the first.
    to_sums, to_hidden, to_cell = new_like(gates), copy_of(last_hidden), copy_of(last_cell)
    right = run.prepare(matrix_of(weight), 4 * size, size, run.steps > 1)
    for part in each_part(run.parts):
        start, stop = piece(batch, part, run.parts)
        for done in span(run.steps):
            step = run.steps - 1 - done
            changes, before = (
                run.at(to_sums.elements, step, 4),
                run.before(states, step, first_cell),
            )
            for at in _units(start, stop, size, lanes_for(dtype)):
                incoming = at.load(run.at(direct, step)) + at.load(to_hidden.elements)
                own_gates, later = at.gates(run.at(opened, step, 4), 4), at.load(to_cell.elements)
                found = formulas.lstm_changes(
                    elementary, own_gates, at.load(before), incoming, later
                )
                at.store_gates(changes, found[0])
                at.store(to_cell.elements, found[1])
            left, result = (
                run.rows(changes, 4).from_(start),
                run.rows(to_hidden.elements).from_(start),
            )
            sizes, scratch = (stop - start, size, 4 * size), run.scratch + part * SCRATCH_BYTES
            gemm.multiply(dtype, scratch, sizes, left, right, result)
    with when(typed(with_weight, bool)):
        earlier, count = new_like(hiddens).elements, run.steps * batch
        for source, target, rows in (
            (first_hidden, earlier, batch),
            (outputs, run.at(earlier, 1), count - batch),
        ):
            copy_block(dtype)(
                1, rows * size, source.address, 0, dtype.itemsize, target.address, 0, 0
            )
        to_weight, jobs = new_like(weight), Jobs(dtype)
        flipped = run.rows(to_sums.elements, 4).transposed
        jobs.add((4 * size, size, count), flipped, run.rows(earlier), to_weight.data)
        jobs.run(run.scratch, run.most_parts)
        finish(to_sums, to_hidden, to_cell, to_weight)
    finish(to_sums, to_hidden, to_cell, None)
