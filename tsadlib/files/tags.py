"""Long tables, with a row for each reading of each tag, and readings on clocks of their own."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tsadlib.files import units
from tsadlib.files.columns import Columns
from tsadlib.files.habits import ENOUGH, PATIENCE, Habits, patience, steps_of
from tsadlib.files.notes import listed
from tsadlib.files.numbers import is_absent, is_text, share
from tsadlib.files.repairs import timed_rows
from tsadlib.files.sources import MAX_COLUMNS, TEXT, check_size
from tsadlib.files.times import plain_name
from tsadlib.inputs import Array

TAG = re.compile(
    r"(tag|entity|field|sensor|variable|metric|channel|point|item|series|signal|parameter"
    r"|measurement|device|machine|host|node|station|asset|statistic) ?(id|name|no)?|name|key|id"
    r"|タグ名?|項目名?"
)
VALUE = re.compile(r"(v|tag |float|int)?val(ue)?|state|reading|wert|(測定)?値")
UNIT = re.compile(r"(eng )?units?( of measure(ment)?)?|uom|einheit|単位")
QUALITY = re.compile(r"(opc |data )?quality|status|品質")
READING = r"[-+]?\d+[.,]\d+$"
OPC_UNCERTAIN, OPC_GOOD = 64, 192  # codes of quality; those below the first are bad
LONGEST_START = 50  # rows
ROUND = [m * 10.0**n for n in range(-3, 1) for m in (1, 2, 5)]
ROUND += [m * n for n in (1, 60) for m in (10, 15, 20, 30, 60, 120, 300)] + [43_200, 86_400]


def find_tags(columns: Columns, times: pd.Series) -> list[Any]:
    """Return the columns that say which series a row belongs to; none in a wide table."""
    table, free = columns.table, columns.free
    if chosen := columns.chosen["tags"]:
        return chosen
    if (remembered := columns.find(columns.habits.tags, free)) and None not in remembered:
        return remembered
    known, values = columns.needed(free), _named(VALUE, free)
    words = [n for n in free if n not in values + known and _has_words(table[n])]
    named = [n for n in _named(TAG, free) if n in words or plain_name(n).endswith(("id", "no"))]
    candidates = [n for n in named + words if not (_named(UNIT, [n]) or _named(QUALITY, [n]))]
    if not candidates:
        return []
    ordered, one_reading = times.dropna().sort_values(kind="stable"), len(free) - len(words) <= 1
    shared, uneven = ordered.duplicated().mean() > 0.25, not _even(steps_of(pd.Index(ordered)))
    telling = len(table) >= ENOUGH and (shared or not set(known) & set(free))
    tags, series = [], pd.Series(0, table.index)
    for name in dict.fromkeys(candidates):
        codes, found = pd.factorize(table[name])
        own, of_model = pd.Series(codes, table.index), bool(found.isin(known).any())
        if not (of_model or 1 < len(found) <= min(len(table) / 2, MAX_COLUMNS)):
            continue
        # A mode lasts, and follows the mode before it. Tags take turns, or each has the whole time.
        turns = own[ordered.index].groupby(series).diff().dropna().ne(0).mean()
        in_blocks = shared and turns > 2 * own.groupby(series).diff().dropna().ne(0).mean()
        often = 0.25 if uneven and (one_reading or name in named) else 0.9
        by_name = of_model or (name in named and bool(values) and turns > 0)
        if by_name or (telling and (turns > often or in_blocks)):
            tags.append(name)
            series = series * len(found) + codes
    return tags


def _named(pattern: re.Pattern[str], names: list[Any]) -> list[Any]:
    return [name for name in names if pattern.fullmatch(plain_name(name))]


def _has_words(cells: pd.Series) -> bool:
    return is_text(cells) and share(cells, r"\W{0,2}\d|(on|off|true|false|yes|no)$") < 0.5


def pivot(columns: Columns, times: pd.Series, tags: list[Any]) -> pd.DataFrame:
    """Return a row for each moment and a column for each series, with no reading before its time.

    A cell is NaN where its tag did not report, and inf where it reported that it has no reading.
    """
    habits, notes = columns.habits, columns.notes
    times = timed_rows(times, notes).sort_values(kind="stable")
    series = _series(columns, columns.table.loc[times.index], tags)
    if not series:
        raise ValueError("It has no column of readings.")
    clocks = {n: pd.Index(times[cells.index].unique()) for n, cells in series.items() if tags}
    waits = {name: steps_of(clock) for name, clock in clocks.items()}
    if times.dtype.kind != "M" and habits.every:
        raise ValueError("--every needs timestamps with dates.")
    if times.dtype.kind == "M" and tags and not (habits.every or habits.tags):
        own = _own_interval(list(waits.values()), times.nunique())
        habits.every = own and (habits.step or own)
    if habits.every:
        zone, every = times.dt.tz, pd.Timedelta(seconds=habits.every)
        times = times.dt.tz_convert("UTC") if zone else times
        times = times.dt.ceil(every).dt.tz_convert(zone) if zone else times.dt.ceil(every)
    check_size(n_rows=times.nunique(), n_columns=len(series))
    if (labels := columns.labels()) is not None:
        series[labels.name] = labels[times.index].groupby(times).transform("max")
    table = pd.DataFrame(
        {n: cells.groupby(times[cells.index]).last() for n, cells in series.items()}
    )
    table = table.reindex(pd.Index(times.drop_duplicates()))
    if not habits.last:
        if habits.every:
            habits.pause = patience(np.cumsum(steps_of(table.index)) / habits.every)
        habits.holds = [n for n, own in waits.items() if _on_change(own) or is_text(series[n])]
        habits.erratic = [name for name, own in waits.items() if not _even(own)]
    habits.tags = tags
    table = on_grid(table, habits, [] if labels is None else [labels.name])
    how = f"a row every {habits.every:g} s (see --every)" if habits.every else "a row for each time"
    by = f"a column for each value of {listed(tags)}, and " * bool(tags)
    notes.append(f"Made {by}{how}, with the last reading by then. Events count these rows.")
    return table


def _cells(columns: Columns, table: pd.DataFrame, tags: list[Any]) -> dict[Any, pd.Series]:
    """Return the cells of each series, by its name. Their index is still the file's lines."""
    free = [name for name in columns.free if name not in tags]
    found = {name: table[name] for name in columns.chosen["commands"] + free * (not tags)}
    if not tags:
        return found
    readings = [n for n in free if share(table[n], READING) > 0 and not _named(QUALITY, [n])]
    left = [n for n in _named(VALUE, free)[:1] if set(readings) <= {n}] or free
    if len(left) == 1:
        cells = table[left[0]]
        for quality in _named(QUALITY, free):
            codes = pd.to_numeric(table[quality], errors="coerce").astype(float)
            opc = codes.lt(OPC_UNCERTAIN) & codes.eq(OPC_GOOD).any()
            bad = table[quality].astype(str).str.match("(?i)bad") | opc
            cells = cells.mask(bad, "" if is_text(cells) else None)
        for unit in _named(UNIT, free)[:1]:
            cells, written = (part.astype(TEXT).fillna("") for part in (cells, table[unit]))
            measured = cells.str.match(r"[-+]?\d") & written.str.fullmatch(units.UNIT)
            cells = cells.mask(measured, cells + " " + written)
        table[left[0]] = cells
    if unused := [name for name in free if name not in left]:
        columns.notes.append(f"Took the readings from {left[0]!r}, and not {listed(unused)}.")
    for key, rows in table.groupby(tags):
        for name in left:
            found[" ".join(map(str, [*key, *[name] * (len(left) > 1)]))] = rows[name]
    return found


