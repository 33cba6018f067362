"""Which columns hold each row's time."""

from typing import Any

import numpy as np
import pandas as pd

from tsadlib.files import times
from tsadlib.files.notes import Notes
from tsadlib.files.numbers import NumberReader, is_text, share
from tsadlib.files.times import CLOCK, DATE, is_time_name, plain_name

UNITS = ["year", "month", "day", "hour", "minute", "second"]
CALENDAR = dict(zip([*UNITS, *"年月日時分秒"], UNITS * 2, strict=True))
COMPACT = r"(19|20)\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d(\d\d)?)?$"


class Clock:
    """Looks among some columns for the time; ``named`` says that the user chose them.

    Afterwards ``used`` holds the columns that it came from, and ``dates`` the order of its parts.
    """

    def __init__(
        self, numbers: NumberReader, free: list[Any], named: bool, dates: str | None, notes: Notes
    ) -> None:
        self.numbers, self.table, self.notes = numbers, numbers.table, notes
        self.titled = [name for name in free if named or is_time_name(name)]
        self.free, self.named, self.dates = free, named, dates
        self.parts = {CALENDAR[plain_name(n)]: n for n in free if plain_name(n) in CALENDAR}
        self.used: list[Any] = []

    def read(self) -> pd.Series | None:
        """Return each row's time, or None if the columns hold none."""
        for way in (self._written, self._from_calendar, self._counted):
            if (found := way()) is not None:
                return found.rename(self.used[0])
        return None

    def _written(self) -> pd.Series | None:
        """Read timestamps, dates, clock times, or a date beside a clock time."""
        stamps = list(filter(self._holds_dates, dict.fromkeys(self.titled + self.free)))
        clocks = [name for name in self.free if name not in stamps and self._mostly(name, CLOCK)]
        if not (stamps or clocks):
            return None
        # A column such as the date of an export never changes, and is the last choice.
        cells = min((self.table[name] for name in stamps or clocks), key=_never_changes)
        self.used = [cells.name]
        if stamps and clocks and _dates_only(cells):
            self.used.append(clocks[0])
            cells = _joined(cells, self.table[clocks[0]])
        found = cells if cells.dtype.kind == "M" else self._parse(cells)
        for unit in UNITS[3:] if stamps else []:
            if unit in self.parts and not getattr(found.dt, unit).any():
                values: Any = self.numbers(self.parts[unit], self.notes)
                if values is not None:
                    found += values * pd.Timedelta(f"1 {unit}")
                    self.used.append(self.parts[unit])
        return found

    def _from_calendar(self) -> pd.Series | None:
        if not set(UNITS[:3]) <= set(self.parts):
            return None
        fields = {unit: self.numbers(name, self.notes) for unit, name in self.parts.items()}
        self.used = list(self.parts.values())
        return pd.to_datetime(pd.DataFrame(fields, self.table.index), errors="coerce")

    def _counted(self) -> pd.Series | None:
        """Read numbers as a time only if they behave as one: "time" may be a response time."""
        for name in dict.fromkeys(self.titled + self.free[:1]):
            values = self.numbers(name, [])
            if values is None and (
                self.named or (name in self.titled and self._mostly(name, r".*\d"))
            ):
                self.used = [name]
                return self._parse(self.table[name])  # which says why it cannot
            if values is None or not values.count():
                continue
            is_epoch = times.epoch_unit(values) is not None
            if name in self.titled:
                fits = is_epoch or runs_on(values.drop_duplicates(), 0.9) or evenly_spaced(values)
            else:
                fits = (is_epoch or plain_name(name) in ("t", "ts", "sec")) and runs_on(values, 0.9)
            if fits or self.named:
                self.used = [name]
                return times.from_numbers(values, self.notes)
        return None

    def _holds_dates(self, name: Any) -> bool:
        if self.table[name].dtype.kind == "M" or self._mostly(name, DATE):
            return True
        if name in self.titled and "%" in (self.dates or ""):
            return is_text(self.table[name]) and not self._mostly(name, CLOCK)
        return (name in self.titled or name == 0) and self._mostly(name, COMPACT)

    def _mostly(self, name: Any, pattern: str) -> bool:
        return share(self.table[name], pattern) > 0.5

    def _parse(self, cells: pd.Series) -> pd.Series:
        found, self.dates = times.parse_times(_as_text(cells), self.dates, self.notes)
        return found


def runs_on(values: pd.Series, share: float) -> bool:
    """Say whether the values rise, or else fall, at this share of their steps."""
    steps = np.diff(values.dropna())
    return len(steps) > 0 and bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= share)


def evenly_spaced(values: pd.Series) -> bool:
    """Say whether the values, put in order, nearly always take the same step."""
    steps = np.diff(np.unique(values.dropna()))
    return len(steps) > 0 and bool(np.isclose(steps, np.median(steps), 1e-3, 0).mean() >= 0.9)


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype("string[pyarrow]").fillna("")


def _never_changes(cells: pd.Series) -> bool:
    return bool(cells.eq(cells.iloc[0]).all())


def _dates_only(cells: pd.Series) -> bool:
    return not _as_text(cells.head(1000)).str.replace("00:00:00", "").str.contains(CLOCK).any()


def _joined(dates: Any, clock: pd.Series) -> pd.Series:
    days = _as_text(dates).str.replace(r"[T ]00:00:00$", "", regex=True)
    # A date is often written once, in a merged cell, for all the rows of its day.
    days = days.mask(days == "").ffill().fillna("")
    return (days + " " + clock).where(clock != "", "").rename(dates.name)
