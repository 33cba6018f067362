"""Alarm levels that learn what is usual, and the alarms that they raise."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsadlib.alarms.calibration import Calibration
from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.steps import Alarm, Scored

BLOCK = 50  # rows between two reviews of a level
TOGETHER = 30  # rows: alarms that start this close have one cause
JOIN = 50  # quiet rows that end an alarm
RELEASE = 0.85  # of the gap: above this, an alarm that is on stays on
MARGIN, FADE = 1.05, 0.99  # a level stays this far above the record, which fades so each block
FOLLOW = 0.1  # of the way to a quiet block's mean, by which a level that may drift moves
PATIENCE = 1000  # rows in alarm before a change may be accepted


# Takes an alarm, its new rows in the chunk, and their heights in gaps: (rows, checks).
Note = Callable[[Alarm, NDArray[np.intp], Array], None]
# Takes a channel and rows of the chunk; says how many gaps it takes to start an alarm there.
Doubt = Callable[[int, slice], Array]


@dataclass(eq=False)
class DriftingLevel(State):
    """The alarm levels of one score, or of several checks on each of several channels.

    A channel's alarm starts when any of its checks passes its level. With ``adapts=False`` the
    level is fixed, and an alarm is just a run of rows above it.

    Examples
    --------
    >>> level = DriftingLevel(Calibration(typical=1.0, gap=5.0))
    >>> level.step([5.5, 7.0, 1.0, 5.5, 1.0]).tolist(), level.release
    ([6.0, 6.0, 6.0, 6.0, 6.0], 5.25)
    >>> [(alarm.start, alarm.stop) for alarm in level.close()]
    [(1, 4)]
    """

    calibration: Calibration
    sensitivity: float = 1.0
    adapts: bool = True
    hold: float = RELEASE
    n_rows: int = 0
    open: dict[int, Alarm] = field(default_factory=dict)
    over: list[Alarm] = field(default_factory=list)
    changes: list[tuple[int, list[int]]] = field(default_factory=list)  # `changed`, as of each row
    # All of shape (checks, channels), and measured from the typical value.
    least: Array = field(init=False)  # the starting gap
    drift: Array = field(init=False)  # how far the usual value has risen
    gap: Array = field(init=False)
    record: Array = field(init=False)  # the fading peak of all that is past
    unlearned: Array = field(init=False)  # the peak of an alarm that is still on
    accepted: Array = field(init=False)  # (2, ...): the height and the gap of a lasting change
    blocks: Array = field(init=False)  # (20, 2, ...): the mean and the peak of the last blocks

    def __post_init__(self) -> None:
        start = self.calibration
        gap = np.maximum(start.gap, 1e-6 + 1e-3 * np.abs(start.typical))  # a score may never vary
        self.least = self.gap = np.atleast_2d(gap / self.sensitivity)
        self.drift, self.record, self.unlearned = np.zeros((3, *self.gap.shape))
        self.accepted, self.blocks = (
            np.zeros((2, *self.gap.shape)),
            np.zeros((20, 2, *self.gap.shape)),
        )

    @property
    def level(self) -> Any:
        """The value above which an alarm starts."""
        return (self.calibration.typical + self._base + self.gap).squeeze().tolist()

    @property
    def release(self) -> Any:
        """The value above which an alarm goes on."""
        return (self.level - (1 - self._hold) * self.gap).squeeze().tolist()

    @property
    def _base(self) -> Array:
        return self.accepted[0] + self.drift

    @property
    def _hold(self) -> Array:
        """The release, in gaps. It learns half as much from bursts as the level, as a ratio."""
        start = np.maximum(self.least, self.accepted[1])
        return self.hold * np.sqrt(start / self.gap) if self.adapts else np.ones(self.gap.shape)

    @property
    def changed(self) -> list[int]:
        """The channels with an accepted change that is not yet repaired."""
        return self.accepted[1, 0].nonzero()[0].tolist()

    def step(self, score: ArrayLike) -> Any:
        """Judge the next score, or several; return the level that each was compared with."""
        return self.update(np.reshape(score, (-1, 1, 1))).reshape(np.shape(score))[()]

    def update(self, values: Array, note: Note | None = None, doubt: Doubt | None = None) -> Array:
        """Judge the next rows, ``(T, checks, channels)``; return the first level of each row."""
        edges = [0, *range(BLOCK - self.n_rows % BLOCK, len(values), BLOCK), len(values)]
        typical, levels = self.calibration.typical, np.empty(len(values))
        for start, stop in pairwise(edges):
            block, base = values[start:stop], self._base
            peak, height = block.max(axis=0) - typical, base + self.gap
            levels[start:stop] = (typical + height)[0, 0]
            if (passed := peak > height).any() or self.open:
                channels = sorted({*self.open, *passed.nonzero()[1].tolist()})
                self._raise_alarms(block, start, channels, note, doubt)
            means, peaks = self.blocks[-1]
            means += (block.sum(axis=0) - len(block) * typical) / BLOCK
            np.maximum(peaks, peak, out=peaks)
            self.n_rows += len(block)
            if self.adapts and self.n_rows % BLOCK == 0:
                self._review_changes()
                self._follow()
        return levels

    def close(self) -> list[Alarm]:
        """End the series, and return the alarms that are over."""
        self.over += [self.open.pop(i) for i in list(self.open)]
        return self.over

    def _raise_alarms(
        self, block: Array, start: int, channels: list[int], note: Note | None, doubt: Doubt | None
    ) -> None:
        """Judge these channels row by row. ``block`` begins at row ``start`` of the chunk."""
        base, hold = self.calibration.typical + self._base, self._hold
        for i in channels:
            gaps = (block[..., i] - base[:, i]) / self.gap[:, i]
            starts = gaps > 1
            if doubt and starts.any():
                starts = gaps > doubt(i, slice(start, start + len(block)))
            holds, level = (gaps > hold[:, i]).any(axis=1), np.abs(base[:, i] + self.gap[:, i])
            for alarm, rows in self._alarms_in(i, holds, starts.any(axis=1)):
                alarm.severity = max(alarm.severity, float((block[rows, :, i] / level).max() - 1))
                if note:
                    note(alarm, start + rows, gaps[rows])

    def _alarms_in(
        self, i: int, holds: NDArray[np.bool_], starts: NDArray[np.bool_]
    ) -> list[tuple[Alarm, NDArray[np.intp]]]:
        """Advance one channel's alarm over some rows; return each alarm with its rows there."""
        (high,), found, join = holds.nonzero(), [], JOIN * self.adapts
        (breaks,) = (high[1:] - high[:-1] > join + 1).nonzero()
        for a, b in pairwise([0, *breaks + 1, len(high)] if len(high) else []):
            rows = high[a:b]
            if i in self.open and self.n_rows + rows[0] > self.open[i].stop + join:
                self.over.append(self.open.pop(i))
            if i not in self.open:
                if not len(rows := rows[np.maximum.accumulate(starts[rows])]):
                    continue
                self.open[i] = Alarm(i, self.n_rows + int(rows[0]), 0)
            self.open[i].stop = self.n_rows + int(rows[-1]) + 1
            found.append((self.open[i], rows))
        if i in self.open and self.n_rows + len(holds) > self.open[i].stop + join:
            self.over.append(self.open.pop(i))
        return found

    def accept(self, i: int = 0) -> None:
        """Give a channel a second level, above its last blocks, and end any alarm of its own."""
        lately = np.median(self.blocks[10:, 0, :, i], axis=0).clip(0)
        spread = np.sort(self.blocks[5:, 1, :, i], axis=0)[-2] - lately  # one odd block aside
        self.accepted[..., i] = lately, np.maximum(2.5 * spread, 1.5 * self.least[:, i])
        self.gap = np.maximum(self.gap, self.accepted[1])
        self.drift[:, i] = self.unlearned[:, i] = self.blocks[-1, 1, :, i] = 0
        if i in self.open:
            self.open[i].accepted = True
            self.over.append(self.open.pop(i))

    def _review_changes(self) -> None:
        """Accept each change that has lasted and has settled; drop those that are repaired."""
        known = self.changed
        for i, alarm in list(self.open.items()):
            if alarm.stop - alarm.start >= PATIENCE:
                halves = self.blocks[:, 0, :, i].reshape(2, 10, -1)
                before, lately = np.median(halves, axis=1).clip(0)
                if np.all(lately - before < 0.3 * self.gap[:, i]):
                    self.accept(i)
        if self.changed:
            repaired = (self.blocks[-8:, 1] < self.least).all(axis=(0, 1))
            self.accepted[..., repaired] = 0
        if self.changed != known:
            self.changes.append((self.n_rows, self.changed))

    def _follow(self) -> None:
        """Follow the usual value and the record, within their limits. An alarm counts once over."""
        mean, peak = self.blocks[-1] - self._base
        peak, held = np.maximum(self.unlearned, peak), self.record
        self.record, self.unlearned = np.maximum(FADE * held, peak), np.zeros(peak.shape)
        for i in self.open:
            self.record[:, i], self.unlearned[:, i], mean[:, i] = held[:, i], peak[:, i], 0
        if reach := self.calibration.reach:
            drift = self.drift + FOLLOW * np.minimum(mean, self.least)
            self.drift = np.minimum(np.maximum(drift, 0), reach * self.least)
        learned = np.maximum(MARGIN / max(self.sensitivity, 1) * self.record, self.least)
        most = self.calibration.room * self.least
        self.gap = np.maximum(np.minimum(learned, most), self.accepted[1])
        self.blocks[:-1], self.blocks[-1] = self.blocks[1:], 0


