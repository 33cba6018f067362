"""The Server Machine Dataset, published and labelled by Su et al. (2019) under the MIT licence."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsadlib.datasets.dataset import Dataset
from tsadlib.datasets.download import fetch
from tsadlib.events import Event, runs

N_CHANNELS = 38
_GROUP_SIZES = {1: 8, 2: 9, 3: 11}


def smd_machines() -> list[str]:
    """Return the names of all 28 machines.

    >>> smd_machines()[7:10]
    ['1-8', '2-1', '2-2']
    """
    return [f"{group}-{n + 1}" for group, size in _GROUP_SIZES.items() for n in range(size)]


def load_smd(machine: str) -> Dataset:
    """Load one server: 38 channels, one row a minute, about 16 to 20 days in each series.

    ``machine`` is one of :func:`smd_machines`. Its files are downloaded to :func:`data_folder`.

    Its events are the runs of 1 in the published ``test_label``. An event's ``causes`` are the
    channels, counted from 0 and in no order of importance, of every line of
    ``interpretation_label`` that overlaps it. A few events have none.

    >>> data = load_smd("2-7")
    >>> data.train.shape, data.test.shape
    ((23696, 38), (23696, 38))
    """
    if machine not in smd_machines():
        raise ValueError(
            f"{machine!r} is not an SMD machine. They are '1-1' to '1-8', '2-1' to '2-9' and "
            "'3-1' to '3-11'."
        )

    def load(folder: str, read: Callable[[Path], Any]) -> Any:
        path = fetch(f"smd/{folder}/machine-{machine}.txt", check=read)
        try:
            return read(path)
        except ValueError as error:
            message = f"{path} is damaged; delete it to download it again. {error}"
            raise ValueError(message) from None

    train, test = load("train", _read_rows), load("test", _read_rows)
    labels = load("test_label", lambda path: _read_labels(path, len(test)))
    explained = load("interpretation_label", _read_causes)
    events = []
    for start, stop in runs(labels).tolist():
        lines = [line for line in explained if line.start < stop and start < line.stop]
        events.append(Event(start, stop, causes=sorted({c for line in lines for c in line.causes})))
    return Dataset(f"SMD {machine}", train, test, events)


def _read_rows(path: Path) -> NDArray[np.float64]:
    rows = np.loadtxt(path, delimiter=",", ndmin=2)
    if rows.shape[1] != N_CHANNELS or not np.isfinite(rows).all():
        raise ValueError(f"Expected {N_CHANNELS} columns of finite numbers; got {rows.shape}.")
    return rows


def _read_labels(path: Path, n_rows: int) -> NDArray[np.float64]:
    labels = np.loadtxt(path, ndmin=1)
    if labels.shape != (n_rows,) or not np.isin(labels, [0, 1]).all():
        raise ValueError(f"Expected a 0 or 1 for each of {n_rows} test rows; got {labels.shape}.")
    return labels


def _read_causes(path: Path) -> list[Event]:
    """Read lines such as ``10-20:1,38``, whose channels count from 1."""
    events = []
    for line in filter(str.strip, path.read_text().splitlines()):
        if not re.fullmatch(r"\d+-\d+:[\d,]*", "".join(line.split())):
            raise ValueError(f"Expected 'start-stop:channels'; got {line[:40]!r}.")
        start, stop, *channels = map(int, re.findall(r"\d+", line))
        events.append(Event(start, stop, causes=[channel - 1 for channel in channels]))
    return events
