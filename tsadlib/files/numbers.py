"""Text to numbers, with either decimal mark."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsadlib.files.habits import Habits
from tsadlib.files.notes import Notes, count
from tsadlib.files.units import FEW, UNIT, without_units

# What loggers, databases and spreadsheets write in place of a value.
ABSENT = re.compile(
    r"|[-+]?(nan|inf|infinity)|n/?a|null|none|nat|unavailable|unknown|[-?.*]+|#[A-Z/0]+[!?]?", re.I
)
SWITCHES = {"true": "1", "false": "0", "on": "1", "off": "0", "yes": "1", "no": "0"}
OTHER_MARK = {".": ",", ",": "."}
# A number with this decimal mark, and any thousands marks.
NUMBER = r"[-+]?(([1-9]\d{0,2}([%s ']\d{3})+|\d+)([%s]\d*)?|[%s]\d+)([eE][-+]?\d+)?"
WRITTEN = {mark: NUMBER % (other, mark, mark) for mark, other in OTHER_MARK.items()}
# A thousands mark or a decimal mark: nothing in the cell says which.
EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
EXPONENT = r"[-+]?\d+\.\d*[eE][-+]?\d+"  # here a point can only be a decimal mark
NEGATIVE = r"^\(([\d.,]+)\)$|^([\d.,]+)-$"  # as accounting formats write it
GLANCE = 300  # cells
DECORATED = r"\W{0,3}\d+([.,]\d+)?(\W\D*)?"  # such as "<0.5" and "12 (est.)"


def is_text(cells: pd.Series) -> bool:
    """Say whether a column is still text."""
    return isinstance(cells.dtype, pd.StringDtype)


def is_absent(cells: pd.Series) -> pd.Series:
    """Say of each cell of text whether it is empty, or stands for no value."""
    return cells.str.fullmatch(f"(?i:{ABSENT.pattern})")


def tidy(cells: pd.Series) -> pd.Series:
    """Make full-width characters, no-break spaces and typographic minus signs plain."""
    if cells.str.contains(r"[^\x00-\x7f]").any():
        return cells.str.normalize("NFKC").str.replace("−", "-")
    return cells


def glance(cells: pd.Series) -> Iterator[str]:
    """Yield some tidied cells from all over a column, but none that stands for no value."""
    for cell in cells.array[:: len(cells) // GLANCE + 1].tolist():
        if cell is not pd.NA and not ABSENT.fullmatch(text := str(cell)):
            yield normalize("NFKC", text).replace("−", "-")


def share(cells: pd.Series, pattern: str) -> float:
    """Return about what share of a column's values start with the pattern; NaN if it has none."""
    found = [re.match(pattern, cell, re.IGNORECASE) is not None for cell in glance(cells)]
    return sum(found) / len(found) if found else np.nan


def decimal_mark(cells: pd.Series) -> str | None:
    """Return the decimal mark that most cells can only have, if any can only have one.

    >>> decimal_mark(pd.Series(["1.234", "12,5"])), decimal_mark(pd.Series(["1.234", "7"]))
    (',', None)
    """
    votes = 0
    for number in (re.sub(UNIT, "", cell) for cell in glance(cells)):
        if not re.fullmatch(EXPONENT, number):
            point, comma = (re.fullmatch(WRITTEN[mark], number) is not None for mark in ".,")
            votes += point - comma
    return None if votes == 0 else "." if votes > 0 else ","


