"""Removing units, in float64, before anything is cast to float32."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.catalogue import State
from tsadlib.inputs import Array

# A few float32 steps, relative to the value; the absolute part covers channels that rest at zero.
RELATIVE_ROUNDING, ABSOLUTE_ROUNDING = 5e-7, 1e-10
# Far beyond any alarm level, yet its fourth power is still a finite float32.
LARGEST = 1e6


@dataclass(frozen=True, eq=False)
class Scaler(State):
    """Maps each channel to ``(x - centre) / scale``.

    A channel that was flat in training has a scale of 0: there is nothing to measure a change
    against. It maps to 0 while it stays put, rounding aside, and to ``±flat_step`` when it moves,
    however far. So a step is always seen, and the result is still free of units.

    Examples
    --------
    >>> scaler = Scaler.standard(np.array([[1.0, 7.0], [3.0, 7.0]]))
    >>> scaler(np.array([[4.0, 7.0], [2.0, 6.9]])).tolist()
    [[2.0, 0.0], [0.0, -30.0]]
    """

    centre: Array
    scale: Array
    flat_step: float

    @classmethod
    def standard(cls, rows: ArrayLike) -> Self:
        """Give the rows mean 0 and deviation 1."""
        rows = _as_float64(rows)
        varies = _varies(rows)
        centre = np.where(varies, rows.mean(axis=0), rows[0])
        return cls(centre, rows.std(axis=0) * varies, flat_step=30.0)

    @classmethod
    def min_max(cls, rows: ArrayLike, low: float = 0.0, high: float = 1.0) -> Self:
        """Map the range of the rows to ``[low, high]``."""
        rows = _as_float64(rows)
        scale = np.ptp(rows, axis=0) * _varies(rows) / (high - low)
        return cls(rows.min(axis=0) - low * scale, scale, flat_step=5.0 * (high - low))

    @property
    def rounding(self) -> Array:
        """The change in each channel that rounding can explain."""
        return RELATIVE_ROUNDING * np.abs(self.centre) + ABSOLUTE_ROUNDING

    def __call__(self, rows: ArrayLike) -> Array:
        """Scale rows of shape ``(T, D)``."""
        flat = self.scale == 0
        with np.errstate(over="ignore"):
            scaled = np.subtract(rows, self.centre, dtype=np.float64, order="C")
            scaled /= np.where(flat, 1.0, self.scale)  # in place: training rows can be many
        if flat.any():
            change = scaled[:, flat]
            scaled[:, flat] = (
                self.flat_step * np.sign(change) * (np.abs(change) > self.rounding[flat])
            )
        return np.clip(scaled, -LARGEST, LARGEST, out=scaled)

    def restore(self, scaled: Array) -> Array:
        """Return to the caller's units. A flat channel returns to its one value."""
        return scaled * self.scale + self.centre


def _as_float64(rows: ArrayLike) -> Array:
    # Sums round by the order in memory, and a DataFrame's differs from an array's.
    return np.asarray(rows, dtype=np.float64, order="C")


def _varies(rows: Array) -> np.ndarray:
    # Far finer than RELATIVE_ROUNDING, so that small variations on a large offset survive.
    return np.ptp(rows, axis=0) > 1e-14 * np.abs(rows[0])
