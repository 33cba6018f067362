"""Checks on what callers pass in: tables of numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    """Finite numbers of shape ``(time, columns)``, with a DataFrame's names and index if any."""

    values: NDArray[Any]
    names: list[Any] | None = None
    index: pd.Index | None = None

    def take(self, rows: NDArray[np.intp]) -> "Table":
        """Return a copy of these rows."""
        return Table(
            self.values[rows], self.names, None if self.index is None else self.index[rows]
        )


def as_table(data: Any, what: str = "X") -> Table:
    """Check an array or DataFrame, without copying an array.

    >>> as_table([1.0, 2.0]).values.shape
    (2, 1)
    >>> as_table([[1.0, 2.0], [3.0, float("nan")]])
    Traceback (most recent call last):
    ValueError: X has NaN at row 1, column 1. Fill or drop such values first.
    """
    if isinstance(data, Table):
        table = data
    elif isinstance(data, pd.Series):
        table = Table(_from_frame(data.to_frame(), what).values, None, data.index)
    elif isinstance(data, pd.DataFrame):
        table = _from_frame(data, what)
    else:
        table = Table(_from_array(data, what))
    values = table.values
    times: Any = table.index
    timed = len(values) > 2 and isinstance(times, pd.DatetimeIndex)
    if timed and times[0] > times[-1] and times.is_monotonic_decreasing:
        raise ValueError(f"{what} runs backwards in time. Sort it first, with sort_index().")
    # NaN and inf both reach the minimum or the maximum, which need no mask of the table's size.
    if values.size and not np.isfinite([values.min(), values.max()]).all():
        row, column = np.argwhere(~np.isfinite(values))[0].tolist()
        found = "NaN" if np.isnan(values[row, column]) else "inf"
        name = column if table.names is None else table.names[column]
        raise ValueError(
            f"{what} has {found} at row {row}, column {name!r}. Fill or drop such values first."
        )
    return table


def _from_frame(frame: pd.DataFrame, what: str) -> Table:
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].tolist()
        raise ValueError(f"{what} has more than one column named {repeated[0]!r}.")
    # Asking pandas for every column's type costs more than scoring a row.
    if len(frame) == 1 and (row := frame.to_numpy()).dtype == np.float64:
        return Table(row, frame.columns.tolist(), frame.index)
    frame = frame.infer_objects()
    if other := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        if frame[other[0]].dtype.kind == "c":
            raise ValueError(f"Complex data not supported: give {what} real and imaginary columns.")
        raise ValueError(
            f"{what} has columns of text or other values that are not numeric: {other}. "
            "Drop them, or make a column of timestamps the index."
        )
    values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return Table(values, frame.columns.tolist(), frame.index)


def _from_array(data: Any, what: str) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        raise ValueError(f"{what} is sparse, which is not supported. Pass {what}.toarray().")
    if np.ma.is_masked(data):
        data = data.astype(np.float64).filled(np.nan)
    values = np.asarray(data)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2:
        raise ValueError(f"{what} must have shape (time,) or (time, columns), not {values.shape}.")
    if values.dtype.kind not in "biuf":
        return _from_frame(pd.DataFrame(values), what).values
    return values


def match_columns(table: Table, names: list[Any] | None, count: int, what: str = "X") -> Table:
    """Put a table's columns in their order at training: by name where both have names."""
    if names is not None and table.names is not None and table.names != names:
        position = {name: column for column, name in enumerate(table.names)}
        missing = [name for name in names if name not in position]
        unseen = [name for name in table.names if name not in names]
        if missing or unseen:
            raise ValueError(
                f"{what} must have the {count} columns that it had in training, and has "
                f"{len(table.names)}. Missing: {missing}. Not seen in training: {unseen}."
            )
        return Table(table.values[:, [position[name] for name in names]], names, table.index)
    n_rows, n_columns = table.values.shape
    if n_columns != count:
        hint = " Reshape your data: rows are time steps, so its transpose would fit."
        raise ValueError(  # in the words of scikit-learn's estimators
            f"{what} has {n_columns} features, but tsadlib is expecting {count} features as "
            f"input: the columns that it had in training.{hint * (n_rows == count)}"
        )
    return table


def channel_name(column: object, word: str = "column") -> str:
    """Return a column's name for people.

    >>> channel_name("flow"), channel_name(2)
    ('flow', 'column 2')
    """
    return f"{word} {column}" if isinstance(column, Integral) else str(column)


def match_commands(commands: Any, table: Table) -> Table:
    """Check the commands that go with a table's rows; None gives a table of no columns."""
    n_rows = len(table.values)
    flags = Table(np.empty((n_rows, 0))) if commands is None else as_table(commands, "commands")
    if len(flags.values) != n_rows:
        raise ValueError(f"commands has {len(flags.values)} rows, but X has {n_rows}.")
    if not (table.index is None or flags.index is None or table.index.equals(flags.index)):
        raise ValueError("commands and X have different indexes; align their rows first.")
    return flags


def as_rows(data: Any, n_columns: int, names: list[Any] | None) -> Any:
    """Make a table of one row. With a single column, a 1-D array stays several rows.

    A row of plain numbers skips the DataFrame, which takes longer to build than the row to score.
    """
    if isinstance(data, Mapping):
        if data and all(isinstance(value, float | int) for value in data.values()):
            return Table(np.array([[*data.values()]], dtype=np.float64), list(data))
        return pd.DataFrame(data, index=[None])
    if isinstance(data, pd.Series):
        if n_columns <= 1 and data.index.tolist() != names:
            return data
        if data.dtype == np.float64 and data.index.is_unique:
            return Table(data.to_numpy()[None], data.index.tolist(), pd.Index([data.name]))
        return pd.DataFrame([data.to_numpy()], [data.name], data.index)
    if data is not None and np.ndim(data) < (2 if n_columns > 1 else 1):
        return np.reshape(data, (1, -1)) if np.size(data) else np.empty((0, n_columns))
    return data


def usual_step(moments: ArrayLike) -> float | None:
    """Return the usual step between sorted moments. Rows that share a moment divide its step.

    >>> usual_step([0, 0, 60, 60, 120, 120, 900, 900])
    30.0
    """
    distinct, counts = np.unique(moments, return_counts=True)
    return float(np.median(np.diff(distinct)) / np.median(counts)) if len(distinct) > 1 else None


def as_seconds(index: pd.Index | None, wall: bool = True) -> Array | None:
    """Return an index of dates or durations as seconds, by local time or UTC; else None."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        index = index if wall or index.tz is None else index.tz_convert("UTC")
        index = index.tz_localize(None) - pd.Timestamp(0).as_unit("s")
    if isinstance(index, pd.TimedeltaIndex) and not index.hasnans:
        return index.total_seconds().to_numpy()
    return None
