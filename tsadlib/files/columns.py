"""Handing out a table's columns: as the options say, as in training, or by what they look like."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from tsadlib.files import roles
from tsadlib.files.clock import Clock
from tsadlib.files.notes import Notes, count, listed
from tsadlib.files.numbers import NumberReader, is_text
from tsadlib.files.recording import Recording
from tsadlib.files.units import FEW
from tsadlib.inputs import channel_name

NO_READING = (-999, -999.9, -9999, -99999, -32768)  # what loggers write for a lost reading


class Columns:
    """A table's columns, each of which gets one role. Ask for the time first and the text last."""

    def __init__(self, numbers: NumberReader, like: Any, normal: str | None, notes: Notes) -> None:
        self.numbers, self.table, self.habits = numbers, numbers.table, numbers.habits
        self.like, self.normal, self.notes = like, normal, notes
        self.free: list[Any] = self.table.columns.tolist()
        self.chosen: dict[str, list[Any]] = defaultdict(list)
        self.absent: dict[str, list[Any]] = defaultdict(list)
        self.modes: list[str] = []
        self.resumes = hasattr(like, "stream") and hasattr(like, "habits")
        self.known, self.n_known, self.known_commands = _known(like.model if self.resumes else like)
        self.by_name = _are_names(self.known) and _are_names(self.free)

    def assign(self, options: dict[str, list[Any]]) -> None:
        """Take the columns that each option names."""
        names, owners = self.table.columns.tolist(), dict[Any, str]()
        for option, wanted in options.items():
            for asked in wanted:
                if (name := roles.find_column(asked, names)) is None:
                    self.absent[option].append(asked)
                elif owners.setdefault(name, option) != option:
                    raise ValueError(f"{name!r} cannot be both --{owners[name]} and --{option}.")
                elif name not in self.chosen[option]:
                    self.chosen[option].append(name)
        self.free = [name for name in names if owners.get(name, "keep") == "keep"]

    def require(self, options: Iterable[str]) -> None:
        """Refuse a name in these options that is no column."""
        for option in options:
            for asked in self.absent[option]:
                names = listed(self.table.columns, 12)
                raise ValueError(f"It has no column {asked!r} for --{option}, only {names}.")

    def needed(self, among: Iterable[Any]) -> list[Any]:
        """Return the names that the model's columns have among these."""
        return in_file(self.known * self.by_name + self.known_commands, list(among))

    def times(self) -> pd.Series | None:
        """Return each row's time, if the file has one."""
        sensors = self.chosen["keep"] + self.find(self.needed(self.free), self.free)
        habits = self.habits
        as_before = _are_names(habits.time) and set(habits.time) <= set(self.free)
        named = self.chosen["time"] or habits.time * as_before
        candidates = named or [name for name in self.free if name not in sensors]
        clock = Clock(self.numbers, candidates, bool(named), habits.dates, self.notes)
        if (times := clock.read()) is None and named:
            raise ValueError(f"It has no times in {listed(named)}.")
        self.free = [name for name in self.free if name not in clock.used]
        habits.time, habits.dates = clock.used, clock.dates or habits.dates
        return times

    def commands(self) -> pd.DataFrame:
        """Return the command columns."""
        if not self.known_commands:
            return self._take(self.chosen["commands"], self.chosen["commands"])
        return self._take(self.known_commands, self.chosen["commands"] + self.free)

    def labels(self) -> pd.Series | None:
        """Return 0 or 1 for each row, if a column of labels was named."""
        if not self.chosen["labels"]:
            return None
        cells = self.table[self.chosen["labels"][0]]
        return roles.read_labels(cells, self.numbers, self.normal, self.notes).rename(cells.name)

    def sensors(self) -> pd.DataFrame:
        """Return the sensors, under their names and in their order at training if that is known."""
        if self.by_name:
            sensors = self._take(self.known, self.free)
            if unused := [name for name in self.free if name != ""]:
                self.notes.append(f"Left out {listed(unused)}, which the model does not use.")
        else:
            sensors = self._by_appearance()
            if self.like is not None:
                sensors = self._by_position(sensors)
        if len(coded := sensors.columns[sensors.min().isin(NO_READING)]):
            code, where = f"{sensors[coded[0]].min():g}", listed(map(channel_name, coded))
            self.notes.append(
                f"Found {code} in {where}. If that means no reading, pass --missing={code}."
            )
        return sensors

    def text(self) -> pd.DataFrame:
        """Return the columns of text that have no role, which may still tell two rows apart."""
        left = [name for name in self.free if is_text(self.table[name])]
        return self.table[[name for name in left if not self.table[name].is_unique]]

    def find(self, wanted: list[Any], among: list[Any]) -> list[Any]:
        """Return the column of each name, or None."""
        return [roles.find_column(name, among) for name in wanted]

    def _take(self, wanted: list[Any], among: list[Any]) -> pd.DataFrame:
        taken: dict[Any, pd.Series] = {}
        found = dict(zip(wanted, self.find(wanted, among), strict=True))
        of_modes = defaultdict(list)
        for name in [name for name, column in found.items() if column is None]:
            found[name] = roles.find_column(_mode_of(name)[0] or None, among)
            of_modes[found[name]].append(name)
        if lacking := of_modes.get(None):
            raise Mismatch(
                f"The model needs {listed(lacking)}, as in training, but the columns left for it "
                f"are {listed(among, 12) or 'none'}. Rename them, or train without with --ignore."
            )
        for name, column in found.items():
            if column in of_modes:
                taken |= {} if name in taken else self._modes(column, of_modes[column])
            elif (values := self.numbers(column, self.notes)) is not None:
                taken[name] = values
            elif self.like is None and dict(self.table.items())[column].nunique() <= FEW:
                taken |= self._modes(column)
            else:
                raise ValueError(f"The model needs numbers in {column!r}, which holds mostly text.")
        self.free = [name for name in self.free if name not in found.values()]
        frame = pd.DataFrame(taken, self.table.index)
        return frame[wanted] if of_modes else frame

    def _modes(self, column: Any, known: list[str] | None = None) -> dict[Any, pd.Series]:
        """Return a column of 0 and 1 for each operating mode: those ``known``, or else all."""
        words = roles.as_modes(self.table[column])
        title, seen = _mode_of(known[0])[0] if known else column, sorted(words.dropna().unique())
        names = [f"{title}={word}" for word in seen]
        if known is None:
            self.notes.append(f"Took {column!r} for an operating mode: {listed(seen, FEW)}.")
        elif new := [name for name in names if name not in known]:
            self.notes.append(f"Found {listed(new)}, which training did not have.")
        self.modes += dict.fromkeys((known or []) + names)
        return {n: words.eq(_mode_of(n)[1]).astype("Float64").astype(float) for n in known or names}

    def _by_appearance(self) -> pd.DataFrame:
        taken = dict(self._take(self.chosen["keep"], self.free).items())
        left_out = defaultdict(list)
        for name in self.free:
            values = self.numbers(name, self.notes)
            if values is None and roles.holds_modes(self.table[name]):
                taken |= self._modes(name)
            elif values is None:
                left_out["not numbers"].append(name)
            elif not values.count():
                left_out["no readings"].append(name)
            elif reason := roles.why_not_a_sensor(values):
                left_out[reason].append(name)
            else:
                taken[name] = values
        reasons = [
            f"{listed(channel_name(name or 0) for name in names)}: {reason}"
            for reason, names in left_out.items()
        ]
        if not taken:
            raise ValueError(
                f"It has no column of readings ({'; '.join(reasons) or 'none is left'})."
            )
        self.notes += [f"Left out {reason}." for reason in reasons]
        self.free = [name for name in self.free if name not in taken]
        asked = self.chosen["keep"] + self.modes
        ones = [name for name in taken if name not in asked and taken[name].max() == 1]
        if switches := [name for name in ones if taken[name].dropna().isin([0, 1]).all()]:
            self.notes.append(
                f"Used {listed(map(channel_name, switches))} as a sensor, though it holds only 0 "
                "and 1. If it holds labels, pass --labels."
            )
        return pd.DataFrame({n: taken[n] for n in [*self.table, *self.modes] if n in taken})

    def _by_position(self, sensors: pd.DataFrame) -> pd.DataFrame:
        if sensors.shape[1] != self.n_known:
            raise Mismatch(
                f"It has {count(sensors.shape[1], 'sensor')} ({listed(sensors)}), but training had "
                f"{self.n_known}, and without names in both they are matched by position. "
                "Pass --ignore, --keep or --labels."
            )
        if _are_names(self.known) != _are_names(sensors.columns.tolist()):
            self.notes.append("Matched the columns to those in training by position.")
        return sensors.set_axis(self.known, axis=1) if self.known else sensors


