"""Alarms without labels, for detectors that have no rule of their own.

1. **Start.** Held-out normal rows give a typical score and a gap. The alarm level is
   ``typical + gap / sensitivity``: a sensitivity of 2 halves the gap, and 0.5 doubles it.
2. **Release.** An alarm stays on until the score falls a fifth of the way back to typical.
3. **Follow.** Rows are reviewed in blocks of 50. The typical score and the gap follow the last 42
   calm blocks, and never go below their starting values.
4. **Hold.** A troubled block, one that is mostly above the level or anywhere clearly above it,
   teaches nothing. So a long fault cannot raise its own level.
5. **Accept.** Alarms that go on, or keep coming back, for longer than :func:`patience` become
   the new normal. The event that ends there has ``details["new_level_accepted"]``.

The rule reads one score at a time, so it is causal and does not depend on how rows are chunked.
A fault that grows over several thousand rows looks like drift, and is followed.
"""

from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any, Self

import numpy as np

from tsadlib.catalogue import State
from tsadlib.events import Event, runs
from tsadlib.inputs import Array
from tsadlib.steps import Scored

BLOCK = 50  # rows
MEMORY = 42  # blocks: the 2,100 rows of Telemanom's window
ALL_CLEAR = 10  # calm blocks in a row, after which earlier trouble no longer counts
ROUNDING = 1e-6


@dataclass(frozen=True)
class Calibration(State):
    """A typical normal score, and how far above it the alarm level starts."""

    typical: float
    gap: float

    @classmethod
    def of(cls, scores: Array, smoothing: float = 1) -> Self:
        """Measure the scores of held-out normal rows, already smoothed with the given span.

        >>> calibration = Calibration.of(np.linspace(0, 100, 3000))
        >>> round(calibration.typical), round(calibration.gap)   # 2.2 * (95 - 50) * 1.01
        (50, 100)
        """
        q50, q95, q99 = np.quantile(scores, [0.5, 0.95, 0.99]).tolist()
        # The first term suits thin tails; the second, scores that spike now and then.
        gap = max(2.2 * (q95 - q50), q99 - q50)
        # A few rows, or rows smoothed into each other, understate the spread.
        caution = 1 + 30 * smoothing**0.5 / len(scores)
        return cls(q50, gap * caution)


def patience(gaps: float) -> float:
    """Return how many rows of trouble it takes to accept a new level.

    ``gaps`` is how far the troubled scores stand above the typical one. The default alarm level
    is at 1, and the plainer the fault, the longer it is reported.

    >>> patience(0.5), patience(1.5), patience(10.0)
    (750.0, 2250.0, 5000.0)
    """
    return min(max(1000.0 * max(gaps, 0) ** 2, 750.0), 5000.0)


@dataclass(eq=False)
class DriftingLevel(State):
    """The alarm level, advanced one row at a time.

    Attributes
    ----------
    on : bool
        An alarm is on.
    accepted : bool
        The last row ended an alarm by making its level the new normal.

    Examples
    --------
    >>> level = DriftingLevel(Calibration(typical=1.0, gap=5.0))
    >>> [level.step(score) for score in [5.5, 7.0, 5.5, 4.0, 5.5]]
    [6.0, 6.0, 5.0, 5.0, 6.0]
    """

    calibration: Calibration
    sensitivity: float = 1.0
    on: bool = False
    accepted: bool = False
    overdue: bool = False
    block: list[float] = field(default_factory=list)
    calm_in_a_row: int = 0
    # A block is remembered as its median and its peak.
    calm: list[tuple[float, float]] = field(default_factory=list)
    troubled: list[tuple[float, float]] = field(default_factory=list)
    typical: float = field(init=False)
    gap: float = field(init=False)
    level: float = field(init=False)
    release: float = field(init=False)

    def __post_init__(self) -> None:
        self.calm = [(self.calibration.typical, self.calibration.typical)] * MEMORY
        self._follow()

    def step(self, score: float) -> float:
        """Judge one score, and return the level that it was compared with."""
        level = self.release if self.on else self.level
        self.on = score > level
        # A level is accepted only during an alarm, so that there is an event to say so.
        self.accepted = self.on and self.overdue
        if self.accepted:
            self._accept()
        self.block.append(score)
        if len(self.block) == BLOCK:
            self._review()
        return level

    def _review(self) -> None:
        """Learn from a calm block; hold still after a troubled one."""
        middle, peak = median(self.block), max(self.block)
        self.block = []
        # Drift first shows as brief alarms that graze the level. Holding for them would stall it.
        if middle > self.level or peak - self.typical > 1.2 * (self.level - self.typical):
            self.troubled.append((middle, peak))
            self.calm_in_a_row = 0
            height = median(middle for middle, _ in self.troubled) - self.typical
            self.overdue = len(self.troubled) * BLOCK >= patience(height / self.gap)
        else:
            self.calm.append((middle, peak))
            self._follow()
            self.calm_in_a_row += 1
            if self.calm_in_a_row == ALL_CLEAR:
                self.troubled, self.overdue = [], False

    def _accept(self) -> None:
        """Make the troubled blocks the memory of what is normal."""
        # These blocks were picked for their alarms. The worst quarter stays abnormal.
        cap = float(np.quantile([peak for _, peak in self.troubled], 0.75))
        self.calm = [(middle, min(peak, cap)) for middle, peak in self.troubled]
        self.troubled, self.overdue, self.on = [], False, False
        self._follow()

    def _follow(self) -> None:
        """Set the levels from the remembered blocks."""
        del self.calm[:-MEMORY]
        middles, peaks = zip(*self.calm, strict=True)
        start = self.calibration
        self.typical = max(median(middles), start.typical)
        # Larger scores vary more, so the gap grows in proportion. Near 0 a ratio means nothing.
        growth = max(self.typical / max(start.typical, start.gap / 10, ROUNDING), 1)
        usual_peak = sorted(peaks)[-2]  # one odd block changes nothing
        self.gap = max(
            start.gap * growth,
            # A low sensitivity must not multiply this term, or the level would ratchet upwards.
            1.2 * (usual_peak - self.typical) * min(self.sensitivity, 1),
            ROUNDING + 1e-3 * abs(self.typical),  # for scores that do not vary at all
        )
        self.level = self.typical + self.gap / self.sensitivity
        self.release = self.typical + 0.8 * self.gap / self.sensitivity


