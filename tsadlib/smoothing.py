"""Weighted averages: softmax weights, and the exponentially weighted moving average (EWMA)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from tsadlib.catalogue import State
from tsadlib.inputs import Array

# A NumPy array or a torch tensor of floats.
Values = Any


def softmax(scores: Values) -> Values:
    """Turn scores into positive weights that sum to 1 along the last axis.

    >>> softmax(np.log([1.0, 3.0])).round(6).tolist()
    [0.25, 0.75]
    """
    return scores.softmax(-1) if hasattr(scores, "softmax") else scipy.special.softmax(scores, -1)


def span_weight(span: float) -> float:
    """Return the newest row's weight in an EWMA whose lag is that of a mean over ``span`` rows.

    >>> span_weight(3)
    0.5
    """
    return 2 / (span + 1)


def ewma(values: ArrayLike, weight: float, start: ArrayLike) -> Array:
    """Smooth along time: ``out[t] = weight * values[t] + (1 - weight) * out[t - 1]``.

    ``start`` stands for ``out[-1]``, the smoothed value before the first row.

    >>> ewma([4.0, 0.0, 0.0], weight=0.5, start=0.0).tolist()
    [2.0, 1.0, 0.5]
    """
    carried = (1 - weight) * np.asarray(start, dtype=np.float64)[None]
    # lfilter runs this recursion in compiled code.
    return lfilter([weight], [1, weight - 1], values, axis=0, zi=carried)[0]


@dataclass(eq=False)
class Smoother(State):
    """An EWMA that carries its state from one chunk of rows to the next.

    With no ``start`` it begins as the weighted mean of the rows so far (an "adjusted" EWMA).

    >>> smooth = Smoother(span=3, start=0.0)
    >>> smooth([4.0]).tolist(), smooth([0.0]).tolist()
    ([2.0], [1.0])
    """

    span: float
    start: ArrayLike | None  # of the next chunk
    missing_weight: float = field(init=False)

    def __post_init__(self) -> None:
        self.missing_weight = float(self.start is None)

    def __call__(self, values: ArrayLike) -> Array:
        """Smooth the next rows, at least one, of shape ``(T,)`` or ``(T, D)``."""
        values, weight = np.asarray(values, dtype=np.float64), span_weight(self.span)
        start = np.zeros(values.shape[1:]) if self.start is None else self.start
        totals = ewma(values, weight, start)
        self.start = totals[-1].copy()
        if not self.missing_weight:
            return totals
        missing = self.missing_weight * (1 - weight) ** np.arange(1, len(values) + 1)
        self.missing_weight = missing[-1]
        return (totals.T / (1 - missing)).T
