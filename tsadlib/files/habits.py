"""What one file shows of its source, so that later ones, however short, are read alike."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsadlib.catalogue import State
from tsadlib.inputs import Array, as_seconds

PATIENCE = 5  # usual steps from one reading to the next, at which something is missing
ENOUGH = 20  # rows, for a file to show its own interval
LONGEST_BREAK = pd.Timedelta(days=4)


def patience(moments: ArrayLike) -> float:
    """Return the wait after which the next of these moments, in rows, is overdue.

    >>> patience([0, 1, 2, 90, 91]), patience(range(0, 1000, 10))
    (5.0, 30.0)
    """
    waits = np.diff(moments)
    usual = np.quantile(waits, 0.99, method="lower") if len(waits) > 1 else 1
    return float(max(PATIENCE, 3 * usual))


def clock_changes(times: Any) -> Any:
    """Say of each time on a local clock whether summer time may begin or end about then."""
    night = (times.hour < 4) & np.isin(times.month, [3, 4, 9, 10, 11]) & (times.day_of_week == 6)
    return night & (times.tz is None)


def steps_of(index: pd.Index) -> Array:
    """Return the time before each row but the first: in seconds, or in the index's own numbers."""
    if index.inferred_type == "time":
        return steps_of(pd.to_timedelta(index.astype(str))) % 86_400
    moments = as_seconds(index, wall=False)
    if moments is None:
        return np.diff(index.to_numpy(float) if index.dtype.kind in "iuf" else np.zeros(len(index)))
    return np.diff(moments)


@dataclass
class Habits(State):
    """How a source writes its files, and how long it is usually silent."""

    time: list[Any] = field(default_factory=list)
    dates: str | None = None
    decimal: str | None = None
    missing: list[str] = field(default_factory=list)
    units: dict[Any, str] = field(default_factory=dict)
    modes: list[str] = field(default_factory=list)
    tags: list[Any] = field(default_factory=list)  # the columns that name a long table's sensors
    every: float | None = None  # the seconds to which readings are brought
    holds: list[Any] = field(default_factory=list)  # tags that report only when they change
    erratic: list[Any] = field(default_factory=list)  # tags on an uneven clock
    step: float | None = None
    pause: float | None = None  # the steps that make a gap
    breaks: list[Any] = field(default_factory=list)  # the hours of gaps that recur, as nights do
    patience: dict[Any, float] = field(default_factory=dict)
    last: dict[Any, float] = field(default_factory=dict)
    trained_on: str = ""

    @classmethod
    def of(cls, like: Any) -> Self:
        """Return a copy of the habits of a recording, a monitor or a model."""
        if hasattr(like, "habits"):
            return deepcopy(like.habits)
        plain = getattr(like, "habits_", {"step": getattr(like, "interval_", None)})
        return cls(**deepcopy(plain))

    def learn(self, readings: pd.DataFrame, timed: bool) -> None:
        """Take from these rows whatever is not known yet."""
        for name, cells in readings.items():
            if name not in self.patience:
                held = name in self.holds or not cells.hasnans
                self.patience[name] = PATIENCE if held else patience(np.flatnonzero(cells.notna()))
        steps = steps_of(readings.index) if timed else np.empty(0)
        if not len(ticks := steps[steps > 0]):
            return
        step = float(np.median(ticks))
        if not self.step or (len(ticks) >= ENOUGH and not 0.8 < step / self.step < 1.25):
            self.step, self.pause = step, self.pause if self.every else None
        self.pause = self.pause or patience(np.cumsum(ticks / self.step))
        if isinstance(index := readings.index, pd.DatetimeIndex) and not self.last:
            after = np.flatnonzero(self.gaps(index)).tolist()
            hours = Counter(self._hours(index[n - 1], index[n]) for n in after)
            self.breaks = [key for key, times in hours.items() if key and times >= 3]

    def gaps(self, index: pd.Index) -> Array:
        """Return the usual steps before each row that follows a gap, and 0 for the others."""
        steps, step = np.r_[0, steps_of(index)][: len(index)], self.step or np.inf
        if isinstance(index, pd.DatetimeIndex) and len(late := np.flatnonzero(steps > 3600)):
            skipped = clock_changes(index[late]) & (steps[late] < 3600 + 2 * step)
            steps[late[skipped]] = 0
        return np.where(steps / step > (self.pause or PATIENCE) - 0.5, steps / step, 0)

    def is_break(self, before: Any, after: Any) -> bool:
        """Say whether the source is usually silent between these two times."""
        return bool(self.breaks) and self._hours(before, after) in self.breaks

    @staticmethod
    def _hours(before: Any, after: Any) -> tuple[int, int] | None:
        dated = isinstance(before, pd.Timestamp) and before.hour != after.hour
        return (before.hour, after.hour) if dated and after - before < LONGEST_BREAK else None
