"""The Skoltech Anomaly Benchmark, recorded and labelled by Katser and Kozitsin (2020)."""

import pandas as pd

from tsadlib.datasets.dataset import Dataset, split_frame
from tsadlib.datasets.download import fetch
from tsadlib.events import Event, runs

N_TRAIN = 400
_GROUPS = {"valve1": range(16), "valve2": range(4), "other": range(1, 15)}


def skab_runs() -> list[str]:
    """Return the names of the 34 labelled runs.

    >>> skab_runs()[15:17]
    ['valve1/15', 'valve2/0']
    """
    return [f"{group}/{n}" for group, numbers in _GROUPS.items() for n in numbers]


def load_skab(run: str) -> Dataset:
    """Load one run of a water pump: eight sensors, and about 1,100 rows a second apart.

    ``run`` is one of :func:`skab_runs`. Its file (GPL-3.0) is downloaded to :func:`data_folder`.

    It has column names, and timestamps that skip the odd second. As in SKAB's protocol, ``train``
    is the first 400 rows, even in the one run where some of them are anomalous. Its events are the
    runs of 1 in the column ``anomaly``, and have no causes.

    >>> data = load_skab("valve1/0")
    >>> data.train.shape, data.columns[2]
    ((400, 8), 'Current')
    """
    if run not in skab_runs():
        raise ValueError(
            f"{run!r} is not a SKAB run. They are 'valve1/0' to 'valve1/15', 'valve2/0' to "
            "'valve2/3' and 'other/1' to 'other/14'."
        )
    table = pd.read_csv(fetch(f"skab/{run}.csv"), sep=";", index_col="datetime", parse_dates=True)
    events = [Event(*rows) for rows in runs(table["anomaly"].iloc[N_TRAIN:]).tolist()]
    sensors = table.drop(columns=["anomaly", "changepoint"])
    return split_frame(f"SKAB {run}", sensors, N_TRAIN, events)
