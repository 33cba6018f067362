"""Telemetry of the SMAP satellite and the Curiosity rover (MSL), and NASA's run on it.

Published and labelled by NASA JPL from incident reports: Hundman et al. (2018), "Detecting
Spacecraft Anomalies Using LSTMs and Nonparametric Dynamic Thresholding".

The files give ranges that include their end; every :class:`~tsadlib.events.Event` here excludes
its ``stop``.
"""

from ast import literal_eval
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib.datasets.dataset import Dataset
from tsadlib.datasets.download import checksums, fetch
from tsadlib.events import Event


@dataclass(frozen=True)
class NasaLabels:
    """One row of NASA's label file: a ``channel`` of the ``spacecraft`` "SMAP" or "MSL".

    Its ``events`` are in order of time, and their ``details["kind"]`` is "point" or "contextual".
    """

    channel: str
    spacecraft: str
    events: list[Event]


@dataclass(frozen=True, eq=False)
class NasaRun:
    """What NASA's published run computed for one channel.

    Attributes
    ----------
    forecast, smoothed_errors : ndarray of shape (test rows - 260,)
        Entry ``i`` belongs to test row ``i + offset``.
    events : list of Event
        The intervals that the run flagged, as rows of the test series, in order of time.
    offset : int
        The network's window: the first 250 test rows have no forecast.
    """

    forecast: NDArray[np.float64]
    smoothed_errors: NDArray[np.float64]
    events: list[Event]
    offset: int = 250

    @property
    def rows(self) -> slice:
        """The test rows that have a forecast. ``test[run.rows, 0]`` lines up with it."""
        return slice(self.offset, self.offset + len(self.forecast))


def nasa_labels() -> list[NasaLabels]:
    """Return the label file as published totals count it: 82 rows holding 105 ranges.

    P-2 has two rows, with different ranges for one anomaly, and T-10 has none.

    >>> rows = nasa_labels()
    >>> len(rows), sum(len(row.events) for row in rows)
    (82, 105)
    """
    rows = []
    for row in pd.read_csv(fetch("nasa/labeled_anomalies.csv")).to_dict("records"):
        kinds = row["class"].strip("[]").split(", ")
        ranges = sorted(zip(literal_eval(row["anomaly_sequences"]), kinds, strict=True))
        events = [Event(first, last + 1, details={"kind": kind}) for (first, last), kind in ranges]
        rows.append(NasaLabels(row["chan_id"], row["spacecraft"], events))
    return rows


def nasa_channels() -> dict[str, str]:
    """Return the 81 labelled channels, each with its spacecraft: ``{"P-1": "SMAP", ...}``.

    >>> nasa_channels()["M-3"]
    'MSL'
    """
    return {row.channel: row.spacecraft for row in nasa_labels()}


def load_nasa(channel: str, *, allow_unlabelled: bool = False) -> Dataset:
    """Load one telemetry channel with its commands and labels, downloading it once.

    ``channel`` is one of :func:`nasa_channels`. ``train`` and ``test`` have shape ``(time, 1)``.
    The commands have 24 (SMAP) or 54 (MSL) flags, of which several can be set at once.

    - T-10 has files but no labels, so it is refused: scoring against it would count it as normal.
      Pass ``allow_unlabelled=True`` to get its values, with an empty list of events.
    - P-2's two overlapping ranges are merged into one event; :func:`nasa_labels` keeps both.
    - P-10 and P-14 have the same test values but different labels.
    - NASA scaled the values to (-1, 1) with the test range, on some channels separately for
      train and test. Even so M-6 reaches 258.
    - 16 channels are constant in training, and D-12 has only 312 training rows.

    >>> data = load_nasa("P-1")
    >>> data.test.shape, data.test_commands.shape, len(data.events)
    ((8505, 1), (8505, 24), 3)
    """
    _check_channel(channel)
    events = [event for row in nasa_labels() if row.channel == channel for event in row.events]
    events.sort(key=lambda event: event.start)
    if not events and not allow_unlabelled:
        raise ValueError(
            f"{channel} is unlabelled, which does not mean normal. "
            "Pass allow_unlabelled=True to load its values."
        )
    train, test = (np.load(fetch(f"nasa/{part}/{channel}.npy")) for part in ("train", "test"))
    if len(events) == 2 and events[1].start < events[0].stop:  # P-2
        events = [replace(events[0], stop=max(event.stop for event in events))]
    values = train[:, :1].copy(), test[:, :1].copy()
    return Dataset(channel, *values, events, train[:, 1:], test[:, 1:])


def load_nasa_run(channel: str) -> NasaRun:
    """Load NASA's published forecasts, smoothed errors and flagged intervals for one channel.

    With these, thresholding can be checked apart from any training. The run reports no
    intervals for the unlabelled T-10.

    >>> run = load_nasa_run("P-1")
    >>> errors = abs(load_nasa("P-1").test[run.rows, 0] - run.forecast)
    >>> errors.shape
    (8245,)
    """
    _check_channel(channel)
    results = pd.read_csv(fetch("nasa_run/results.csv"))
    cells = results.loc[results["chan_id"] == channel, ["tp_sequences", "fp_sequences"]]
    # A set, because P-2's two rows repeat its interval.
    intervals = {tuple(pair) for cell in cells.to_numpy().flat for pair in literal_eval(cell)}
    return NasaRun(
        forecast=np.load(fetch(f"nasa_run/y_hat/{channel}.npy")),
        smoothed_errors=np.load(fetch(f"nasa_run/smoothed_errors/{channel}.npy")),
        events=[Event(first, last + 1) for first, last in sorted(intervals)],
    )


def _check_channel(channel: str) -> None:
    known = [PurePosixPath(name).stem for name in checksums() if name.startswith("nasa/test/")]
    if channel not in known:
        raise ValueError(f"Unknown NASA channel {channel!r}. Choose from {', '.join(known)}.")
