"""The Numenta Anomaly Benchmark, published and labelled by Ahmad et al. (2017); MIT licence."""

import json

import pandas as pd

from tsadlib.datasets.dataset import Dataset, split_frame
from tsadlib.datasets.download import checksums, fetch
from tsadlib.events import Event


def nab_series() -> list[str]:
    """Return the names of the 58 series, sorted.

    >>> "realKnownCause/nyc_taxi" in nab_series()
    True
    """
    files = [name for name in checksums() if name.startswith("nab/data/")]
    return sorted(name.removeprefix("nab/data/").removesuffix(".csv") for name in files)


def load_nab(name: str) -> Dataset:
    """Load one series of one channel. :func:`tsadlib.metrics.nab_score` judges alarms on it.

    ``name`` is one of :func:`nab_series`. Its files are downloaded to :func:`data_folder`.

    ``train`` is what NAB leaves unscored for learning: the first 15%, and 750 rows at most. It may
    hold anomalies. The events are the labelled windows, which all lie in ``test``. The timestamps
    are as published: eight series repeat some, and one also steps back.

    >>> data = load_nab("realKnownCause/nyc_taxi")
    >>> data.train.shape, len(data.events)
    ((750, 1), 5)
    """
    if name not in nab_series():
        raise ValueError(
            f"{name!r} is not a NAB series. nab_series() lists them; one is "
            "'realKnownCause/nyc_taxi'."
        )
    table = pd.read_csv(fetch(f"nab/data/{name}.csv"), index_col="timestamp", parse_dates=True)
    windows = json.loads(fetch("nab/labels/combined_windows.json").read_bytes())[f"{name}.csv"]
    n_train = min(len(table) * 15 // 100, 750)

    def test_row(time: str) -> int:
        return int((table.index == pd.Timestamp(time)).argmax()) - n_train

    events = [Event(test_row(first), test_row(last) + 1) for first, last in windows]
    return split_frame(f"NAB {name}", table, n_train, events)
