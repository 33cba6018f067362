"""What every loader and generator returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib.events import Event, event_rows


@dataclass(frozen=True, eq=False)
class Dataset:
    """A normal series to train on, and a test series with its labelled anomalies.

    Attributes
    ----------
    name : str
    train, test : ndarray of shape (time, channels)
    events : list of Event
        The anomalies of ``test`` in order of time, with their ``causes`` where they are known and
        their kind in ``details["kind"]``.
    train_commands, test_commands : ndarray of shape (time, commands) or None
        Command flags, for spacecraft data.
    columns : list of str or None
        The channels' names, where they have any.
    train_times, test_times : DatetimeIndex or None
        The rows' timestamps, where they have any.

    Examples
    --------
    >>> Dataset("mine", np.zeros((100, 2)), np.zeros((5, 2)), [Event(1, 3)]).labels.tolist()
    [0, 1, 1, 0, 0]
    """

    name: str
    train: NDArray[np.float64]
    test: NDArray[np.float64]
    events: list[Event]
    train_commands: NDArray[np.float64] | None = None
    test_commands: NDArray[np.float64] | None = None
    columns: list[str] | None = None
    train_times: pd.DatetimeIndex | None = None
    test_times: pd.DatetimeIndex | None = None

    @property
    def labels(self) -> NDArray[np.int64]:
        """1 on the anomalous rows of ``test`` and 0 elsewhere, shape ``(time,)``."""
        return event_rows(self.events, len(self.test))

    def frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return copies of ``train`` and ``test`` as DataFrames, indexed by time.

        Rows without timestamps, and columns without names, are numbered from 0.

        >>> from tsadlib.datasets import make_fault
        >>> train, test = make_fault("holiday").frames()
        >>> test.index[0] - train.index[-1], test.columns[0]
        (Timedelta('0 days 01:00:00'), 'sensor_0')
        """
        return (
            pd.DataFrame(self.train, self.train_times, self.columns, copy=True),
            pd.DataFrame(self.test, self.test_times, self.columns, copy=True),
        )


def split_frame(name: str, table: pd.DataFrame, n_train: int, events: list[Event]) -> Dataset:
    """Cut a table that is indexed by time into its first ``n_train`` rows and the rest."""
    rows, times = table.to_numpy(dtype=np.float64, copy=True), pd.DatetimeIndex(table.index)
    named: dict[str, Any] = {"train_times": times[:n_train], "test_times": times[n_train:]}
    return Dataset(name, rows[:n_train], rows[n_train:], events, columns=[*table.columns], **named)
