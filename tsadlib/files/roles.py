"""What each column is for, by its name and its values."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from tsadlib.files.clock import CALENDAR, evenly_spaced, runs_on
from tsadlib.files.habits import ENOUGH
from tsadlib.files.notes import Notes, count, listed
from tsadlib.files.numbers import NumberReader, is_absent, is_text
from tsadlib.files.times import epoch_unit, is_time_name, plain_name

COUNTER_NAME = re.compile(
    r"|(row|record|sample|scan|line|seq)? ?(id|idx|index|no|nr|num|number|count(er)?)?"
    r"|n|i|step|level 0|番号|連番|行"
)
# What runs on under such a name is a serial number or a clock; under any other, a meter.
SERIAL_NAME = re.compile(
    r"(.* )?((row|record|event|sample|msg|message)?id|idx|index|key|no|nr|num|number"
    r"|seq(uence)?|serial|row|record|sample|scan|frame"
    r"|(up)?time|(time)?stamp|ts|t|clock|ticks?|millis|micros|elapsed|epoch|created|updated|at)"
    r"( ?([mun]?s|sec(ond)?s?|min(ute)?s?|h|hours?))?|[mun]?s|sec(ond)?s?|.*(番号|連番|時刻)"
)
METER_NAME = re.compile(
    r"(.* )?([kmg]?wh|m3|total|energy|meter|odometer|volume)( .*)?|.*(積算|累計).*"
)
LABEL_NAME = re.compile(
    r"(is|has)? ?(label|anomal|attack|outlier|fault|failure|change ?point|ground ?truth)\w*( \w+)?"
    r"|.* (labels?|anomaly|attack|failure)|class|target|y|y true|gt|truth|abnormal"
    r"|.*(異常|ラベル|故障).*"
)
NORMAL = {"0", "normal", "false", "no", "off", "ok", "good", "benign", "healthy", "正常"}
FAULTY = {"anomaly", "anomalous", "abnormal", "attack", "fault", "異常"}
ANOMALOUS = FAULTY | {"1", "true", "yes", "on"}
MOST_MODES = 8


def name_columns(table: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Give each column a name of its own, on one line. A first column may stay unnamed."""
    names: dict[Any, None] = {}
    for position, written in enumerate(table.columns):
        name = written
        if not isinstance(written, int):
            name = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(written)).strip()
            if position == 0:
                name = re.sub(r"^Unnamed: 0$|^# ", "", name)
            elif not name:
                name = f"column {position}"
        if name in names:
            notes.append(f"Two columns are named {name!r}; one is now '{name} ({position})'.")
            name = f"{name} ({position})"
        names[name] = None
    return table.set_axis(pd.Index(list(names), dtype=object), axis=1)


def find_column(wanted: object, names: Sequence[Any]) -> Any:
    """Return the column of that name, or None. Case, width and spaces count only in a tie."""

    def loose(name: object) -> str:
        return "".join(normalize("NFKC", str(name)).casefold().split())

    if wanted in names:
        return wanted
    similar = [name for name in names if loose(name) == loose(wanted)]
    return similar[0] if len(similar) == 1 else None


def why_not_a_sensor(values: pd.Series) -> str | None:
    """Return the reason to keep a column of numbers from the model, if there is one.

    >>> why_not_a_sensor(pd.Series([0.0, 0.0, 1.0], name="is_anomaly"))
    'it looks like labels (see --labels and --keep)'
    """
    name, present = plain_name(values.name), values.dropna()
    if values.name == "":
        return "it is an unnamed index"
    if is_time_name(name) or name in CALENDAR:
        return "it is named like a time (see --time and --keep)"
    whole = bool(np.all(present % 1 == 0))
    if whole and LABEL_NAME.fullmatch(name) and present.nunique() <= (2 if name == "y" else 25):
        return "it looks like labels (see --labels and --keep)"
    head = present.head(10_000)
    distinct = head.nunique() >= 0.9 * len(head)
    by_ones = len(head) and np.median(np.abs(np.diff(head, prepend=0))) == 1
    if whole and distinct and by_ones and COUNTER_NAME.fullmatch(name):
        return "it counts the rows"
    if distinct and len(present) >= ENOUGH and _is_serial(name, present):
        return "it runs on like a row number or a clock (see --time and --keep)"
    return None


def _is_serial(name: str, values: pd.Series) -> bool:
    """Tell row numbers, ids and clocks from meters, which run on too, but at a changing pace."""
    if METER_NAME.fullmatch(name):
        return False
    if evenly_spaced(values):
        return True
    steps = np.abs(np.diff(values))
    steady = np.isclose(steps, np.median(steps), 0.1, 0).mean() >= 0.9
    like_unix_time = steady and epoch_unit(values) is not None
    return runs_on(values, 0.99) and bool(SERIAL_NAME.fullmatch(name) or like_unix_time)


def as_modes(cells: pd.Series) -> pd.Series:
    """Return the operating mode that each cell names, in lower case; NA where it names none."""
    words = cells.astype("string[pyarrow]").fillna("").str.lower().str.replace("=", " ")
    return words.mask(is_absent(words) & words.ne("none"))


def holds_modes(cells: pd.Series) -> bool:
    """Tell a few operating modes from remarks, from labels, and from names that never recur."""
    words = as_modes(cells).dropna()
    found, spells = set(words.unique()), words.ne(words.shift()).fillna(True).sum()
    # Beside "idle" and "running", "fault" is one more state. Beside "normal", it is a verdict.
    verdicts = found & (ANOMALOUS - {"on"}) and (len(found) == 2 or found & (NORMAL - {"off"}))
    labels = LABEL_NAME.fullmatch(plain_name(cells.name)) or verdicts
    recurs = spells > len(found) or len(found) == 2
    few = 1 < len(found) <= min(MOST_MODES, len(words) / 2)
    return bool(few and recurs and not labels and len(words) > len(cells) / 2)


def read_labels(
    cells: pd.Series, numbers: NumberReader, normal: str | None, notes: Notes
) -> pd.Series:
    """Return 1 for an anomalous row and 0 for a normal one, from numbers or words."""
    words = cells.str.lower().str.replace(" ", "") if is_text(cells) else pd.Series([""])
    words = words.mask(is_absent(words), "")
    if normal is not None:
        same = pd.to_numeric(cells, errors="coerce") == pd.to_numeric(normal, errors="coerce")
        same = same.fillna(False) | cells.astype(str).str.lower().eq(normal.lower())
        clear, flags = bool(same.any()), (~same).astype(float).where(as_modes(cells).notna())
    elif words.str.fullmatch(r"[-+\d.,e]*").all():
        values: Any = numbers(cells.name, notes)
        found = set() if values is None else set(values.dropna().unique())
        clear = values is not None and (0 in found or found <= {1}) and not np.any(values % 1 > 0)
        flags = np.sign(values.abs()) if clear else values
    else:
        found = set(words) - {""}
        clear = bool(found & NORMAL) or found <= ANOMALOUS
        flags = (~words.isin(NORMAL)).astype(float).where(words != "")
        if clear and (unknown := found - NORMAL - ANOMALOUS):
            notes.append(f"Took the labels {listed(sorted(unknown))} to mean an anomaly.")
    if not clear:
        raise ValueError(
            f"The labels in {cells.name!r} must be {normal or '0 or normal'} on normal rows. They "
            f"hold {listed(cells.drop_duplicates().tolist())}: pass --normal-label with the one "
            "that means normal."
        )
    if empty := int(flags.isna().sum()):
        notes.append(f"Took {count(empty, 'empty label')} to mean normal.")
    return flags.fillna(0).astype(np.int64)
