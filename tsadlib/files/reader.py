"""The one reader, which takes a file through each step."""

import csv
import zipfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
import pyarrow as pa

from tsadlib.files import layout, repairs, roles, sources
from tsadlib.files.columns import Columns
from tsadlib.files.notes import Notes, listed
from tsadlib.files.numbers import NumberReader, is_text
from tsadlib.files.recording import Recording
from tsadlib.files.times import ORDERS, as_index
from tsadlib.settings import check_choice, check_number

Names = str | int | Sequence[str | int]
UNREAD = (".xls", ".xlsb", ".ods", ".json", ".npz", ".pkl", ".h5", ".mat", ".gz", ".zip", ".tsad")


def read(
    path: str | PathLike[str],
    *,
    like: Any = None,
    time: str | int | None = None,
    labels: str | int | None = None,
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
    missing cell repeats the last reading. Times, row numbers, labels and text are not sensors.
    ``notes`` on the result counts each of these. Where a file can be read in two ways, the
    ValueError names the option that settles it: ``--dates`` there is ``dates=`` here.

    Parameters
    ----------
    path : path
        Up to 4 GiB, 10,000 columns and 500 million cells.
    like : Recording or fitted detector, optional
        Take the sensors and commands that it has, matched by name.
    time, labels : column name, optional
        In a file without names, a column is its number, counted from 0.
    commands, ignore, keep : column names
        Command inputs; columns to leave out; and sensors that would be taken for something else.
    missing : str or list of str
        Further marks of a missing cell, such as ``"-9999"``.
    dates : {"day-first", "month-first", "year-first"} or a ``strptime`` format, optional
    decimal : {".", ","}, optional
    separator, encoding, sheet : str, optional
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
    path, notes = Path(path), list[str]()
    separator = "\t" if separator in ("tab", r"\t") else separator
    _check_options(dates, decimal, separator, header)
    if not path.exists():
        raise FileNotFoundError(f"There is no file at {path}.")
    try:
        table, separator = _load(path, separator, decimal, encoding, header, sheet, notes)
        table = _without_marks(roles.name_columns(table, notes), _as_list(missing))
        options = {
            "time": time,
            "labels": labels,
            "commands": commands,
            "ignore": ignore,
            "keep": keep,
        }
        columns = Columns(table, NumberReader(table, decimal, separator), like, notes)
        columns.assign({option: _as_list(names) for option, names in options.items()}, optional)
        return _record(path.name, columns, dates, notes)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from None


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
    header: int | None,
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
            return layout.find_table(sources.read_workbook(path, sheet, notes), header, notes), None
    except (zipfile.BadZipFile, ParseError, KeyError, pa.ArrowException) as error:
        raise ValueError(f"It is damaged, or is not a {suffix} file ({error}).") from None
    text = sources.decode(path.read_bytes(), encoding, notes)
    grid, separator = sources.read_text(text, separator, decimal)
    return layout.find_table(grid, header, notes), separator


def _as_list(names: Any) -> list[Any]:
    return [] if names is None else [names] if np.ndim(names) == 0 else list(names)


def _without_marks(table: pd.DataFrame, marks: list[Any]) -> pd.DataFrame:
    """Empty the cells that hold a mark of a missing reading; -9999 also matches -9999.0."""
    marks = list(map(str, marks))
    codes = pd.to_numeric(pd.Series(marks), errors="coerce").dropna()
    for name, cells in table.items() if marks else []:
        values = cells.str.replace(",", ".") if is_text(cells) else cells
        marked = cells.isin(marks) | pd.to_numeric(values, errors="coerce").isin(codes)
        table[name] = cells.mask(marked, "") if is_text(cells) else cells.mask(marked)
    return table


def _record(name: str, columns: Columns, dates: str | None, notes: Notes) -> Recording:
    """Put the chosen columns in order of time, and fill their missing cells."""
    if columns.table.empty:
        raise ValueError("It has no rows of numbers.")
    times, dates = columns.times(dates)
    commands, sensors, labels = columns.commands(), columns.sensors(), columns.labels()
    readings = pd.concat([sensors, commands], axis=1)
    rows, interval, gaps = np.arange(len(readings)), None, np.empty(0, np.intp)
    index = pd.Index(rows)
    if times is not None:
        moments = repairs.put_in_order(times, readings.join(columns.text()), notes)
        step, gaps = repairs.find_gaps(moments, notes)
        interval = step if times.dtype.kind in "mM" else None
        rows, index = readings.index.get_indexer(moments.index), as_index(times.loc[moments.index])
    readings = readings.iloc[rows].set_axis(index)
    if len(empty := readings.columns[readings.count() == 0]):
        raise ValueError(f"It has no readings in {listed(empty)}, which the model needs.")
    whole = repairs.fill_missing(readings, notes)
    return Recording(
        name=name,
        sensors=whole[sensors.columns],
        commands=whole[commands.columns] if commands.shape[1] else None,
        labels=None if labels is None else labels.to_numpy()[rows],
        rows=rows,
        filled=readings[sensors.columns].isna().to_numpy(),
        after_gap=np.isin(np.arange(len(rows)), gaps),
        timed=times is not None,
        interval=interval,
        dates=dates,
        notes=notes,
        absent=columns.absent,
    )
