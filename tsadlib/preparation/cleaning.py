"""Finding the wild cells and earlier faults in training rows, so that they teach nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tsadlib.events import Event, runs
from tsadlib.inputs import Array
from tsadlib.preparation.residuals import PAST, Mask, Residuals
from tsadlib.preparation.treatments import Asked, Preparation

LARGEST_SHARE = 0.06  # of one channel's rows
LEAST_KEPT = 0.25  # of the rows: many channels and few rows make a chance "fault" in nearly each
MOST_INCIDENTS = 3  # in a plant with more, they are its usual life
BRIEF = 3  # rows


def quantiles(values: Array, *shares: float) -> Array:
    """Return quantiles of each column. NumPy sorts several times as fast as it finds them.

    >>> quantiles(np.array([[4.0], [0.0], [2.0]]), 0.25, 1).tolist()
    [[1.0], [4.0]]
    """
    ranked, at = np.sort(values, axis=0), np.multiply(shares, len(values) - 1)
    below, above = (ranked[whole(at).astype(int)].astype(float) for whole in (np.floor, np.ceil))
    return below + ((above - below).T * (at % 1)).T


def outstanding(residuals: Array, values: Array, sudden: bool) -> list[tuple[int, int, bool]]:
    """Return the few stretches of a channel that stand far above the rest, and if each is wild.

    ``sudden`` residuals show only the edges of a fault; a step that stays is then no fault.

    >>> noise = np.random.default_rng(0).normal(size=500)
    >>> noise[70], noise[300:310] = 900, 9
    >>> outstanding(noise, noise, sudden=False)
    [(70, 71, True), (300, 310, False)]
    """
    rest = np.abs(residuals)
    high, room = np.quantile(rest, 0.9), max(int(LARGEST_SHARE * len(rest)), BRIEF)
    least, found = max(high * (4 if sudden else 1.9), 1e-6), []
    verdict: list[tuple[int, int, bool]] = []
    for _ in range(2 + len(rest) // 1000):
        if (peak := rest.max()) <= least:
            break
        near = np.flatnonzero(rest > max(peak / 2.2, 0.6 * least))
        for reach in (min(30, room), min(200, room)):  # the second reaches a fault's far edge
            groups = np.cumsum(np.diff(near, prepend=near[0]) > reach)
            rows = near[groups == groups[near.searchsorted(rest.argmax())]]
            if back := _comes_back(values, rows):
                break
        # The last sudden row is the one that came back.
        found.append((int(rows[0]), int(rows[-1]) + (not sudden or len(rows) == 1)))
        n_rows = sum(stop - start for start, stop in found)
        if n_rows > room or (sudden and not back):
            break
        rest[max(rows[0] - 2, 0) : rows[-1] + 3 + PAST] = 0
        # Bursts are usual in a channel that has more of them, unless these dwarf the others.
        cliff, brief = peak / max(rest.max(), 1e-12), n_rows <= BRIEF * len(found)
        if cliff > (1.7 if rest.max() < 3.5 * high else 4 if brief else 8):
            verdict += [
                (*rows, bool(cliff > (10 if brief else 100))) for rows in found[len(verdict) :]
            ]
    # A count that rests at one value and has blipped more than once will blip again.
    others = np.delete(values, [row for a, b, _ in verdict for row in range(a, b)])
    return [] if len(verdict) > 1 and not np.ptp(others) else verdict


def stuck(values: Array) -> list[tuple[int, int]]:
    """Return the one or two stretches in which a channel repeats itself far longer than elsewhere.

    >>> stuck(np.r_[np.arange(300.0), np.full(25, 7.0), np.arange(300.0)])
    [(300, 325)]
    """
    still = runs(np.diff(values) == 0) + [0, 1]
    lengths = np.diff(still)[:, 0]
    usual = np.sort(np.r_[1, 1, 1, lengths])[-MOST_INCIDENTS]
    long = lengths >= max(5 * usual, 20)
    rare = lengths[long].sum() <= LARGEST_SHARE * len(values)
    return [(start, stop) for start, stop in still[long & rare].tolist()]


def _comes_back(values: Array, rows: np.ndarray) -> bool:
    if rows[0] == 0 or rows[-1] + 3 >= len(values):
        return True
    before = values[rows[0] - 1]
    return bool(abs(values[rows[-1] + 3] - before) < np.abs(values[rows] - before).max() / 2)


def restlessness(burstiness: Array) -> float:
    """Count the bursty channels, times their share. Each is one more chance of a false alarm.

    >>> restlessness(np.array([1.0] * 9 + [5.0] * 3)), restlessness(np.full(30, 5.0))
    (1.0, 30.0)
    """
    bursty = ((burstiness - 1.2) / 0.5).clip(0, 1)
    return max(float(bursty.sum() * bursty.mean()), 1.0)


@dataclass(frozen=True, eq=False)
class Cleaned:
    """Training rows with their faults bridged by straight lines, and all that they taught."""

    values: Array
    kept: Mask
    set_aside: list[Event]
    commanded: bool
    starts: Sequence[int]  # of the unbroken stretches
    preparation: Preparation
    departures: Array

    @cached_property
    def guesses(self) -> tuple[Residuals, Array]:
        """The linear guesses that these rows teach, and the rows' own residuals, out of fold."""
        return Residuals.fit(self.departures, self.kept)

    @cached_property
    def burstiness(self) -> Array:
        """How heavy the tails of the offsets and surprises are, ``(2, D)``: 1 for a bell curve."""
        q90, q999 = quantiles(np.abs(self.guesses[1][:2].swapaxes(0, 1)[self.kept]), 0.9, 0.999)
        return q999 / q90.clip(1e-9) / 2

    @property
    def restless(self) -> float:
        """1 for a calm plant, and up to its number of channels."""
        return restlessness(self.burstiness.min(axis=0))

    @classmethod
    def of(
        cls,
        values: Array,
        index: Any,
        asked: Asked,
        commanded: bool,
        starts: Sequence[int],
        cuts: Sequence[int] = (),
    ) -> "Cleaned":
        """Prepare the rows, look for faults in what is left, mend them, and start again.

        A wild cell hides all else in its channel, so it takes several rounds. A channel that is
        asked to be ``"plain"`` is not mended. If the plant is ``commanded``, only wild cells are.
        """

        def prepared(values: Array, kept: Mask, set_aside: list[Event]) -> "Cleaned":
            learned = Preparation.fit(values, index, asked, starts, cuts)
            return cls(values, kept, set_aside, commanded, edges, *learned)

        channels = [i for i in range(values.shape[1]) if asked.get(i) != ["plain"]]
        kept, edges = np.ones(len(values), dtype=bool), sorted({*starts, *cuts})
        for start in edges[1:]:
            kept[start : start + PAST] = False  # their past is another run's
        cleaned = prepared(values, kept, [])
        for _ in range(3 * bool(channels)):
            if not (faults := cleaned._faults(channels)):
                break
            values, kept = np.array(values, dtype=np.float64), kept.copy()
            for start, stop, i in faults:
                ends = [row for row in (start - 1, stop) if 0 <= row < len(values)]
                values[start:stop, i] = np.interp(range(start, stop), ends, values[ends, i])
                kept[start : stop + 2] = False
            if kept.mean() < LEAST_KEPT:
                break
            found = [Event(start, stop, causes=[i]) for start, stop, i in faults]
            cleaned = prepared(values, kept, _merged(cleaned.set_aside + found))
        return cleaned

    def _faults(self, channels: list[int]) -> list[tuple[int, int, int]]:
        unseen = self.guesses[1]
        found = [
            (start, stop, i, wild)
            for i in channels
            for view in (0, 1)
            for start, stop, wild in outstanding(
                unseen[view, :, i] * self.kept, self.departures[:, i], sudden=view == 1
            )
        ]
        if self.commanded:  # anything longer may be the answer to a rare command
            return [(a, b, i) for a, b, i, wild in found if wild and b - a <= BRIEF]
        # A dead sensor upsets its partners' residuals too, so it is mended before they are judged.
        dead = [(a, b, i) for i in channels for a, b in stuck(self.values[:, i]) if self.kept[a]]
        found = [f for f in found if not any(a <= f[1] and f[0] <= b + PAST for a, b, _ in dead)]
        found += [(*fault, False) for fault in dead]
        starts = np.sort([start for start, _, _, wild in found if not wild])
        usual_life = np.sum(np.diff(starts) > 60) >= MOST_INCIDENTS
        return [(a, b, i) for a, b, i, wild in found if wild or not usual_life]


def _merged(events: list[Event]) -> list[Event]:
    merged: list[Event] = []
    for event in sorted(events, key=lambda event: event.start):
        if merged and event.start <= merged[-1].stop:
            last = merged.pop()
            causes = list(dict.fromkeys(last.causes + event.causes))
            event = Event(last.start, max(last.stop, event.stop), causes=causes)
        merged.append(event)
    return merged
