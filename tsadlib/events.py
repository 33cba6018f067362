"""Events: stretches of rows that a detector flags or that a data set labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsadlib.catalogue import State


@dataclass(frozen=True)
class Event(State):
    """One anomaly, found by a detector or labelled in a data set.

    Attributes
    ----------
    start, stop : int
        Rows of the caller's input; ``stop`` is excluded, as in a slice.
    severity : float or None
        How far the peak passes the alarm level, free of units. None for a label.
    causes : list
        Channels, most suspect first: names for a DataFrame, else column numbers.
    start_time, end_time
        A DataFrame's index at the event's first and last row; None for an array.
    details : dict
        From a detector: ``"summary"``, one plain sentence, on the first cause alone and with
        numbers from the event's first 1,000 rows, so the length that it gives can be less than the
        event's; ``"kind"``, what chiefly raised it, and ``"raised_by"``, all that did;
        ``"shares"``, each cause's share of the blame, and ``"checked"``, how many of the first
        causes a sensor check blamed; the ``"partner"`` in a broken relation;
        ``"new_level_accepted"`` if it ended without a repair; and what one method adds.

    Examples
    --------
    >>> event = Event(start=2, stop=4, causes=["flow"])
    >>> [10, 11, 99, 98, 12][event.start : event.stop]
    [99, 98]
    """

    start: int
    stop: int
    severity: float | None = None
    causes: list[Any] = field(default_factory=list, hash=False)
    start_time: Any = None
    end_time: Any = None
    details: dict[str, Any] = field(default_factory=dict, hash=False)


Ranges = Sequence[Event] | ArrayLike


def runs(flags: ArrayLike) -> NDArray[np.intp]:
    """Return ``[start, stop)`` of every run of true values, shape ``(runs, 2)``.

    >>> runs([0, 1, 1, 0, 1]).tolist()
    [[1, 3], [4, 5]]
    """
    padded = np.concatenate([[False], np.asarray(flags, dtype=bool), [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def as_ranges(ranges: Ranges, name: str = "ranges") -> NDArray[Any]:
    """Return events, ``[start, stop)`` pairs or one flag per row as pairs, shape ``(ranges, 2)``.

    >>> [as_ranges(given).tolist() for given in ([Event(1, 3)], [(1, 3)], [0, 1, 1, 0])]
    [[[1, 3]], [[1, 3]], [[1, 3]]]
    """
    items: Any = ranges
    if isinstance(ranges, Iterable) and not hasattr(ranges, "shape"):
        items = [(item.start, item.stop) if isinstance(item, Event) else item for item in ranges]
    array = np.asarray(items)
    if not array.size or (array.ndim == 1 and np.isin(array, (0, 1)).all()):
        return runs(array.ravel())
    if array.shape[1:] != (2,) or array.dtype.kind not in "iuf":
        raise ValueError(
            f"{name} must be 0 or 1 for each row, Events, or [start, stop) pairs; "
            f"got shape {array.shape} and type {array.dtype}."
        )
    if not (array[:, 0] < array[:, 1]).all():
        raise ValueError("A range must stop after it starts: stop is excluded, as in a slice.")
    return array


def event_rows(events: list[Event], n_rows: int) -> NDArray[np.int64]:
    """Return 1 on the rows of the events and 0 elsewhere.

    >>> event_rows([Event(1, 3)], 4).tolist()
    [0, 1, 1, 0]
    """
    flags = np.zeros(n_rows, dtype=np.int64)
    for event in events:
        flags[event.start : event.stop] = 1
    return flags
