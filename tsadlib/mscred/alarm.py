"""MSCRED's diagnosis of an event: how long the fault was."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsadlib.alarms.checks import LONG
from tsadlib.alarms.joining import Alarms
from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.mscred.equations import widest_scale
from tsadlib.steps import Scored


def describe_duration(peaks: Sequence[float], windows: Sequence[int]) -> dict[str, object]:
    """Name a fault's duration by the widest window that it filled: the first, last, or another.

    >>> describe_duration([0.6, 0.6, 0.3], windows=(10, 30, 60))
    {'duration': 'medium', 'scales': [10, 30]}
    """
    widest = widest_scale(peaks, windows)
    duration = "short" if widest == 0 else "long" if widest == len(windows) - 1 else "medium"
    return {"duration": duration, "scales": list(windows[: widest + 1])}


@dataclass(eq=False, kw_only=True)
class Diagnosis(Alarms):
    """Adds each scale's peak to an event, from its first window alone: later rows hold echoes.

    An event that broke no cell, or outlasts the widest window and any echo, goes by its length.
    """

    windows: Sequence[int]
    echo: int  # the most rows by which the score can outlast a fault
    recent: Array | None = None  # the evidence of the last rows
    openings: dict[int, Array] = field(default_factory=dict)  # each alarm's first, by its start

    def update(self, scored: Scored) -> Array:
        # A check may date its alarm LONG rows back.
        kept = [] if self.recent is None else [self.recent[-self.windows[-1] - LONG - 1 :]]
        self.recent = np.concatenate([*kept, np.asarray(scored.evidence)])
        return super().update(scored)

    def ongoing(self) -> list[Event]:
        return [self._diagnose(event) for event in super().ongoing()]

    def take(self, last: bool) -> list[Event]:
        events, known, self.openings = super().take(last), self.openings, {}
        for alarm in events + self.unfinished():
            assert self.recent is not None
            row = alarm.start - self.n_rows + len(self.recent)
            opening = known[alarm.start] if row < 0 else self.recent[row:][: self.windows[-1]]
            self.openings[alarm.start] = opening.copy()
        return [self._diagnose(event) for event in events]

    def _diagnose(self, event: Event) -> Event:
        length = event.stop - event.start
        opening = self.openings[event.start][: length + self.join]  # a stream has seen no more
        peaks = [float(opening[:window, s].max()) for s, window in enumerate(self.windows)]
        echo = self.echo * ("score" in event.details["raised_by"])
        readable = any(peaks) and length < self.windows[-1] + echo
        filled = peaks if readable else [min(length / window, 1) for window in self.windows]
        found = describe_duration(filled, self.windows) | {"peaks": peaks}
        return replace(event, details=event.details | found)
