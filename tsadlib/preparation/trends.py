"""Channels that never come back: counters are judged by their rate, trends by their departures."""

from dataclasses import dataclass, field
from math import copysign
from statistics import median
from typing import Self

import numpy as np
from scipy.signal import detrend

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.smoothing import Smoother

WEIGHTS = (0.002, 0.01, 0.05, 0.2, 0.5, 1.0)
LEASH = 3  # ranges of the training rows
START = 31  # rows
LONG_GAP = 10.0  # usual intervals


def is_counter(values: Array) -> bool:
    """Say whether a channel often rises, and never falls but for a rare reset.

    >>> is_counter(np.arange(300.0) // 2 % 70), is_counter(np.sin(np.arange(300.0)))
    (True, False)
    """
    steps = np.diff(values)
    rises, falls = steps[steps > 0], -steps[steps < 0]
    return len(rises) >= 20 * max(len(falls), 1) and bool(np.all(falls > 10 * np.median(rises)))


@dataclass(eq=False)
class Counter(State):
    """Turns counts into rates. If it was ever reset in training, a fall is no fault.

    >>> Counter(usual=2.0, resets=True).rates(np.array([7.0, 10, 0, 6]), np.array([1, 1, 1, 3]))
    array([nan,  3., nan,  2.])
    """

    usual: float
    resets: bool
    last: float = np.nan

    @classmethod
    def fit(cls, counts: Array, steps: Array) -> Self:
        """A fall that is undone at once is a wild cell, and no reset."""
        within = steps[1:] < np.inf  # a run
        rises = np.diff(counts)[within]
        resets = (rises[:-1] < 0) & (rises[1:] < -rises[:-1] / 2)
        rates = rises / steps[1:][within]
        return cls(float(rates.clip(0, np.quantile(rates, 0.995)).mean()), bool(resets.any()))

    def rates(self, counts: Array, steps: Array) -> Array:
        """Return the rise in a usual interval, or NaN. ``steps`` of them lie between two rows."""
        rates, self.last = np.diff(counts, prepend=self.last) / steps, float(counts[-1])
        # A clock is a counter too, and its rate changes only by rounding.
        rates[np.abs(rates - self.usual) <= 4 * np.spacing(np.abs(counts).max())] = self.usual
        return np.where((rates < 0) & self.resets | (steps == np.inf), np.nan, rates)


