"""Rows that keep arriving: ``detect --state`` and ``watch``.

Both print before they save. So after a crash an event may be printed twice, but none is lost.
"""

import codecs
import csv
import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from tsadlib.cli import models, output
from tsadlib.cli.output import say
from tsadlib.events import Event, runs
from tsadlib.files import read
from tsadlib.files.columns import Mismatch, in_file
from tsadlib.files.layout import is_word
from tsadlib.files.notes import count, listed
from tsadlib.files.roles import find_column
from tsadlib.files.sources import TEXT, find_separator
from tsadlib.files.times import DATE_OR_CLOCK
from tsadlib.findings.absences import KINDS
from tsadlib.findings.monitor import Monitor

Options = dict[str, Any]


def go_on(
    file: Path, model: Any, state: Path, form: str, any_interval: bool, reading: Options
) -> int:
    """Print the events that a file closes and those still open, and return their number."""
    with Monitor.resume(model, state) as monitor:
        closed, before = [], monitor.stream.n_rows
        if not _only_names(file, monitor):
            data = read(file, like=monitor, **reading)
            if not any_interval:
                models.check_interval(data, model.interval_)
            closed = monitor.update(data)
            output.describe(data, monitor.notes)
        still = monitor.ongoing
        n_rows = monitor.stream.n_rows
        summary = (
            f"{type(model).__name__} took {count(n_rows - before, 'new row')}, {n_rows:,} in all: "
            f"{count(len(closed), 'event')} closed, and {len(still)} open."
        )
        if 0 < n_rows <= model.warmup_:
            summary += f" The first {model.warmup_:,} rows are the model's warm-up."
        statuses = ["closed"] * len(closed) + ["open"] * len(still)
        output.show(closed + still, [summary], form, monitor.timed, statuses)
        monitor.save(state)
    return len(closed + still)


def _only_names(file: Path, monitor: Monitor) -> bool:
    """Say whether an export had nothing new, and wrote just its header."""
    lines = file.read_bytes().splitlines() if file.is_file() and file.stat().st_size < 2**16 else []
    names = [*(monitor.habits.tags or monitor.model.columns_ or [])]
    return len(lines) == 1 and any(str(name).encode() in lines[0] for name in names)


def watch(load: Path, state: Path | None, reading: Options, recipe: Options) -> int:
    """Follow standard input to its end, and return the number of lines written."""
    model, n_lines = models.load(load, **recipe), 0
    with Monitor.resume(model, state) if state else nullcontext(Monitor(model)) as monitor:
        rows, told = Rows(monitor, reading), _by_identity(monitor.ongoing)
        say(f"Watching standard input with {type(model).__name__} from {load.name}")
        for lines in _arrivals(reading.pop("encoding", "utf-8-sig")):
            closed = [event for table in rows.tables(lines) for event in rows.feed(table)]
            n_lines += _announce(closed, monitor.ongoing, told)
            if state:
                monitor.save(state)
        return n_lines + (len(told) if state else _announce(monitor.close(), [], told))


def _arrivals(encoding: str) -> Iterator[list[tuple[int, str]]]:
    """Yield the numbered lines that have come, without waiting for more."""
    try:
        decoder = codecs.getincrementaldecoder(encoding)("replace")
    except LookupError as error:
        raise ValueError(f"{error}. Name the right --encoding.") from None
    rest, number, source = "", 1, sys.stdin.buffer
    while chunk := source.read1(2**16):  # type: ignore[union-attr]
        *lines, rest = (rest + decoder.decode(chunk)).split("\n")
        yield list(enumerate(lines, number))
        number += len(lines)
    yield [(number, rest)]


def _by_identity(events: list[Event]) -> dict[Any, Event]:
    return {(e.start, e.details["kind"] in KINDS and e.details["kind"]): e for e in events}


