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
from rich import box
from rich.console import Console
from rich.table import Table

from tsadlib.events import Event
from tsadlib.findings import Findings

CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def say(text: str) -> None:
    """Tell the user something, without disturbing a program that reads the events."""
    _write(sys.stderr, text + "\n")


def show(found: Findings, form: str) -> None:
    """Print the events, the summary and any metrics."""
    text = io.StringIO()
    if form == "json":
        print(_as_json([asdict(event) for event in found.events], indent=2), file=text)
    elif form == "csv":
        _write_csv(found.events, text)
    elif found.events:
        # Markup is off so that names stay text, and a file or a pipe gets plain, unbroken lines.
        plain: dict[str, Any] = (
            {} if sys.stdout.isatty() else {"file": text, "width": 10_000, "color_system": None}
        )
        console = Console(markup=False, emoji=False, highlight=False, force_jupyter=False, **plain)
        console.print(_event_table(found))
    _write(sys.stdout, text.getvalue())
    lines = [found.summary(), *(f"  {name:<24}{value}" for name, value in found.evaluate().items())]
    _write(sys.stdout if form == "table" else sys.stderr, "\n".join(lines) + "\n")


def _write(stream: TextIO, text: str) -> None:
    """Write at once. A reader that has left, as ``head`` does, must not stop the work."""
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())  # or Python tries again as it exits
        if error.errno not in CLOSED_PIPE:
            name = "standard output" if stream is sys.stdout else "standard error"
            raise OSError(error.errno, error.strerror, name) from None


def _event_table(found: Findings) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    shown = ["start", "end"] * found.data.timed + ["rows", "severity", "kind"]
    for key in shown:
        table.add_column(key, justify="right" if key == "severity" else "left", no_wrap=True)
    table.add_column("likely causes", overflow="fold")
    for words in found.described():
        remarks = f" ({words['remarks']})" if words["remarks"] else ""
        table.add_row(*(words[key] for key in shown), words["causes"] + remarks)
    return table


def _write_csv(events: list[Event], file: TextIO) -> None:
    # The kind gets a column too, since a spreadsheet cannot sort by a key of the details.
    columns = [*(field.name for field in fields(Event)), "kind"]
    writer = csv.DictWriter(file, columns, lineterminator="\n")
    writer.writeheader()
    for event in events:
        causes = " | ".join(map(as_spreadsheet_text, event.causes))
        details = {"details": _as_json(event.details), "kind": event.details["kind"]}
        writer.writerow(asdict(event) | {"causes": causes} | details)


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
