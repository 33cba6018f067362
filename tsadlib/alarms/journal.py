"""The few rows that a stream keeps, so that it can describe an event once that is over."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.steps import Alarm

OPENING = 1000  # rows: an event is described by this many at most, so memory is bounded


@dataclass(eq=False)
class Journal(State):
    """Arrays by name, and times, for some rows. These count from the end of the warm-up."""

    rows: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    arrays: dict[str, Array] = field(default_factory=dict)
    times: dict[int, Any] = field(default_factory=dict)

    def add(self, rows: range, arrays: dict[str, Array]) -> None:
        """Note the next rows."""
        self.rows = np.concatenate([self.rows, np.arange(rows.start, rows.stop)])
        for name, new in arrays.items():
            self.arrays[name] = np.concatenate([self.arrays.get(name, new[:0]), new])

    def read(self, start: int, stop: int) -> dict[str, Array]:
        """Return the opening of these rows."""
        a, b = self.rows.searchsorted([start, min(stop, start + OPENING)])
        return {name: array[a:b] for name, array in self.arrays.items()}

    def keep(self, alarms: list[Alarm], latest: range) -> None:
        """Forget all but the latest rows, and the opening of each alarm."""
        kept = self.rows >= latest.start
        for alarm in alarms:
            a, b = self.rows.searchsorted([alarm.start, alarm.start + OPENING])
            kept[a:b] = True
        self.rows = self.rows[kept]
        self.arrays = {name: array[kept] for name, array in self.arrays.items()}

    def keep_times(self, rows: list[int], index: Any, first: int) -> None:
        """Keep the times of these rows alone. ``index`` holds those from row ``first`` on."""
        known = self.times
        self.times = {row: known[row] for row in rows if row in known}
        if index is not None:
            self.times |= {row: index[row - first] for row in rows if row >= first}