class NumberReader:
    """Reads a table's columns as numbers; a column that leaves its mark open follows the others."""

    def __init__(
        self, table: pd.DataFrame, decimal: str | None, separator: str | None, habits: Habits
    ) -> None:
        self.table, self.decimal, self.habits = table, decimal, habits
        self.customary = {";": ",", ",": "."}.get(separator or ",")

    def __call__(self, name: object, notes: Notes) -> pd.Series | None:
        """Return a column as floats, NaN where it has no reading; or None if it is mostly text."""
        return self.parse(self.table[name], notes)

    def parse(self, cells: pd.Series, notes: Notes) -> pd.Series | None:
        """Read any of the table's cells. Those of a known sensor are numbers, even if none is."""
        if not is_text(cells):
            dated = cells.dtype.kind == "M"
            return None if dated else _finite(cells.to_numpy(float, na_value=np.nan), cells)
        mark = self.decimal or decimal_mark(cells)
        self.habits.decimal = self.habits.decimal or mark
        with suppress(ValueError):  # most columns are clean, and need none of the work below
            plain = pa.array(cells.array)
            pointed = pc.any(pc.match_substring(plain, ".")).as_py()
            values = _floats(pc.replace_substring(plain, ",", ".") if mark == "," else plain)
            if not pointed or (mark or self._mark(cells)) == ".":
                return _finite(values, cells)
        text = tidy(cells).str.replace(NEGATIVE, r"-\1\2", regex=True)
        text, factors = without_units(text, self.habits.units, notes)
        text = text.str.lower().replace(SWITCHES)
        values = _parse(cells, text, self._mark(text), notes, cells.name in self.habits.last)
        return None if values is None else pd.Series(values * factors, name=cells.name)

    @cached_property
    def _shown_mark(self) -> str | None:
        marks = {decimal_mark(cells) for _, cells in self.table.items() if is_text(cells)} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _mark(self, text: pd.Series) -> str:
        """Go by any cell that shows the mark, or else by custom, unless that could mislead."""
        if len(telling := text) > GLANCE:
            telling = text[text.str.contains("[.,]") & ~text.str.fullmatch(f"{EITHER}|{EXPONENT}")]
        trained = self.habits.decimal if self.habits.last else None
        if mark := self.decimal or decimal_mark(telling) or self._shown_mark or trained:
            return mark
        open_cells = text[text.str.fullmatch(EITHER)]
        marks = set(open_cells.str[-4].unique())
        if marks <= {self.customary}:
            return self.customary or "."
        if marks == {"."} and not text.str.fullmatch(r"[-+]?\d+").any():
            return "."
        raise ValueError(
            f"In column {text.name!r}, the mark in {open_cells.iloc[0]!r} (line "
            f"{open_cells.index[0]}) could separate decimals or thousands. Pass --decimal with the "
            "file's decimal mark, '.' or ','."
        )


def _parse(
    cells: pd.Series, text: pd.Series, mark: str, notes: Notes, known: bool
) -> pd.Series | None:
    """Read tidied text. A word is a missing reading, but a number that is garbled is an error."""
    exact = text.str.fullmatch(EXPONENT)
    is_number = exact | text.str.fullmatch(WRITTEN[mark])
    unread = cells[~is_number & ~is_absent(cells)]
    if len(unread) > is_number.sum() and not known:
        readings = cells[is_number | cells.str.fullmatch(DECORATED)].nunique()
        varied = readings > max(FEW, cells.nunique() / 2)
        if not (varied or unread.str.fullmatch(r"[-+]?\d*[.,]\d+").any()):
            return None
    if len(garbled := unread[unread.str.contains(r"\d")]):
        raise ValueError(
            f"Line {garbled.index[0]} has {garbled.iloc[0][:40]!r} in column {cells.name!r}, which "
            f"is not a number with the decimal mark {mark!r}. Correct it, or pass --decimal, "
            "--missing or --ignore."
        )
    if len(unread):
        notes.append(
            f"Took {count(len(unread), 'cell')} of text in {cells.name!r} as missing, such as "
            f"{unread.iloc[0][:40]!r} on line {unread.index[0]}."
        )
    plain = text.str.replace(f"[{OTHER_MARK[mark]} ']", "", regex=True).str.replace(",", ".")
    return _finite(_floats(pa.array(text.where(exact, plain).where(is_number))), cells)


def _floats(text: Any) -> Any:
    return pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()).to_numpy(False)


def _finite(values: Any, cells: pd.Series) -> pd.Series:
    return pd.Series(np.where(np.isfinite(values), values, np.nan), cells.index, name=cells.name)
