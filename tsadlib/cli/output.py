"""Events on standard output; everything else on standard error."""

import csv
import errno
import io
import json
import os
import re
import sys
from dataclasses import asdict, fields
from typing import Any, TextIO

import numpy as np

from tsadlib.events import Event
from tsadlib.files.notes import count, listed
from tsadlib.files.recording import Recording
from tsadlib.findings import in_words
from tsadlib.inputs import channel_name

CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def say(text: str) -> None:
    """Tell the user something, without disturbing a program that reads the events."""
    write(sys.stderr, text + "\n")


def describe(data: Recording, notes: list[str]) -> None:
    """Say what a file holds, and what was done to it."""
    names = [channel_name(name) for name in data.sensors]
    say(f"{data.name}: {count(len(data), 'row')} of {count(len(names), 'sensor')}: {listed(names)}")
    say_notes(notes)


def say_notes(notes: list[str]) -> None:
    """Tell the user these, one a line."""
    for note in notes:
        say(f"  {note}")


def show(
    events: list[Event], lines: list[str], form: str, timed: bool, statuses: list[str] | None = None
) -> None:
    """Print the events, and these lines about them. With ``statuses`` they must reach a reader."""
    text, marks = io.StringIO(), [{"status": status} for status in statuses or []]
    marked = list(zip(events, marks or [{}] * len(events), strict=True))
    if form == "json":
        print(_as_json([mark | asdict(event) for event, mark in marked], indent=2), file=text)
    elif form == "csv":
        _write_csv(marked, ["status"] * (statuses is not None), text)
    elif events:
        shown = ["status"] * bool(marks) + ["start", "end"] * timed + ["rows", "severity", "kind"]
        text.write(_event_table([in_words(event) | mark for event, mark in marked], shown))
    write(sys.stdout, text.getvalue(), needed=bool(statuses))
    write(sys.stdout if form == "table" else sys.stderr, "\n".join(lines) + "\n")


def show_lines(news: list[tuple[Event, str]]) -> None:
    """Print a line of JSON for each event and its status."""
    lines = [_as_json({"status": status} | asdict(event)) + "\n" for event, status in news]
    write(sys.stdout, "".join(lines), needed=True)


def write(stream: TextIO, text: str, needed: bool = False) -> None:
    """Write at once. A reader that has left, as ``head`` does, stops the work only if needed."""
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())  # or Python tries again as it exits
        if needed or error.errno not in CLOSED_PIPE:
            name = "standard output" if stream is sys.stdout else "standard error"
            raise OSError(errno.EIO, error.strerror, name) from None


def _event_table(events: list[dict[str, str]], shown: list[str]) -> str:
    """Return a row for each event, with its sentence on a line of its own below."""
    keys = [*shown, "causes"]
    widths = [max(len(key), *(len(words[key]) for words in events)) for key in shown] + [0]

    def row(cells: list[str]) -> str:
        return "  ".join(map(str.ljust, cells, widths)).rstrip()

    lines = [heading := row([*shown, "likely causes"]), "─" * len(heading)]
    for words in events:
        remarks = f" ({words['remarks']})" if words["remarks"] else ""
        lines += [row([words[key] for key in keys]), f"    {words['summary']}{remarks}"]
    return "\n".join(lines) + "\n"


def _write_csv(marked: list[tuple[Event, Any]], more: list[str], file: TextIO) -> None:
    # These get columns too, since a spreadsheet cannot sort by a key of the details.
    columns = [*(field.name for field in fields(Event)), "kind", "summary", *more]
    writer = csv.DictWriter(file, columns, lineterminator="\n")
    writer.writeheader()
    for event, mark in marked:
        cells = {
            "causes": " | ".join(map(as_spreadsheet_text, event.causes)),
            "details": as_spreadsheet_text(_as_json(event.details)),
            "kind": event.details["kind"],
            "summary": as_spreadsheet_text(event.details["summary"]),
        }
        writer.writerow(asdict(event) | cells | mark)


def as_spreadsheet_text(name: object) -> str:
    """Put an apostrophe wherever a spreadsheet could start a cell and find a formula.

    >>> as_spreadsheet_text("=A1+B1"), as_spreadsheet_text("flow-rate")
    ("'=A1+B1", 'flow-rate')
    """
    # Some locales split a line at semicolons, whatever its quotes.
    return re.sub(r"(^|;)(?=[\s\"]*[-+=@＝＋－＠])", r"\1'", str(name))


def _as_json(value: Any, indent: int | None = None) -> str:
    def plain(item: Any) -> Any:
        return item.tolist() if isinstance(item, np.generic | np.ndarray) else str(item)

    return json.dumps(value, default=plain, ensure_ascii=False, indent=indent)
