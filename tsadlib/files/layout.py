"""Which lines of a grid of text are the names, which are data, and which are neither."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from tsadlib.events import runs
from tsadlib.files.habits import ENOUGH
from tsadlib.files.notes import Notes, count, lines, listed
from tsadlib.files.numbers import ABSENT, SWITCHES
from tsadlib.files.times import DATE_OR_CLOCK, is_time_name

SAMPLE = 1000  # lines in which the table must begin
# Looser than the parsers, which have the last word: a number with any unit, or a time.
VALUE = re.compile(
    rf"[-+−($€£¥]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?\)?\s?[^\d\s]{{0,5}}|(?:{DATE_OR_CLOCK}).*"
    rf"|{'|'.join(SWITCHES)}",
    re.IGNORECASE,
)
UNIT = re.compile(r"[(\[].*[)\]]|.*[°℃%/].*|[kmMµ]?(s|m|g|A|V|W|Wh|Pa|Hz|N|bar)|rpm|deg.*|units?|-")
SUMMARY = re.compile(r"(grand )?totals?|sum(me)?|average|mean|min|max|合計|平均|最大|最小", re.I)


def find_table(
    grid: pd.DataFrame, header: int | None, known: set[Any], notes: Notes
) -> pd.DataFrame:
    """Return the data rows under their names; without a header, columns are numbered from 0.

    ``header`` is the line of the names, or 0 if there are none. A file that is too short to show
    where its rows begin has them on the line that holds all the ``known`` ones.
    """
    for number in grid:  # in place, since the text is most of the memory
        grid[number] = grid[number].str.strip()
    filled = grid.ne("").fillna(False).any(axis=1).astype(bool)
    if not filled.any():
        raise ValueError("It is empty.")
    blank, grid = grid.index[~filled], grid[filled]
    if header and header not in grid.index:
        raise ValueError(f"--header {header} names a line that is empty or past the end.")
    if header is None and known and len(grid) < ENOUGH:
        lines_of = zip(grid.index.tolist(), grid.fillna("").to_numpy(), strict=True)
        header = next((line for line, cells in lines_of if known <= set(cells)), None)
    top = grid.loc[(header or 0) + 1 :].head(SAMPLE).fillna("")
    if top.empty:
        raise ValueError("It has no rows below its header.")
    usual = top.iloc[len(top) // 2 :]
    used = [n for n, cells in usual.items() if cells.ne("").mean() >= 0.5]
    typed = [n for n, cells in usual.items() if _mostly_values(cells)]
    if not typed:
        raise ValueError(
            "It has no rows of numbers. If it has a separator other than a comma, semicolon, tab, "
            "bar or space, pass --separator."
        )

    start = _first_data_line(top[typed])
    if header is None:
        header = _header_line(top.loc[: start - 1], used, blank)
        header = header or _numbered_header(top.loc[start:], notes)
    body = grid.loc[header + 1 :] if header else grid.loc[start:]
    written = grid[grid.index == header].iloc[0] if header else None
    names = None if written is None else written.fillna("")
    body = _without_margins(body, typed, names)
    if body.empty:
        raise ValueError("It has no rows of numbers below its header.")
    if len(left_out := grid.index.difference(body.index).difference([header])):
        found = f"The names are on line {header}" if header else "No line holds names"
        notes.append(
            f"Skipped {count(len(left_out), 'line')} of titles, units or totals "
            f"({lines(left_out)}). {found}; see --header."
        )
    elif not header:
        notes.append("No line holds names, so columns are numbered from 0; see --header.")
    if len(inside := blank[(blank > (header or body.index[0])) & (blank < body.index[-1])]):
        notes.append(f"Skipped {count(len(inside), 'blank row')} ({lines(inside)}).")
    body = _rectangle(body, written, notes)
    return body if names is None else body.set_axis(names[body.columns].tolist(), axis=1)


def is_word(cell: str) -> bool:
    """Say whether a cell is neither a value nor a mark of none."""
    return not (ABSENT.fullmatch(cell) or VALUE.fullmatch(normalize("NFKC", cell)))


def _has_decimals(cell: str) -> bool:
    return re.search(r"(^|\s)[-+]?\d+[.,]\d+$", cell) is not None


def _mostly_values(cells: pd.Series) -> bool:
    present = [cell for cell in cells.tolist()[-50:] if not ABSENT.fullmatch(cell)]
    return bool(present) and sum(map(is_word, present)) <= len(present) / 2


def _is_prose(row: list[str]) -> bool:
    """Say whether a row has words where the data has values. The first such column counts most."""
    if re.match(DATE_OR_CLOCK, row[0], re.IGNORECASE):
        return False
    if sum(map(_has_decimals, row)) > len(row) / 2 and not is_time_name(row[0]):
        return False
    words = sum(map(is_word, row))
    return is_word(row[0]) or words > sum(cell != "" for cell in row) / 2


def _first_data_line(top: pd.DataFrame) -> int:
    """Return where the first run of five data rows starts, or the longest run if none has five."""
    is_data: list[bool] = []
    for row in top.to_numpy().tolist():
        is_data.append(any(row) and not _is_prose(row))
        if is_data[-5:] == [True] * 5:
            break
    stretches = runs(is_data)
    if not len(stretches):
        raise ValueError("It has no rows of numbers.")
    return int(top.index[stretches[np.diff(stretches).argmax(), 0]])


def _header_line(above: pd.DataFrame, used: list[Any], blank: pd.Index) -> int:
    """Choose the names among titles, export details, group names and units; 0 if none will do."""

    def merit(line: int) -> tuple[Any, ...]:
        cells = [cell for cell in above[used].loc[[line]].to_numpy()[0] if cell]
        units = sum(UNIT.fullmatch(cell) is not None for cell in cells)
        return (
            len(cells) >= len(used) - 1 and len(cells) > len(used) / 2,
            int(np.sum(blank < line)) * (len(cells) == len(used)),  # a blank line ends a preamble
            sum(map(is_word, cells)),
            any(map(is_time_name, cells)),
            len(set(cells)) - units / 2,
            line,
        )

    candidates = [line for line in above.index if any(map(is_word, above.loc[line].tolist()))]
    if not candidates:
        return 0
    line = max(candidates, key=merit)
    names = above.loc[line]
    given = [name for name in names if name]
    if not merit(line)[0] and len(given) > 1 and line == above.index[-1]:
        raise ValueError(
            f"Line {line} has {len(given)} names ({listed(given, 3)}), "
            f"but the rows have {len(used)} cells. If numbers hold commas, save the file with "
            "semicolons. Otherwise pass --header with the line of the names, or 0 for none."
        )
    return int(line) if merit(line)[0] or (len(used) == 2 and names[used[0]] == "") else 0


def _numbered_header(top: pd.DataFrame, notes: Notes) -> int:
    """Recognise the names 0, 1, 2 that pandas writes for an array."""
    first, *others = top.head(6).to_numpy().tolist()
    numbers = first[first[0] == "" :]
    counts = numbers == [str(number) for number in range(len(numbers))]
    whole = all(cell.isdigit() for row in others for cell in row)
    if not (counts and (len(first) > 2 or first[0] == "" or not whole)):
        return 0
    notes.append(f"Took the numbers on line {top.index[0]} for names; see --header.")
    return int(top.index[0])


def _without_margins(body: pd.DataFrame, typed: list[Any], names: pd.Series | None) -> pd.DataFrame:
    """Drop units above the data, totals below it, comments, and the header where it recurs."""

    def cells(row: int) -> list[str]:
        return body.iloc[row].fillna("").tolist()

    def is_text(row: int) -> bool:
        values = [cell for cell in map(cells(row).__getitem__, typed) if not ABSENT.fullmatch(cell)]
        has_text = any(is_word(cell) or cell == "-" for cell in cells(row))
        return has_text and all(map(is_word, values))

    def is_footer(row: int) -> bool:
        labels = [cell.rstrip(":") for cell in cells(row)]
        timed = re.match(DATE_OR_CLOCK, labels[typed[0]], re.IGNORECASE)
        return not timed and (is_text(row) or any(map(SUMMARY.fullmatch, labels[:2])))

    first, stop = 0, len(body)
    while first < stop and is_text(first):
        first += 1
    last = stop
    while stop > max(first, last - 10) and is_footer(stop - 1):
        stop -= 1
    body = body.iloc[first:stop]
    skip = body[0].str.match(r"#([ #]|(group|datatype|default)$)", na=False)
    if names is not None and (named := [n for n in typed if is_word(names[n])]):
        skip |= body[named[0]].eq(names[named[0]]).fillna(False)
    return body[~skip] if skip.any() else body


def _rectangle(body: pd.DataFrame, names: pd.Series | None, notes: Notes) -> pd.DataFrame:
    """Check that rows are as wide as the table, and drop columns with neither name nor values."""
    widths = body.notna().sum(axis=1)
    usual = int(widths.mode().iloc[-1])
    width = usual if names is None else int(names.notna().sum())
    beyond = body.iloc[:, width:].ne("").fillna(False).any(axis=1)
    if beyond.any():
        line = beyond.index[beyond][0]
        raise ValueError(
            f"Line {line} has {widths[line]} cells, but the table has {count(width, 'column')}. "
            "If a number or a name holds the separator, put it in quotes; or pass --header."
        )
    if widths.iloc[-1] < widths.iloc[:-1].min():
        notes.append(f"Skipped the last row (line {body.index[-1]}), which is cut short.")
        body, widths = body.iloc[:-1], widths.iloc[:-1]
    if len(short := widths.index[widths < min(width, usual)]):
        notes.append(
            f"Padded {count(len(short), 'short row')} ({lines(short)}) with missing cells."
        )
    body = body.iloc[:, :width].fillna("")
    named = body.columns[:0] if names is None else names.index[names.fillna("") != ""]
    return body[[n for n in body if n in named or body[n].ne("").any()]]