def _announce(closed: list[Event], still: list[Event], told: dict[Any, Event]) -> int:
    """Write what has changed. Each line "open" gets a "closed", or a "merged" into another."""
    news = []
    for event in closed:
        (key,) = _by_identity([event])
        news += [(event, "open")] * (told.pop(key, None) is None) + [(event, "closed")]
    now = _by_identity(still)
    news += [(told.pop(key), "merged") for key in list(told) if key not in now]
    news += [(event, "open") for key, event in now.items() if key not in told]
    told |= now
    output.show_lines(news)
    return len(news)


class Rows:
    """Turns lines of CSV or JSON into tables for a monitor, and reports those that it cannot."""

    def __init__(self, monitor: Monitor, reading: Options) -> None:
        self.monitor, self.reading, self.said = monitor, reading, set[str]()
        self.header: list[Any] = []
        model = monitor.model
        known = [*(model.columns_ or range(model.n_features_in_)), *(model.command_names_ or [])]
        self.needed = monitor.habits.tags or in_file(known, [])

    def tables(self, lines: list[tuple[int, str]]) -> Iterator[pd.DataFrame]:
        """Yield each run of good lines, under the lines' numbers less one."""
        rows: list[Any] = []
        for number, line in lines:
            try:
                line = line.strip("\r\0\ufeff ")
                is_row = line.strip(",;\t") and not line.startswith("#")
                rows.append(is_row and (self._json if line[0] == "{" else self._csv)(line))
            except (ValueError, csv.Error, RecursionError) as error:
                say(f"Skipped line {number}: {error}")
                rows.append(None)
        for start, stop in runs(list(map(bool, rows))).tolist():
            index = pd.RangeIndex(lines[start][0] - 1, lines[stop - 1][0])
            yield pd.DataFrame(rows[start:stop], index, dtype=TEXT).fillna("")

    def feed(self, table: pd.DataFrame) -> list[Event]:
        """Pass rows on. If they are refused, halve them until the bad line is alone."""
        try:
            closed = self.monitor.update(table, **self.reading)
        except Mismatch as error:
            raise ValueError(str(error).replace("the table", "standard input", 1)) from None
        except ValueError as error:
            if half := len(table) // 2:
                return self.feed(table.iloc[:half]) + self.feed(table.iloc[half:])
            say(f"Skipped line {table.index[0] + 1}: {str(error).removeprefix('the table: ')}")
            return []
        for note in self.monitor.notes:
            kind = re.sub(r"[\d,]+|s\b", "", note)
            if kind not in self.said or re.match("Skipped|Took .* as missing", note):
                say(note)
            self.said.add(kind)
        return closed

    def _json(self, line: str) -> dict[Any, str]:
        row = {name: "" if cell is None else str(cell) for name, cell in json.loads(line).items()}
        lacking = [n for n in self.needed if isinstance(n, str) and find_column(n, [*row]) is None]
        if len(lacking) == len(self.needed):
            raise ValueError(f"It has none of {listed(lacking)}.")
        return row | dict.fromkeys(lacking, "")  # a key that is left out is a missing reading

    def _csv(self, line: str) -> dict[Any, str] | None:
        given = self.reading.get("separator") or find_separator([line], self.reading.get("decimal"))
        separator = "\t" if given in ("tab", r"\t") else given
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        if not self.header and len(cells) >= len(self.needed):
            has_names = sum(map(is_word, cells)) > len(cells) / 2
            named = any(find_column(name, cells) for name in self.needed)
            if has_names and separator == " " and not named:
                raise ValueError("It is neither the names nor a row.")  # a logger's greeting
            timed = len(cells) > len(self.needed) or re.match(DATE_OR_CLOCK, cells[0], re.I)
            self.header = cells if has_names else ["time"] * bool(timed) + self.needed
            self.reading["separator"] = separator
        if len(cells) != len(expected := self.header or self.needed):
            raise ValueError(f"It has {count(len(cells), 'cell')}, not {len(expected)}.")
        return None if cells == self.header else dict(zip(self.header, cells, strict=True))
