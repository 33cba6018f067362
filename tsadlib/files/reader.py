"""The one reader, which takes a file through each step."""

import csv
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tsadlib.files import layout, repairs, roles, sources
from tsadlib.files import tags as long
from tsadlib.files.columns import Columns, Mismatch
from tsadlib.files.habits import Habits
from tsadlib.files.notes import Notes, count
from tsadlib.files.numbers import NumberReader, is_text
from tsadlib.files.recording import Recording
from tsadlib.files.times import ORDERS, as_index
from tsadlib.inputs import usual_step
from tsadlib.settings import check_choice, check_number

Names = str | int | Sequence[str | int]
TYPED = (".parquet", ".pq", ".npy")  # these hold a table, and nothing around it
UNREAD = (".xls", ".xlsb", ".ods", ".json", ".npz", ".pkl", ".h5", ".mat", ".gz", ".zip", ".tsad")


def read(
    path: str | PathLike[str] | pd.DataFrame,
    *,
    like: Any = None,
    time: str | int | None = None,
    labels: str | int | None = None,
    normal_label: object = None,
    tags: Names = (),
    every: str | pd.Timedelta | None = None,
    commands: Names = (),
    ignore: Names = (),
    keep: Names = (),
    missing: str | Sequence[str] = (),
    dates: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    optional: Sequence[str] = (),
) -> Recording:
    """Read a CSV, TSV, Parquet, xlsx or npy file as people save them.

    Rows are sorted by time, exact copies of a row are skipped, gaps are left as they are, and a
    missing cell repeats the last reading. A long table is pivoted, a column's units become one, and
    a few recurring words become operating modes. Times, row numbers and labels are not sensors.
    ``notes`` on the result counts each of these. Where a file can be read in two ways, the
    ValueError names the option that settles it: ``--dates`` there is ``dates=`` here.

    Parameters
    ----------
    path : path or DataFrame
        Up to 4 GiB, 10,000 columns and 500 million cells.
    like : Recording, Monitor or fitted detector, optional
        Take the sensors and commands that it has, matched by name, in its units and interval.
    time, labels : column name, optional
        In a file without names, a column is its number, counted from 0.
    normal_label : optional
        The label of a normal row, if it is not 0 or a word such as "normal".
    tags : column names
        The columns that name the series in a long table, if they are not found unaided.
    every : str, optional
        Make a row at this interval, such as ``"15min"``, from the last readings by then.
    commands, ignore, keep : column names
        Command inputs; columns to leave out; and sensors that would be taken for something else.
    missing : str or list of str
        Further marks of a missing cell, such as ``"-9999"``.
    dates : {"day-first", "month-first", "year-first"} or a ``strptime`` format, optional
        How dates are written, where no row settles it.
    decimal : {".", ","}, optional
        The decimal mark; the other is then a thousands mark.
    separator, encoding, sheet : str, optional
        The character between cells, or ``"tab"``; the text's encoding; and a workbook's sheet.
    header : int, optional
        The line that holds the names, counted from 1; 0 if there is none.
    optional : list of str
        The options, such as ``["labels"]``, that may name columns which this file lacks.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "pump.csv")
    ...     _ = path.write_text("Zeit;Druck\\n31.01.2027 08:00;1,5\\n31.01.2027 08:01;\\n")
    ...     pump = read(path)
    >>> pump.sensors["Druck"].tolist(), pump.interval
    ([1.5, 1.5], 60.0)
    >>> pump.notes
    ["Filled 1 missing cell (1 in 'Druck') with the last reading before."]
    """
    separator = "\t" if separator in ("tab", r"\t") else separator
    _check_options(dates, decimal, separator, header)
    habits, notes = Habits.of(like), list[str]()
    habits.dates, habits.every = dates or habits.dates, _seconds(every) or habits.every
    habits.missing = list(dict.fromkeys(habits.missing + list(map(str, _as_list(missing)))))
    if not isinstance(path, pd.DataFrame) and not Path(path).exists():
        raise FileNotFoundError(f"There is no file at {path}.")
    name = "the table" if isinstance(path, pd.DataFrame) else Path(path).name
    try:
        if isinstance(path, pd.DataFrame):
            table = sources.read_frame(path)
        else:
            table, separator = _load(Path(path), separator, decimal, encoding, sheet, notes)
            known, typed = {*habits.time, *habits.tags} - {""}, Path(path).suffix.lower() in TYPED
            table = table if typed else layout.find_table(table, header, known, notes)
        if table.empty:
            raise ValueError("It has no rows of numbers.")
        table = _without_marks(roles.name_columns(table, notes), habits.missing)
        normal = None if normal_label is None else str(normal_label)
        columns = Columns(NumberReader(table, decimal, separator, habits), like, normal, notes)
        given = {"labels": labels, "commands": commands, "ignore": ignore, "keep": keep}
        options = {option: _as_list(names) for option, names in given.items()}
        columns.assign({"time": _as_list(time), "tags": _as_list(tags)} | options)
        columns.require(["time", "tags"])
        return _record(name, columns, [option for option in options if option not in optional])
    except (ValueError, csv.Error) as error:
        kind = Mismatch if isinstance(error, Mismatch) else ValueError
        raise kind(f"{name}: {error}") from None


