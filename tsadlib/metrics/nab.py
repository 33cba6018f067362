"""The score of the Numenta Anomaly Benchmark (Ahmad et al. 2017), with its standard profile."""

import math
from collections.abc import Sequence

from tsadlib.events import Event
from tsadlib.metrics.checks import NO_ANOMALY

FALSE_ALARM_COST = 0.11


def nab_score(windows: Sequence[Sequence[Event]], events: Sequence[Sequence[Event]]) -> float:
    """Return the NAB score of several series together: 0 for silence, 100 for perfection.

    Each event's first row is a detection. With ``s(y) = 2 / (1 + exp(5 * y)) - 1``:

    - A window's first detection, ``k`` rows before its last row, earns
      ``s(-(k + 1) / width) / s(-1)``. Later ones earn nothing, and a missed window costs 1.
    - A detection outside the windows costs 0.11. If it follows a window by ``y <= 3``, counted
      in ``width - 1`` rows from that window's last row, it earns ``0.11 * s(y)``: a smaller cost.

    Rows count from the first test row, so the learning rows are negative. A detection there is
    ignored. A window that begins there keeps its whole width. One that also ends there cannot be
    found or missed, but still softens the false alarms after it.

    ``windows`` and ``events`` have a list for each series: its labelled windows, as in
    ``data.events``, and what a detector found. The score is negative if false alarms outweigh the
    finds, and :class:`Undefined` without any window.

    One of two windows is found at its first row, and the second series has a false alarm:

    >>> windows = [[Event(100, 110)], [Event(50, 60)]]
    >>> round(nab_score(windows, [[Event(100, 103)], [Event(7, 9)]]), 2)
    47.25
    """
    if any(isinstance(series, Event) for series in [*windows, *events]):
        raise ValueError("Give one list of events per series; for one, [windows] and [events].")
    if len(windows) != len(events):
        raise ValueError(
            f"Lengths differ: windows of {len(windows)} series, events of {len(events)}."
        )
    n_windows = sum(window.stop > 0 for series in windows for window in series)
    if not n_windows:
        return NO_ANOMALY
    return 100 * sum(map(_gain_over_silence, windows, events)) / (2 * n_windows)


def _gain_over_silence(windows: Sequence[Event], events: Sequence[Event]) -> float:
    gain, found = 0.0, set()
    for row in sorted({event.start for event in events if event.start >= 0}):
        window = max((w for w in windows if w.start <= row), key=lambda w: w.start, default=None)
        if window is None:
            gain -= FALSE_ALARM_COST
            continue
        width = window.stop - window.start
        if row >= window.stop:
            y = (row - window.stop + 1) / (width - 1) if width > 1 else math.inf
            gain += FALSE_ALARM_COST * _sigmoid(y)
        elif window.start not in found:
            found.add(window.start)
            gain += 1 + _sigmoid((row - window.stop) / width) / _sigmoid(-1)  # 1 for not missing it
    return gain


def _sigmoid(y: float) -> float:
    return -1.0 if y > 3 else 2 / (1 + math.exp(5 * y)) - 1