@dataclass(eq=False)
class ScoreAlarm(State):
    """Makes alarms of a method's scores. Causes are ranked by the channel scores in the alarm."""

    level: DriftingLevel
    excused: list[int] = field(default_factory=list, kw_only=True)

    def update(self, scored: Scored) -> Array:
        """Judge the next rows, and return their levels."""

        def doubt(_: int, rows: slice) -> Array:
            old_news = np.isin(scored.channel_scores[rows].argmax(axis=1), self.excused)
            return np.where(old_news, np.inf, 1)[:, None]

        self.level.changes.clear()
        values = scored.scores[:, None, None]
        return self.level.update(
            values, lambda alarm, rows, _: self.note(alarm, rows, scored), doubt
        )

    def note(self, alarm: Alarm, rows: NDArray[np.intp], scored: Scored) -> None:
        """Add to an alarm what these rows of the chunk say."""
        parts, age = scored.channel_scores[rows], alarm.stop - alarm.start - (rows[-1] - rows)
        for name, blame in (("blame", parts), ("early blame", parts[age <= TOGETHER])):
            alarm.notes[name] = alarm.notes.get(name, 0) + blame.sum(axis=0)

    def describe(self, alarm: Alarm) -> Alarm:
        """Name an alarm's causes. Squares leave little to the many channels that are just noisy."""
        blame, suspect = alarm.notes["blame"], int(np.argmax(alarm.notes["early blame"]))
        squares = np.square(blame.clip(0) / (blame.max() or 1))
        order = np.argsort(-blame, kind="stable")
        shares = zip(order.tolist(), (squares[order] / (squares.sum() or 1)).tolist(), strict=True)
        return replace(alarm, channel=suspect, shares=dict(shares), notes={})

    def accept(self, channels: list[int]) -> None:
        """Get used to the last scores if a channel is new here, and start no alarm for these."""
        if set(channels) - set(self.excused):
            self.level.accept()
        self.excused = channels

    def take(self) -> list[Alarm]:
        """Hand over the alarms that are over."""
        over, self.level.over = self.level.over, []
        return [self.describe(alarm) for alarm in over]

    def unfinished(self) -> list[Alarm]:
        """Return the open alarm as it stands, if there is one."""
        return [self.describe(alarm) for alarm in self.level.open.values()]

    def close(self) -> Array:
        """End the series."""
        self.level.close()
        return np.empty(0)