def _seconds(every: Any) -> float | None:
    if every is None:
        return None
    with suppress(ValueError):
        if re.search(r"\d.*[a-zA-Z:]", text := str(every)):  # a bare number would be nanoseconds
            seconds = pd.Timedelta(re.sub(r"(?<=\d)d\b", "D", text)).total_seconds()
            if seconds >= 0.001:
                return seconds
    raise ValueError(f"every must be an interval such as 30s, 15min, 1h or 1D, not {every!r}.")


def _check_options(dates: Any, decimal: Any, separator: Any, header: Any) -> None:
    if dates is not None and "%" not in dates:
        check_choice("dates", dates, *ORDERS)
    if decimal is not None:
        check_choice("decimal", decimal, ".", ",")
    if separator is not None and not (len(separator) == 1 and separator.isascii()):
        raise ValueError(f"separator must be one ASCII character or 'tab', not {separator!r}.")
    if header is not None:
        check_number("header", header, 0, whole=True)


def _load(
    path: Path,
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
    notes: Notes,
) -> tuple[pd.DataFrame, str | None]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in UNREAD:
        kind = "a folder" if path.is_dir() else f"a {suffix} file"
        raise ValueError(f"It is {kind}. Give a CSV, TSV, Parquet, xlsx or npy file.")
    sources.check_size(path.stat().st_size)
    try:
        if suffix in (".parquet", ".pq"):
            return sources.read_parquet(path), None
        if suffix == ".npy":
            return sources.read_array(path), None
        if suffix in (".xlsx", ".xlsm"):
            return sources.read_workbook(path, sheet, notes), None
    except (zipfile.BadZipFile, SyntaxError, KeyError, pa.ArrowException) as error:
        raise ValueError(f"It is damaged, or is not a {suffix} file ({error}).") from None
    text = sources.decode(path.read_bytes(), encoding, notes)
    return sources.read_text(text, separator, decimal)


def _as_list(names: Any) -> list[Any]:
    return [] if names is None else [names] if np.ndim(names) == 0 else list(names)


def _without_marks(table: pd.DataFrame, marks: list[str]) -> pd.DataFrame:
    """Empty the cells that hold a mark of a missing reading; -9999 also matches -9999.0."""
    codes = pd.to_numeric(pd.Series(marks), errors="coerce").dropna()
    for name, cells in table.items() if marks else []:
        values = cells.str.replace(",", ".") if is_text(cells) else cells
        marked = cells.isin(marks) | pd.to_numeric(values, errors="coerce").isin(codes)
        table[name] = cells.mask(marked, "") if is_text(cells) else cells.mask(marked)
    return table


def _record(name: str, columns: Columns, required: list[str]) -> Recording:
    """Put the chosen columns in order of time, and fill their missing cells."""
    habits, notes, times = columns.habits, columns.notes, columns.times()
    tags = columns.chosen["tags"] if times is None else long.find_tags(columns, times)
    lost = None
    if tags or habits.every:
        if times is None:
            raise ValueError("--tags and --every need a column of times. Name it with --time.")
        columns, times = _widened(columns, times, tags)
        lost = columns.table.select_dtypes(float).eq(np.inf)
    columns.require(required)
    commands, readings, labels = columns.commands(), columns.sensors(), columns.labels()
    n_sensors, habits.modes = readings.shape[1], columns.modes
    readings = pd.concat([readings, commands], axis=1) if commands.size else readings
    if lost is not None:
        readings = readings.mask(lost.reindex(columns=readings.columns, fill_value=False), np.inf)
    rows, interval = np.arange(len(readings)), None
    index = pd.Index(rows)
    if times is not None:
        moments = repairs.put_in_order(times, [readings, columns.text()], notes)
        repairs.note_gaps(moments, notes if lost is None else [])
        interval = habits.every or usual_step(moments) if times.dtype.kind in "mM" else None
        rows, index = readings.index.get_indexer(moments.index), as_index(times.loc[moments.index])
    raw = readings.iloc[rows].set_axis(index)
    full = None if lost is None or columns.resumes else long.from_full_row(raw)
    if full is not None and (early := len(raw) - len(full)):
        notes.append(f"Skipped the first {count(early, 'row')}, before every sensor had reported.")
        raw, rows = full, rows[early:]
    return Recording.of(
        raw,
        n_sensors,
        habits,
        timed=times is not None,
        goes_on=columns.resumes,
        name=name,
        labels=None if labels is None else labels.to_numpy()[rows],
        rows=rows if lost is None else np.arange(len(rows)),
        interval=interval,
        notes=notes,
        absent=sum(columns.absent.values(), []),
    )


def _widened(columns: Columns, times: pd.Series, tags: list[Any]) -> tuple[Columns, pd.Series]:
    """Start again from the pivoted table. A name that was no column may be a tag."""
    table = long.pivot(columns, times, tags)
    numbers = NumberReader(table.reset_index(drop=True), None, None, columns.habits)
    wide = Columns(numbers, columns.like, None, columns.notes)
    kept = ("labels", "commands", "keep")
    options = {option: columns.chosen[option] + columns.absent[option] for option in kept}
    wide.assign(options | {"ignore": columns.absent["ignore"]})
    return wide, pd.Series(table.index, name=times.name)
