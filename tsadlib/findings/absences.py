"""What no detector can see, since it gets a number in every cell: silent sensors, and lost rows."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsadlib.alarms.checks import LONG
from tsadlib.alarms.levels import JOIN
from tsadlib.alarms.summary import length
from tsadlib.catalogue import State
from tsadlib.events import Event, runs
from tsadlib.files.habits import PATIENCE, Habits
from tsadlib.files.notes import count
from tsadlib.files.recording import Recording
from tsadlib.inputs import channel_name

KINDS = ("missing", "no_data")
ERRATIC = 10  # times the usual patience, for a tag that reports when it pleases
OWN_SHARE = 0.1  # of an event, for a cause to be more than a bystander


def in_order(events: list[Event]) -> list[Event]:
    """Sort events by their start. A gap comes before the row that follows it."""
    return sorted(events, key=lambda event: (event.start, event.stop > event.start))


@dataclass(eq=False)
class Absences(State):
    """Follows the filled cells and the gaps of one series, a piece at a time."""

    reach: int  # the rows for which the model remembers a jump
    habits: Habits
    n_rows: int = 0
    holes: dict[Any, NDArray[np.intp]] = field(default_factory=dict)  # each sensor's filled runs
    lost: list[Any] = field(default_factory=list)  # sensors that last said they have no reading
    gaps: list[int] = field(default_factory=list)
    times: dict[int, Any] = field(default_factory=dict)  # of the last row, and open holes' first

    def update(self, data: Recording) -> list[Event]:
        """Take the next rows, one or more, and return the events that they end."""
        first, index, before = self.n_rows, data.sensors.index, self.times
        self.n_rows += len(data)

        def when(row: int) -> Any:
            return index[row - first] if row >= first else before[row]

        ended, lost = defaultdict(list), np.isinf(data.raw.to_numpy())
        for i, name in enumerate(data.sensors):
            old = self.holes.get(name, runs([]))
            is_open = bool(len(old) and old[-1, 1] == first)
            new = runs(np.r_[is_open, data.filled[:, i]]) + first - 1
            if is_open:
                new[0, 0], old = old[-1, 0], old[:-1]
            self.holes[name] = np.concatenate([old, new])
            for start, stop in new[(np.diff(new)[:, 0] >= PATIENCE) & (new[:, 1] < self.n_rows)]:
                said = lost[stop - 1 - first, i] if stop > first else name in self.lost
                if stop - start >= self._patience(name, said):
                    ended[int(start), int(stop)].append(name)
        events = [self._missing(*rows, names, when) for rows, names in ended.items()]
        self.lost = data.raw.columns[lost[-1]].tolist()
        self.times = {row: when(row) for row in [*self._open().values(), self.n_rows - 1]}
        if data.timed:
            steps = self.habits.gaps(index.insert(0, when(max(first - 1, 0))))[1:]
            for row in (np.flatnonzero(steps) + first).tolist():
                self.gaps.append(row)
                if not self.habits.is_break(when(row - 1), when(row)):
                    events.append(self._no_data(row, steps[row - first], when(row - 1), when(row)))
        return events

    def ongoing(self) -> list[Event]:
        """Return an event for the sensors that have been silent too long, and still are."""
        silent = defaultdict(list)
        for name, start in self._open().items():
            if self.n_rows - start >= self._patience(name, name in self.lost):
                silent[start].append(name)
        when = self.times.__getitem__
        return [self._missing(start, self.n_rows, names, when) for start, names in silent.items()]

    def sift(self, events: list[Event]) -> list[Event]:
        """Drop a model's events that only echo filled cells, and mark those that may."""
        kept = []
        for event in events:
            details = dict(event.details)
            if self._is_echo(event, event.causes[0]):
                checked = event.causes[: details["checked"]]
                if not (own := [name for name in checked if not self._is_echo(event, name)]):
                    continue
                # A fault elsewhere was joined to the echo, which the rest of the details describe.
                event = replace(event, causes=own)
                summary = f"{channel_name(event.causes[0])} was out of line in some of these rows."
                details |= {"kind": "shift", "summary": summary, "checked": len(own)}
                details["shares"] = [100 // len(own) / 100] * len(own)
            if bisect(self.gaps, event.start) > bisect(self.gaps, event.start - self.reach - 1):
                details["after_gap"] = True
            holes = self._near(event, event.causes[0]).clip(event.start - 1, event.stop)
            if filled := int(np.diff(holes).sum()):
                details["filled_cells"] = filled
            kept.append(replace(event, details=details))
        return kept

    def forget(self, row: int) -> None:
        """Let go of what no event from this row on can need."""
        row -= self.reach + JOIN
        self.holes = {name: holes[holes[:, 1] >= row] for name, holes in self.holes.items()}
        self.gaps = [gap for gap in self.gaps if gap >= row]

    def _open(self) -> dict[Any, int]:
        last = {name: holes[-1].tolist() for name, holes in self.holes.items() if len(holes)}
        return {name: start for name, (start, stop) in last.items() if stop == self.n_rows}

    def _patience(self, name: Any, said_so: bool = True) -> float:
        erratic = name in self.habits.erratic and not said_so
        return self.habits.patience.get(name, PATIENCE) * (ERRATIC if erratic else 1)

    def _near(self, event: Event, name: Any) -> NDArray[np.intp]:
        starts, stops = (holes := self.holes[name]).T
        return holes[bisect(stops, event.start - LONG - 2) : bisect(starts, event.stop)]

    def _is_echo(self, event: Event, name: Any) -> bool:
        """Say whether an event starts in a long hole of this sensor, and ends soon after it."""
        starts, stops = self._near(event, name).T
        lag = LONG if event.details["kind"] == "collapse" else 1  # that check averages its rows
        inside = (starts <= event.start) & (event.start <= stops + lag)
        over = event.stop <= stops + self.reach + JOIN
        return bool(np.any(inside & over & (stops - starts >= self._patience(name))))

    def _missing(self, start: int, stop: int, names: list[Any], when: Any) -> Event:
        others = f" and {count(len(names) - 1, 'other sensor')}" * (len(names) > 1)
        span = length(stop - start, self._seconds(stop - start, when(start)))
        summary = f"{channel_name(names[0])}{others} had no readings for {span}."
        severity = (stop - start) / self._patience(names[0]) - 1
        details = _details("missing", summary, [100 // len(names) / 100] * len(names))
        return Event(start, stop, severity, names, when(start), when(stop - 1), details)

    def _no_data(self, row: int, steps: float, before: Any, after: Any) -> Event:
        span = length(round(steps) - 1, self._seconds(round(steps) - 1, after))
        details = _details("no_data", f"No rows came for {span}.", [])
        severity = max(float(steps) / (self.habits.pause or PATIENCE) - 1, 0.0)
        return Event(row, row, severity, [], before, after, details)

    def _seconds(self, n_rows: int, time: Any) -> float | None:
        return None if isinstance(time, Number) else n_rows * (self.habits.step or 0)


def _details(kind: str, summary: str, shares: list[float]) -> dict[str, Any]:
    return {"kind": kind, "raised_by": [kind], "shares": shares, "checked": 0, "summary": summary}
