"""An optional addition to OracleAD's score: a memory of rows that are only a little too high."""

from dataclasses import dataclass, field

import numpy as np

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.smoothing import Smoother

SPAN = 200  # rows
# A score this many times as far above the mean as ``high`` is plain enough to need no memory.
PLAIN = 7


def mild_part(scores: Array, mean: float, high: float) -> Array:
    """Keep scores up to ``high``, and bring larger ones back down to ``mean``.

    So a plain fault adds nothing to the memory, and its alarm ends when it does.

    >>> mild_part(np.array([0.5, 2.0, 5.0, 8.0, 100.0]), mean=1.0, high=2.0).tolist()
    [0.5, 2.0, 1.5, 1.0, 1.0]
    """
    high = max(high, mean)
    ceiling = np.interp(scores, [high, mean + PLAIN * (high - mean)], [high, mean])
    return np.minimum(scores, ceiling)


@dataclass(eq=False)
class Persistence(State):
    """A slow EWMA of the scores' mild part.

    >>> remember = Persistence(mean=1.0, high=2.0)
    >>> remember(np.full(2000, 2.0))[[0, 99, -1]].round(2).tolist()
    [1.01, 1.63, 2.0]
    """

    mean: float
    high: float
    smooth: Smoother = field(init=False)

    def __post_init__(self) -> None:
        self.smooth = Smoother(SPAN, self.mean)

    def __call__(self, scores: Array) -> Array:
        """Take the next rows' scores, and return the memory after each."""
        return self.smooth(mild_part(scores, self.mean, self.high))
