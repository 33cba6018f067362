"""MSCRED's diagnosis of an alarm: how long the fault was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tsadlib.alarms.levels import Alarm, ScoreAlarm
from tsadlib.events import Event
from tsadlib.mscred.equations import widest_scale
from tsadlib.steps import Scored


def describe_duration(peaks: Sequence[float], windows: Sequence[int]) -> dict[str, object]:
    """Name a fault's duration by the widest window that it filled: the first, last, or another.

    >>> describe_duration([0.6, 0.6, 0.3], windows=(10, 30, 60))
    {'duration': 'medium', 'scales': [10, 30], 'peaks': [0.6, 0.6, 0.3]}
    """
    widest = widest_scale(peaks, windows)
    duration = "short" if widest == 0 else "long" if widest == len(windows) - 1 else "medium"
    return {"duration": duration, "scales": list(windows[: widest + 1]), "peaks": list(peaks)}


@dataclass(eq=False)
class Diagnosis(ScoreAlarm):
    """Adds each scale's peak to an alarm, from its first window alone: later rows hold echoes."""

    windows: Sequence[int]

    def note(self, alarm: Alarm, rows: NDArray[np.intp], scored: Scored) -> None:
        super().note(alarm, rows, scored)
        age = alarm.stop - alarm.start - (rows[-1] - rows)
        peaks = np.max(np.asarray(scored.evidence)[rows] * (age[:, None] <= self.windows), axis=0)
        alarm.notes["peaks"] = np.maximum(peaks, alarm.notes.get("peaks", 0))

    def describe(self, alarm: Alarm) -> Event:
        event = super().describe(alarm)
        duration = describe_duration(alarm.notes["peaks"].tolist(), self.windows)
        return replace(event, details=event.details | duration)
