"""Where an alarm level starts: from the scores of normal rows that nothing was fitted to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsadlib.catalogue import State
from tsadlib.inputs import Array

HELD_OUT_SHARE = 0.2
# Times the way from the median to the 90th percentile: 3.6 and 11.5 deviations of a bell curve.
PLAIN_SPREAD, STRICT_SPREAD = 2.8, 9.0
MOST_ROOM, RESTLESS_ROOM = 3.0, 6.0  # of a score


def hold_out(rows: Array, usable: NDArray[np.bool_], least: int) -> NDArray[np.bool_]:
    """Choose a fifth of each of up to ten sections, none shorter than ``least`` rows.

    It is the last fifth, unless that has rows set aside, or another has the greatest jump of all:
    the level must know how the method does at the hardest normal moment.

    >>> np.flatnonzero(hold_out(np.zeros((20, 1)), np.ones(20, dtype=bool), least=10)).tolist()
    [8, 9, 18, 19]
    """
    jump = 1 + np.argmax(np.abs(np.diff(rows, axis=0)).mean(axis=1) * usable[1:])
    n_fifths = 5 * np.clip(len(rows) // least, 1, 10)
    edges, held_out = np.arange(n_fifths + 1) * len(rows) // n_fifths, np.zeros(len(rows), bool)
    for first in range(0, n_fifths, 5):
        # A method needs rows before those that it scores, so the first fifths of all stay in.
        fifths = [slice(*edges[k : k + 2]) for k in range(max(first, 3), first + 5)]
        best = max(fifths, key=lambda f: (usable[f].all(), f.start <= jump < f.stop, f.start))
        held_out[best] = True
    return held_out


def room_for(burstiness: Any) -> Any:
    """Return how many times its starting gap a level may learn to be. A bell curve's stays put.

    >>> room_for(np.array([1.0, 4.6])).round(1).tolist()
    [1.0, 16.0]
    """
    return np.maximum(burstiness / 1.15, 1) ** 2


@dataclass(frozen=True, eq=False)
class Calibration(State):
    """A typical normal score, how far above it the alarm level starts, and how far that may rise.

    The gap may learn to be ``room`` times as wide, and the typical score may drift up by ``reach``
    gaps. The first three are numbers, or arrays of shape ``(checks, channels)``.

    >>> start = Calibration.of(np.linspace(0, 2, 300))
    >>> start.typical, round(start.gap, 3), start.room   # 2.8 * (1.8 - 1) * 1.1
    (1.0, 2.464, 1.0)
    """

    typical: Any
    gap: Any
    room: Any = MOST_ROOM
    reach: float = 0.0

    @classmethod
    def of(
        cls, scores: ArrayLike, smoothing: float = 1, spread: float = PLAIN_SPREAD, tail: float = 1
    ) -> Self:
        """Measure the scores of held-out normal rows, already smoothed with the given span."""
        median, q90, q99 = np.quantile(np.asarray(scores), [0.5, 0.9, 0.99]).tolist()
        # The first term suits thin tails; the second, scores that burst now and then.
        gap = max(spread * (q90 - median), tail * (q99 - median))
        # A few rows, or rows smoothed into each other, understate the spread.
        caution = 1 + 30 * smoothing**0.5 / np.size(scores)
        burstiness = (q99 - median) / max(q90 - median, 1e-12) / 1.8  # 1 for a bell curve
        return cls(median, gap * caution, min(float(room_for(burstiness)), MOST_ROOM))

    @classmethod
    def beside_checks(cls, scores: ArrayLike, smoothing: float, restless: float) -> Self:
        """In a calm plant the checks see the plain faults, so the score's level can be strict.

        In a restless one they are nearly deaf, and the score must do the work. Its level
        then has more to learn, since such a plant also drifts.
        """
        spread = PLAIN_SPREAD + (STRICT_SPREAD - PLAIN_SPREAD) / restless**2
        start = cls.of(scores, smoothing, spread, tail=0.25 + 1.45 / restless**2)
        room = min(restless, RESTLESS_ROOM)
        return cls(start.typical, start.gap, max(start.room, room), reach=room - 1)