@dataclass(eq=False)
class EventLog(State):
    """Makes an event of each run of scores above their level, across chunks of rows.

    Causes are ranked by the channel scores summed over the event. Severity is
    ``peak / level - 1``, with the level that the event first passed. The peaks of any evidence go
    to ``details["evidence"]``.
    """

    events: list[Event] = field(default_factory=list)
    n_rows: int = 0
    open: Event | None = None
    blame: Array = field(default_factory=lambda: np.empty(0))
    first_level: float = 1.0

    def add(self, scored: Scored, levels: Array) -> None:
        """Take the next rows, one or more, and their alarm levels, which are positive."""
        above = scored.scores > levels
        if not above[0]:
            self.finish()
        for start, stop in runs(above).tolist():
            self._extend(scored[start:stop], levels[start:stop], self.n_rows + start)
            if stop < len(above):
                self.finish()
        self.n_rows += len(above)

    def unfinished(self) -> list[Event]:
        """Return the open event as it stands, if there is one."""
        if self.open is None:
            return []
        return [replace(self.open, causes=np.argsort(-self.blame, kind="stable").tolist())]

    def finish(self, **details: Any) -> None:
        """End the open event, if there is one."""
        self.events += [replace(e, details=e.details | details) for e in self.unfinished()]
        self.open = None

    def _extend(self, scored: Scored, levels: Array, start: int) -> None:
        if self.open is None:
            self.open, self.blame = Event(start, start), np.zeros(scored.channel_scores.shape[1])
            self.first_level = levels[0]
        self.blame += scored.channel_scores.sum(axis=0)
        severity = max(float(scored.scores.max() / self.first_level) - 1, self.open.severity or 0.0)
        details = {}
        if scored.evidence is not None:
            peaks = scored.evidence.max(axis=0)
            details["evidence"] = np.maximum(
                peaks, self.open.details.get("evidence", peaks)
            ).tolist()
        self.open = Event(self.open.start, start + len(levels), severity, details=details)


@dataclass(eq=False)
class DriftingAlarm(State):
    """Turns chunks of scores into events, by the rule of :class:`DriftingLevel`."""

    level: DriftingLevel
    log: EventLog = field(default_factory=EventLog)

    @property
    def events(self) -> list[Event]:
        """The events that are over."""
        return self.log.events

    def unfinished(self) -> list[Event]:
        """Return the open event as it stands, if there is one."""
        return self.log.unfinished()

    def update(self, scored: Scored) -> Array:
        """Judge the next rows, and return their levels. A row alarms if it is above its level."""
        levels, logged = np.empty(len(scored.scores)), 0
        for row, score in enumerate(scored.scores.tolist()):
            levels[row] = self.level.step(score)
            if self.level.accepted:
                self.log.add(scored[logged : row + 1], levels[logged : row + 1])
                self.log.finish(new_level_accepted=True)
                logged = row + 1
        if logged < len(levels):
            self.log.add(scored[logged:], levels[logged:])
        return levels

    def close(self) -> Array:
        """End the series."""
        self.log.finish()
        return np.empty(0)
