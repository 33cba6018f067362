"""What a method saw at some rows, restated in the caller's units and order of columns."""

from dataclasses import fields, replace
from typing import Any

from numpy.lib.stride_tricks import sliding_window_view

from tsadlib.settings import check_number
from tsadlib.steps import Evidence, with_history
from tsadlib.threads import one_thread

LARGEST_EXPLANATION = 2**31  # bytes


def explain(model: Any, X: Any, row: int | slice, commands: Any) -> Evidence:
    """Do the work of :meth:`tsadlib.Detector.explain`."""
    table, flags = model.check_series(X, commands)
    n_rows, single = len(table.values), not isinstance(row, slice)
    if not isinstance(row, slice):
        check_number("row", row, -n_rows, n_rows - 1, whole=True)
        row = slice(row, row + 1 or None)
    start, stop, stride = row.indices(n_rows)
    if stride != 1 or start >= stop:
        raise ValueError(f"row must be one or more consecutive rows of {n_rows}, not {row}.")
    # A trend or a season finds its place from the series' first row, so all before are needed.
    rows, taken = model.prepare(table, flags, stop)
    with one_thread():
        if stop - start > 1000:
            _check_room(model.explain_rows(rows[: start + 1], start), stop - start)
        seen = model.explain_rows(rows, start)
    arrays, order = {}, model.callers_order(X)
    for part in fields(seen):
        values = getattr(seen, part.name)
        if part.metadata.get("units"):
            # A field of three axes holds, for each row, the window that ends with it.
            length = values.shape[1] if values.ndim == 3 else 1
            around = sliding_window_view(with_history(taken, start, length - 1), length, 0)
            values = model.scaler_.restore(values) + around.mT.reshape(values.shape)
        for axis in part.metadata.get("axes", ()):
            values = values.take(order, axis)
        arrays[part.name] = values[0] if single else values
    return replace(seen, **arrays)


def _check_room(one_row: Evidence, n_rows: int) -> None:
    most = LARGEST_EXPLANATION // sum(part.nbytes for part in vars(one_row).values())
    if n_rows > most:
        raise ValueError(f"{n_rows:,} rows are too many to explain; take {most:,} at a time.")
