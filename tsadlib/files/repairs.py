"""One treatment for each flaw of a series. No reading is invented, and each change is counted."""

from typing import Any

import numpy as np
import pandas as pd

from tsadlib.files.habits import clock_changes
from tsadlib.files.notes import Notes, count, lines, listed

GAP = 1.75  # usual steps: more than a logger's jitter, less than one lost row


def timed_rows(times: pd.Series, notes: Notes) -> pd.Series:
    """Return the times of the rows that have one."""
    if len(untimed := times.index[times.isna()]):
        if len(untimed) > len(times) / 2:
            raise ValueError(
                f"Most rows have no time in {times.name!r}. Pass --time with another column, or "
                "--ignore this one to take the rows as they come."
            )
        notes.append(f"Skipped {count(len(untimed), 'row')} with no time ({lines(untimed)}).")
    return times.dropna()


def put_in_order(times: pd.Series, cells: list[pd.DataFrame], notes: Notes) -> pd.Series:
    """Return the times of the rows to use, in order, as a count of seconds where they are dates.

    Rows without a time and exact copies of a row go. Other rows that share a time all stay.
    ``cells`` holds the rows' other cells, without any that only count the rows.
    """
    times = timed_rows(times, notes)
    if times.duplicated().any():
        times = _without_copies(times, pd.concat(cells, axis=1).loc[times.index], notes)
    moments = _as_seconds(times, notes)
    if backward := int((moments.diff() < 0).sum()):
        newest_first = backward > (moments.diff() > 0).sum() * 3
        moments = moments.iloc[:: -1 if newest_first else 1].sort_values(kind="stable")
        notes.append(
            f"Sorted the rows by time: {count(backward, 'row')} came after a later one. "
            "Events keep the file's row numbers."
        )
    return moments


def _without_copies(times: pd.Series, table: pd.DataFrame, notes: Notes) -> pd.Series:
    shared = times.duplicated(keep=False)
    rows = pd.concat([times[shared], table[shared]], axis=1)
    copies = rows.index[rows.duplicated()]
    rest = times.drop(copies)
    if rest.duplicated(keep=False).mean() > 0.5:
        _check_one_series(rest, table.drop(copies))
        # The clock is coarser than the sampling, so equal rows are two readings, not a copy.
        copies, rest = copies[:0], times
    if len(copies):
        notes.append(
            f"Skipped {count(len(copies), 'duplicate row')}, with a repeated timestamp and the "
            f"same cells ({lines(copies)})."
        )
    if len(repeats := rest.index[rest.duplicated()]):
        notes.append(
            f"Kept {count(len(repeats), 'row')} with a repeated timestamp and other readings "
            f"({lines(repeats)}), in the file's order."
        )
    return rest


def _check_one_series(times: pd.Series, table: pd.DataFrame) -> None:
    """Refuse several machines or tags stacked in one table: interleaved, they would be noise."""
    most = times.value_counts().max()
    for name, cells in table.items() if times.nunique() > 2 else ():
        if cells.nunique() <= most and not pd.concat([times, cells], axis=1).duplicated().any():
            values = listed(cells.unique().tolist(), 3)
            raise ValueError(
                f"Its timestamps repeat once for each value of {name!r} ({values}), "
                "so it holds several series. Pass --tags with that column to give each its own."
            )
    if not (times.is_monotonic_increasing or times.is_monotonic_decreasing):
        raise ValueError(
            f"Most times in {times.name!r} recur, out of order, so rows cannot be sorted by them. "
            "Pass --time with another column, or --ignore this one to take the rows as they come."
        )


def _as_seconds(times: pd.Series, notes: Notes) -> pd.Series:
    if times.dtype.kind == "m":  # a clock without a date can only be taken to run forward
        seconds = times.dt.total_seconds()
        return seconds + 86_400 * (seconds.diff() < -3600).cumsum()
    if times.dtype.kind != "M":
        return times.astype(float)
    seconds = (times - times.iloc[0]).dt.total_seconds()
    steps = seconds.diff()
    back = steps[steps < 0]
    # Where summer time ends, a local clock repeats an hour, and its rows are in order as they are.
    if len(back) and (back.between(-3600, -1200) & clock_changes(times[back.index].dt)).all():
        notes.append(f"Took the hour that repeats from {lines(back.index)} for a clock change.")
        seconds += 3600 * (steps < 0).cumsum()
    return seconds


def note_gaps(moments: pd.Series, notes: Notes) -> None:
    """Count the places at which a row or more is lost. They are left as they are."""
    steps = np.diff(moments)
    tick = np.median(steps[steps > 0]) if steps.any() else np.inf
    if n_gaps := int(np.sum(steps > GAP * tick)):
        longest = int(steps.argmax())
        notes.append(
            f"Found {count(n_gaps, 'gap')} in time; the longest, {steps[longest] / tick:,.0f}"
            f" usual steps, ends on line {moments.index[longest + 1]}. No rows were added."
        )


def fill_missing(readings: pd.DataFrame, notes: Notes, before: Any = None) -> pd.DataFrame:
    """Repeat a column's last reading over its missing cells, which never looks ahead.

    Cells ahead of a column's first reading take its entry in ``before``, or else that later one.

    >>> fill_missing(pd.DataFrame({"flow": [np.nan, 1, np.nan, 3]}), [])["flow"].tolist()
    [1.0, 1.0, 1.0, 3.0]
    """
    missing = readings.isna().sum()
    if not missing.any():
        return readings
    held = readings.ffill().fillna(before or {})
    worst = missing[missing > 0].sort_values(ascending=False, kind="stable")
    where = ", ".join(f"{number:,} in {name!r}" for name, number in worst.head(4).items())
    early = int(held.isna().sum().sum())
    start = f"; {early:,} at the start took the first reading"
    notes.append(
        f"Filled {count(missing.sum(), 'missing cell')} ({where}{', ...' * (len(worst) > 4)}) "
        f"with the last reading before{start * bool(early)}."
    )
    return held.bfill() if early else held