def _means(values: Array, count: int) -> Array:
    size = max(len(values) // count, 1)
    return values[len(values) % size :].reshape(-1, size).mean(axis=1)


def wanders(values: Array) -> bool:
    """Say whether each stretch of a channel starts where the last left off, and none comes back.

    >>> noise = np.random.default_rng(0).normal(size=1000)
    >>> wanders(noise.cumsum()), wanders(noise), wanders(noise + 20 * (np.arange(1000) > 800))
    (True, False, False)
    """
    if not np.ptp(values):
        return False
    tenths, means = _means(values, 10), _means(values, np.clip(len(values) // 20, 40, 100))
    if tenths.var() > 0.1 * values.var() and detrend(tenths).var() < 0.15 * tenths.var():
        return True  # a line, whatever noise or quick rhythm rides on it
    if means.var() <= 0.3 * values.var():
        return False
    # A valve, or the flow through it, steps away and back between two tight levels.
    high = values > (values.min() + values.max()) / 2
    tight = max(values[high].std(), values[~high].std()) < 0.1 * np.ptp(values)
    if tight and min(high.mean(), 1 - high.mean()) > 0.1 and np.count_nonzero(np.diff(high)) > 1:
        return False
    # Ranks, so that a few steps between two modes do not count. Of noise, this ratio is 2.
    ranks = np.sort(means).searchsorted(means) + np.sort(means).searchsorted(means, "right")
    if np.mean(np.diff(ranks) ** 2) >= 0.42 * ranks.var():
        return False
    apart = [np.mean((means[lag:] - means[:-lag]) ** 2) for lag in range(1, len(means) // 2 + 1)]
    return bool(np.all(apart > 0.1 * np.maximum.accumulate(apart)))  # or it is a slow rhythm


@dataclass(eq=False)
class Trend(State):
    """A line that climbs by ``slope`` a row, and moves by ``weight`` towards each reading.

    A departure pulls it by at most ``limit``, so that it does not run after a fault, and turns its
    slope by ``bend``, so that it keeps to a curve. It follows no leak for ever: it stops once its
    moves in the last ``memory`` rows add up to ``leash``.
    It starts at a series' first reading, wherever the training rows ended.

    >>> Trend(slope=1.0, weight=0.5, limit=2.0).follow(np.array([0, 1, 12, 3.0]), np.ones(4))
    array([0., 1., 2., 3.])
    """

    slope: float
    weight: float
    limit: float
    bend: float = 0.0
    leash: float = np.inf
    memory: float = np.inf
    position: float = 0.0
    strayed: float = 0.0
    n_rows: int = 0
    first: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, values: Array, steps: Array) -> Self:
        """Choose the stiffest line that follows the training rows nearly as well as any."""
        runs = np.cumsum(steps == np.inf)
        elapsed = np.nan_to_num(steps, posinf=0).cumsum()
        # Each run has a line of its own, and all have one slope.
        x, y = (v - (np.bincount(runs, v) / np.bincount(runs))[runs] for v in (elapsed, values))
        slope = float(x @ y / (x @ x))
        level = y - slope * x
        errors = [np.abs(level[1:] - Smoother(2 / w - 1, None)(level)[:-1]) for w in WEIGHTS]
        errors = [error[steps[1:] < np.inf] for error in errors]
        sizes = np.mean(errors, axis=1)
        best = int(np.argmax(sizes <= 1.1 * sizes.min()))
        # A channel that needs a quick line may really jump, and the line must then go with it.
        limit = float(errors[best].max()) if WEIGHTS[best] < 0.1 else np.inf
        if errors[best].max() > 8 * sizes[best]:  # it lurches now and then, and may go anywhere
            return cls(slope, WEIGHTS[best], limit)
        bend = min(WEIGHTS[best], 0.05) ** 2 / 8 * (WEIGHTS[best] < 0.5)  # a quick line needs none
        return cls(
            slope, WEIGHTS[best], limit, bend, LEASH * float(np.ptp(values)), len(values) / 2
        )

    def follow(self, values: Array, steps: Array) -> Array:
        """Return where the line expects each value, from the values before it."""
        # Locals and plain comparisons: this loop runs for every reading.
        position, slope, strayed, n_rows = self.position, self.slope, self.strayed, self.n_rows
        weight, limit, bend, leash = self.weight, self.limit, self.bend, self.leash
        far, most, expected = 2 * limit if bend else np.inf, leash / 20, []
        for value, step in zip(values.tolist(), steps.tolist(), strict=True):
            if step > LONG_GAP or not n_rows:
                position, n_rows, self.first, step = value, 0, [], 0.0
            expected.append(line := position + slope * step)
            pull, n_rows = value - line, n_rows + 1
            if not -limit <= pull <= limit:
                # A plain fault must leave the line where its repair will find it.
                pull = copysign(limit, pull) / (10 if abs(pull) > far else 1)
            move = pull * weight if weight * n_rows > 1.0 else pull / n_rows
            if not -leash <= strayed <= leash and move * strayed > 0:
                move = pull = 0.0
            # One jump is an event by itself, and counts for little here.
            counted = move if -most <= move <= most else copysign(most, move)
            position, strayed = line + move, strayed + counted - strayed / self.memory
            if n_rows > START:
                slope += bend * pull
            elif limit < np.inf:
                # A stiff line would never leave a wild first reading, so it starts by their median.
                self.first = [reading + slope * step for reading in self.first] + [value]
                position = median(self.first)
        self.position, self.slope, self.strayed, self.n_rows = position, slope, strayed, n_rows
        return np.array(expected)
