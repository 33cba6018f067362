"""A file's series, ready for a detector, with the way back to the file's own rows."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib.events import Event
from tsadlib.files.habits import Habits
from tsadlib.files.notes import count, listed
from tsadlib.files.repairs import fill_missing


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """What :func:`tsadlib.read` makes of a file. Slicing it takes rows.

    Attributes
    ----------
    name : str
        The file's name.
    sensors : DataFrame of shape (time, channels)
        Finite numbers in order of time, indexed by the file's timestamps or else its row numbers.
    commands : DataFrame of shape (time, commands) or None
    labels : ndarray of shape (time,) or None
        1 on anomalous rows.
    rows : ndarray of shape (time,)
        Each row's number among the file's data rows, counted from 0.
    filled : ndarray of shape (time, channels)
        True where a missing reading was filled in.
    after_gap : ndarray of shape (time,)
        True on the first row after each gap in time that is long for this source.
    timed : bool
        The index holds times.
    interval : float or None
        The usual seconds from one row to the next, if the file has dates or clock times.
    dates : str or None
        The order in which the file writes a date's parts.
    notes : list of str
        All that was left out, changed or assumed.
    absent : list
        Columns that were named in options and are not in the file.
    modes : list of str
        The columns of 0 and 1, such as ``"mode=idle"``, that were made from a column of text.
    raw : DataFrame
        The sensors and commands before any cell was filled.
    habits : Habits
        How the source writes its files, and how long it is usually silent.

    Examples
    --------
    >>> import tsadlib
    >>> pump: Recording = tsadlib.read(pd.DataFrame({"flow": [1.5, 2.5, 2.0]}))
    >>> pump[1:].sensors["flow"].tolist(), pump[1:].rows.tolist()
    ([2.5, 2.0], [1, 2])
    """

    name: str
    sensors: pd.DataFrame
    commands: pd.DataFrame | None
    labels: NDArray[np.int64] | None
    rows: NDArray[np.intp]
    filled: NDArray[np.bool_]
    after_gap: NDArray[np.bool_]
    timed: bool
    interval: float | None = None
    dates: str | None = None
    notes: list[str] = field(default_factory=list)
    absent: list[object] = field(default_factory=list)
    raw: pd.DataFrame = field(default_factory=pd.DataFrame)
    habits: Habits = field(default_factory=Habits)

    @classmethod
    def of(
        cls,
        raw: pd.DataFrame,
        n_sensors: int,
        habits: Habits,
        timed: bool,
        goes_on: bool = False,
        **more: Any,
    ) -> Self:
        """Fill the missing cells of the sensors, and of the commands that come after them.

        If the series ``goes_on``, or a column is empty, ``habits.last`` are the readings before.
        """
        readings = raw.mask(lost) if (lost := np.isinf(raw.to_numpy())).any() else raw
        empty = readings.columns[readings.count() == 0]
        if unknown := [name for name in empty if name not in habits.last]:
            raise ValueError(f"It has no readings in {listed(unknown)}, which the model needs.")
        habits.learn(readings, timed)
        before = habits.last if goes_on else {name: habits.last[name] for name in empty}
        whole = fill_missing(readings, more.setdefault("notes", []), before)
        if goes_on or not habits.last:
            habits.last = dict(whole.iloc[-1].items())
        more = {"name": "the series", "labels": None, "rows": np.arange(len(raw))} | more
        return cls(
            sensors=whole.iloc[:, :n_sensors],
            commands=whole.iloc[:, n_sensors:] if raw.shape[1] > n_sensors else None,
            filled=readings.iloc[:, :n_sensors].isna().to_numpy(),
            after_gap=habits.gaps(raw.index) > 0 if timed else np.zeros(len(raw), bool),
            timed=timed,
            dates=habits.dates,
            raw=raw,
            habits=habits,
            **more,
        )

    @property
    def modes(self) -> list[str]:
        return self.habits.modes

    def __len__(self) -> int:
        return len(self.sensors)

    def __repr__(self) -> str:
        sensors = count(self.sensors.shape[1], "sensor")
        return f"<Recording of {self.name}: {count(len(self), 'row')}, {sensors}>"

    def __getitem__(self, rows: slice) -> Self:
        return replace(
            self,
            sensors=self.sensors.iloc[rows],
            commands=None if self.commands is None else self.commands.iloc[rows],
            labels=None if self.labels is None else self.labels[rows],
            rows=self.rows[rows],
            filled=self.filled[rows],
            after_gap=self.after_gap[rows],
            raw=self.raw.iloc[rows],
        )

    def commanded(self) -> Self:
        """Return the recording with its operating modes as commands."""
        if not (modes := [name for name in self.sensors if name in self.modes]):
            return self
        commands, kept = pd.concat([self.commands, self.sensors[modes]], axis=1), self.sensors
        sensors, filled = kept.drop(columns=modes), self.filled[:, ~kept.columns.isin(modes)]
        raw = self.raw[[*sensors, *commands]]
        return replace(self, sensors=sensors, commands=commands, filled=filled, raw=raw)

    def locate(self, event: Event) -> Event:
        """Restate an event of ``sensors`` in the file's rows: they span those that are in it."""
        rows = self.rows[event.start : max(event.stop, event.start + 1)]
        stop = int(rows.max()) + (event.stop > event.start)
        event = replace(event, start=int(rows.min()), stop=stop)
        return event if self.timed else replace(event, start_time=None, end_time=None)
