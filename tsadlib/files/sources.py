"""From a file to a table of cells, indexed by the lines that an editor or a spreadsheet shows."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from datetime import date, time
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tsadlib.files.layout import SAMPLE, VALUE
from tsadlib.files.notes import Notes, count, listed

MAX_BYTES, MAX_CELLS, MAX_COLUMNS = 4 * 2**30, 500_000_000, 10_000
# A table of numbers has too few letters to tell more encodings than these apart.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252"]
SEPARATORS = "\t;|,"  # the comma is last, since it may be a decimal mark
TEXT = pd.StringDtype("pyarrow")


def check_size(n_bytes: int = 0, n_rows: int = 0, n_columns: int = 0) -> None:
    """Refuse a file that is past a limit, before the work of reading it."""
    if n_bytes > MAX_BYTES:
        raise ValueError(f"It holds more than {MAX_BYTES >> 30} GiB. Split it by time.")
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"It has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Each row must be "
            "one moment: is the table transposed?"
        )
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(f"It has more than {MAX_CELLS:,} cells. Split it by time.")


def decode(data: bytes, encoding: str | None, notes: Notes) -> str:
    """Turn bytes into text with plain line ends."""
    unpadded = data.rstrip(b"\0")  # a logger may fill its last block with zeros
    if encoding is None and not (data.isascii() and b"\0" not in unpadded):
        import chardet  # slow to start

        found = chardet.detect(
            unpadded, include_encodings=ENCODINGS, max_bytes=MAX_BYTES, compat_names=False
        )
        if (encoding := found["encoding"]) is None:
            raise ValueError("It is not text in a usual encoding. If it is text, pass --encoding.")
        if encoding.startswith("cp"):
            notes.append(f"Read as {encoding}; if names look wrong, pass --encoding.")
    try:
        text = data.decode(encoding or "ascii")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"It is not {encoding} ({error}). Name the right --encoding.") from None
    return text.lstrip("\ufeff").rstrip("\0").replace("\r\n", "\n").replace("\r", "\n")


def find_separator(sample: list[str], decimal: str | None) -> str:
    """Return the separator that splits most lines; a tab if there is only one column.

    >>> find_separator(["Pump 3, hall B", "flow;heat", "1,5;20,1", "1,6;20,3"], None)
    ';'
    """
    body = sample[len(sample) // 2 :]
    could_be_decimals = all(re.fullmatch(r"\s*[-+]?\d+(,\d+)?\s*", line) for line in body)
    named_once = not re.search(r"[^\W\d].*,|,.*[^\W\d]", "\n".join(sample))
    if could_be_decimals and (decimal == "," or (named_once and not VALUE.fullmatch(sample[0]))):
        return "\t"
    for separator in SEPARATORS:
        rows = csv.reader(body, delimiter=separator)
        if any(separator in line for line in body) and np.median(list(map(len, rows))) > 1:
            return separator
    words = [line.split() for line in body]
    spaced = [len(line) > 1 and VALUE.fullmatch(line[-1]) is not None for line in words]
    return " " if np.mean(spaced) > 0.5 else "\t"


def read_text(text: str, separator: str | None, decimal: str | None) -> tuple[pd.DataFrame, str]:
    """Split text into cells, and return them with the separator. An absent cell is NA."""
    if not re.search(r"\S", text):
        raise ValueError("It is empty.")
    sample = [line for line in islice(io.StringIO(text[: 2**22]), SAMPLE) if line.strip()] or [""]
    separator = separator or find_separator([line.strip("\n") for line in sample], decimal)
    if separator == " ":
        text = re.sub(" +", "\t", re.sub(r"(?m)^ +| +$", "", text))
        return read_text(text, "\t", decimal)
    if f'{separator} "' in text:
        text = text.replace(f'{separator} "', f'{separator}"')  # or the quote would be text
    widths = Counter(map(len, csv.reader(sample[len(sample) // 2 :], delimiter=separator)))
    width = max(widths.most_common(1)[0][0], 1)
    n_lines = text.count("\n") + (not text.endswith("\n"))
    check_size(n_rows=n_lines, n_columns=width)

    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = next(csv.reader([row.text], delimiter=separator), [])
        return "skip"

    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        io.BytesIO(text.encode()),
        # Lines are numbered only on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    grid = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(width), axis=1)
    grid.index = pd.RangeIndex(1, len(grid) + len(ragged) + 1).difference(list(ragged))
    if ragged:
        check_size(n_rows=len(grid) + len(ragged), n_columns=max(map(len, ragged.values())))
        others = _as_grid(ragged.values(), list(ragged))
        grid = pd.concat([grid, others]).sort_index()
    if len(grid) < n_lines:  # a quoted cell has several lines
        _check_quotes(grid, separator, width)
    return grid, separator


def _as_grid(rows: Iterable[list[str]], lines: Any) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(zip_longest(*rows))), pd.Index(lines), dtype=TEXT)


def _check_quotes(grid: pd.DataFrame, separator: str, width: int) -> None:
    """Refuse a quotation mark that is never closed, since it swallows the rows after it."""
    row = rf"\n[^\n]*\d[^\n]*{re.escape(separator)}" if width > 1 else r"\n[-\d]"
    for _, cells in grid.items():
        if (swallowed := cells.str.contains(row, na=False)).any():
            raise ValueError(f'Line {swallowed.idxmax()} opens a quote (") and does not close it.')


def read_workbook(path: Path, sheet: str | None, notes: Notes) -> pd.DataFrame:
    """Return the cells of the one sheet that holds a table, as text."""
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
    # openpyxl warns about styles and extensions, which hold no data.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = {page.title: page for page in book.worksheets}
        for page in sheets.values():
            page.reset_dimensions()  # some programs record a wrong size, which would cut rows off
        if sheet is None:
            sheet = _sheet_with_data(sheets, notes)
        if sheet not in sheets:
            raise ValueError(f"It has no sheet {sheet!r}. Its sheets are {listed(sheets)}.")
        rows = [list(map(_cell_text, row)) for row in sheets[sheet].values]
    check_size(n_rows=len(rows), n_columns=max(map(len, rows), default=0))
    return _as_grid(rows, range(1, len(rows) + 1)).fillna("")


def _sheet_with_data(sheets: dict[str, Any], notes: Notes) -> str:
    sizes = {
        name: sum(
            any(VALUE.fullmatch(_cell_text(cell)) for cell in row)
            for row in islice(page.values, SAMPLE)
        )
        for name, page in sheets.items()
    }
    tables = [name for name, size in sizes.items() if size >= max(sizes.values()) / 5]
    if len(tables) > 1:
        raise ValueError(f"The sheets {listed(tables)} could each be the data. Pass --sheet.")
    if len(sheets) > 1:
        notes.append(f"Read the sheet {tables[0]!r} of {count(len(sheets), 'sheet')}; see --sheet.")
    return tables[0]


def _cell_text(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and "e" not in repr(value):
        return f"{value!r}e0"  # an exponent shows that the point is not a thousands mark
    return "" if value is None else str(value)


def read_parquet(path: Path) -> pd.DataFrame:
    """Return a Parquet file's table."""
    from pyarrow import parquet

    shape = parquet.read_metadata(path)
    check_size(n_rows=shape.num_rows, n_columns=shape.num_columns)
    return read_frame(parquet.read_table(path).to_pandas())


def read_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a DataFrame's table, with any index as its first columns."""
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    return _typed(frame.infer_objects())


def read_array(path: Path) -> pd.DataFrame:
    """Return a NumPy file's table. Nothing is unpickled."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError):
        raise ValueError("It is not a whole .npy array of numbers.") from None
    if array.ndim not in (1, 2):
        raise ValueError(f"Its shape is {array.shape}, and must be (time,) or (time, channels).")
    check_size(n_rows=len(array), n_columns=array[:1].size)
    return _typed(pd.DataFrame(array.astype(array.dtype.newbyteorder("="))))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep numbers and dates as they are, and make text of the rest."""
    columns = [
        cells if cells.dtype.kind in "biufM" else cells.astype(TEXT).fillna("").str.strip()
        for _, cells in frame.items()
    ]
    table = pd.concat(columns, axis=1) if columns else frame
    return table.set_axis(frame.index + 1)
