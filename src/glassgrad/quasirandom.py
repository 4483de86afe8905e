"""Points that fill the unit cube more evenly than random ones."""

from __future__ import annotations

import warnings
from typing import Self

import numpy as np

from glassgrad import _api as gg
from glassgrad._api import Tensor

__all__ = ["SobolEngine"]


class SobolEngine:
    """Sobol's sequence, from SciPy. `scramble` mixes each coordinate's bits and shifts them."""

    MAXBIT = 30
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        from scipy.stats import qmc

        if not 1 <= dimension <= self.MAXDIM:
            raise ValueError(
                f"Supported range of dimensionality for SobolEngine is [1, {self.MAXDIM}]"
            )
        self.dimension, self.scramble, self.seed = dimension, scramble, seed
        self.num_generated = 0
        self._sequence = qmc.Sobol(dimension, scramble=False, bits=self.MAXBIT)
        if scramble:
            generator = None if seed is None else gg.Generator().manual_seed(seed)
            bits, powers = self.MAXBIT, 2 ** np.arange(self.MAXBIT)
            shift, mixing = (
                gg.randint(2, shape, generator=generator, device="cpu").numpy()
                for shape in ((dimension, bits), (dimension, bits, bits))
            )
            self._shift = shift @ powers
            # What each bit, from the highest, adds to a coordinate: itself and some lower bits.
            self._columns = powers[::-1] @ (np.tril(mixing, -1) + np.eye(bits, dtype=np.int64))

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: gg.dtype | None = None) -> Tensor:
        """Return the next `n` points, one in each row."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The balance properties")
            points = self._sequence.random(n)
        self.num_generated += n
        if self.scramble:
            plain = (points * 2**self.MAXBIT).astype(np.int64)
            mixed = np.tile(self._shift, (n, 1))
            for bit, column in enumerate(self._columns.T[::-1]):
                mixed ^= (plain >> bit & 1) * column
            points = mixed / 2**self.MAXBIT
        result = gg.tensor(points, dtype=dtype or gg.get_default_dtype(), device="cpu")
        return result if out is None else out.resize_(result.shape).copy_(result)

    def draw_base2(
        self, m: int, out: Tensor | None = None, dtype: gg.dtype | None = None
    ) -> Tensor:
        """Return the next `2**m` points, which must bring the total to a power of two."""
        total = self.num_generated + 2**m
        if total & (total - 1):
            raise ValueError(
                "The balance properties of Sobol' points require n to be a power of 2, but "
                f"{self.num_generated} + 2**{m} is {total}. Use draw() for any number of points."
            )
        return self.draw(2**m, out, dtype)

    def reset(self) -> Self:
        """Go back to the first point."""
        self._sequence.reset()
        self.num_generated = 0
        return self

    def fast_forward(self, n: int) -> Self:
        """Skip `n` points."""
        if n:
            self._sequence.fast_forward(n)
        self.num_generated += n
        return self

    def __repr__(self) -> str:
        options = ", scramble=True" if self.scramble else ""
        options += "" if self.seed is None else f", seed={self.seed}"
        return f"SobolEngine(dimension={self.dimension}{options})"
