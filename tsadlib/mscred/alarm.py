"""The paper's fixed alarm level, and the diagnosis that turns alarms into events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from tsadlib.alarms import DriftingAlarm, EventLog
from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.mscred.equations import widest_scale
from tsadlib.steps import Scored


@dataclass(eq=False)
class FixedAlarm(State):
    """Raises an alarm on every row whose score is above one level."""

    level: float
    log: EventLog = field(default_factory=EventLog)

    def update(self, scored: Scored) -> Array:
        """Judge the next rows, and return their levels."""
        levels = np.full(len(scored.scores), self.level)
        self.log.add(scored, levels)
        return levels

    def close(self) -> Array:
        """End the series."""
        self.log.finish()
        return np.empty(0)


@dataclass(eq=False)
class Diagnosis(State):
    """Joins each alarm of a rule to its echoes, and says how long the fault was.

    A fault that has ended still misleads the forecasts while it is among the rows that the
    network reads. So an event is final only once ``reach`` rows have passed without an echo. For
    the same reason, each scale's peak is taken from the event's first window alone.
    """

    rule: DriftingAlarm | FixedAlarm
    windows: Sequence[int]
    reach: int
    events: list[Event] = field(default_factory=list)
    pending: list[Event] = field(default_factory=list)
    peaks: dict[int, Array] = field(default_factory=dict)  # by the row at which an alarm started

    def update(self, scored: Scored) -> Array:
        """Judge the next rows, and return their levels."""
        log = self.rule.log
        rows = log.n_rows + np.arange(len(scored.scores))[:, None]
        levels = self.rule.update(replace(scored, evidence=None))
        for alarm in filter(None, [*self.pending, *log.events, log.open]):
            early = (alarm.start <= rows) & (rows < alarm.start + np.array(self.windows))
            peaks = np.max(early * np.asarray(scored.evidence), axis=0)
            self.peaks[alarm.start] = np.maximum(peaks, self.peaks.get(alarm.start, 0))
        self._publish(log.n_rows, next_start=log.n_rows if log.open is None else log.open.start)
        return levels

    def unfinished(self) -> list[Event]:
        """Return the alarms that may still grow, or be joined by an echo."""
        return self.pending + self.rule.log.unfinished()

    def close(self) -> Array:
        """End the series."""
        levels = self.rule.close()
        self._publish(inf, next_start=inf)
        return levels

    def _publish(self, n_rows: float, next_start: float) -> None:
        """Take the rule's finished alarms, and pass on the events that can no longer change."""
        for alarm in self.rule.log.events:
            if self.pending and is_echo(alarm, event := self.pending[-1], self.reach):
                self.pending[-1] = replace(
                    max(event, alarm, key=_height),
                    start=event.start,
                    stop=alarm.stop,
                    details=alarm.details,
                )
                del self.peaks[alarm.start]
            else:
                self.pending.append(alarm)
        self.rule.log.events.clear()
        while self.pending:
            event = self.pending[0]
            if n_rows < event.start + self.windows[-1] or next_start < event.stop + self.reach:
                break
            duration = describe_duration(self.peaks.pop(event.start).tolist(), self.windows)
            self.events.append(replace(self.pending.pop(0), details=event.details | duration))


def is_echo(alarm: Event, event: Event, reach: int) -> bool:
    """Say whether an alarm follows an event closely, blames its causes, and is not far stronger.

    >>> event = Event(0, 30, severity=9.0, causes=[2, 0, 1, 3])
    >>> [is_echo(Event(50, 60, 4.0, causes=[first]), event, reach=100) for first in (2, 3)]
    [True, False]
    """
    return (
        alarm.start - event.stop < reach
        and alarm.causes[0] in event.causes[:3]
        and _height(alarm) <= 3 * _height(event)
        and not event.details.get("new_level_accepted")
    )


def describe_duration(peaks: Sequence[float], windows: Sequence[int]) -> dict[str, object]:
    """Name a fault's duration by the widest window that it filled: the first, last, or another.

    >>> describe_duration([0.6, 0.6, 0.3], windows=(10, 30, 60))
    {'duration': 'medium', 'scales': [10, 30], 'peaks': [0.6, 0.6, 0.3]}
    """
    widest = widest_scale(peaks, windows)
    duration = "short" if widest == 0 else "long" if widest == len(windows) - 1 else "medium"
    return {"duration": duration, "scales": list(windows[: widest + 1]), "peaks": list(peaks)}


def _height(event: Event) -> float:
    """Return the peak score as a multiple of the alarm level."""
    return 1 + (event.severity or 0.0)