def _series(columns: Columns, table: pd.DataFrame, tags: list[Any]) -> dict[Any, pd.Series]:
    """Read each series that is wanted. One that the model needs and the file lacks is silent."""
    known = columns.needed(found := _cells(columns, table, tags))
    asked = columns.find(known + sum(columns.absent.values(), []), list(found))
    ignored = columns.find(columns.absent["ignore"], list(found))
    series, silent = {}, pd.Series(index=table.index[:0], dtype=float)
    for name, cells in found.items():
        if name in ignored or (known and name not in asked):
            series[name] = silent
        elif (values := columns.numbers.parse(cells.rename(name), columns.notes)) is None:
            series[name] = cells.mask(is_absent(cells)) if is_text(cells) else silent
        else:
            series[name] = values.fillna(np.inf) if tags else values
    if tags and (columns.resumes or any(asked[: len(known)])):
        series |= {name: silent for name, own in zip(known, asked, strict=False) if own is None}
    return series


def _own_interval(waits: list[Array], n_times: int) -> float | None:
    """Return a round interval near the tags' usual one; None if they keep one even clock."""
    most = max(waits, key=len)
    if not len(most) or (_even(most) and len(most) + 1 >= 0.9 * n_times):
        return None
    usual = [np.median(own) for own in waits if len(own) >= min(ENOUGH, len(most))]
    return min(ROUND, key=lambda n: abs(np.log(n / np.quantile(usual, 0.5, method="lower"))))


def _even(waits: Array) -> bool:
    return len(waits) > 0 and bool(np.isclose(waits, np.median(waits), 0.15).mean() > 0.9)


def _on_change(waits: Array) -> bool:
    return len(waits) < ENOUGH or bool(np.quantile(waits, 0.95) > PATIENCE * np.median(waits))


def from_full_row(table: pd.DataFrame) -> pd.DataFrame | None:
    """Start at the first row by which every sensor has reported; None if it may yet come."""
    head = table.head(LONGEST_START).ffill()
    full = np.flatnonzero(head.lt(np.inf).all(axis=1))
    if not len(full):
        return table if len(table) >= LONGEST_START else None
    return pd.concat([head.iloc[full[:1]], table.iloc[full[0] + 1 :]])


def on_grid(table: pd.DataFrame, habits: Habits, held: list[Any]) -> pd.DataFrame:
    """Add the rows in which no tag happened to report. A longer silence stays a gap."""
    if habits.every and len(table):
        steps = np.r_[np.rint(steps_of(table.index) / habits.every).astype(int), 1]
        rows = np.where(steps < (habits.pause or PATIENCE), steps, 1)
        later = np.arange(rows.sum()) - np.repeat(rows.cumsum() - rows, rows)
        table = table.reindex(table.index.repeat(rows) + pd.to_timedelta(later * habits.every, "s"))
    held = [name for name in [*habits.holds, *held] if name in table]
    table[held] = table[held].ffill()
    numbers = table.select_dtypes(float)
    table[numbers.columns] = numbers.mask(np.isinf(numbers.ffill()), np.inf)
    return table