class Mismatch(ValueError):
    """The columns are not those that the model needs, whatever the rows hold."""


def in_file(names: list[Any], among: list[Any]) -> list[Any]:
    """Return the names that a model's columns have in a file.

    >>> in_file(["flow", "mode=idle", "mode=run", "a=b"], among=["a=b"])
    ['flow', 'mode', 'a=b']
    """
    return list(dict.fromkeys(n if n in among else _mode_of(n)[0] or n for n in names))


def _mode_of(name: Any) -> tuple[str, str]:
    """Split "mode=idle". Any other name has no first part."""
    parts = re.fullmatch(r"(.+)=([^=A-Z]+)", str(name))
    return (parts[1], parts[2]) if parts else ("", "")


def _are_names(columns: list[Any]) -> bool:
    return any(isinstance(name, str) and name != "" for name in columns)


def _known(like: Any) -> tuple[list[Any], int, list[Any]]:
    """Return the names of the sensors in training, their number, and the names of the commands."""
    if like is None:
        return [], 0, []
    if isinstance(like, Recording):
        names = like.sensors.columns.tolist()
        commands = [] if like.commands is None else like.commands.columns.tolist()
        return names if _are_names(names) else [], len(names), commands
    if not hasattr(like, "columns_"):
        raise ValueError("like must be a Recording or a fitted detector.")
    return like.columns_ or [], like.n_features_in_, like.command_names_ or []
