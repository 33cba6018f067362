"""The figures that need a GPU. Times are seconds by the clock, from NumPy arrays to NumPy arrays.

oraclead  rows a second at the paper's size and 38 channels, for a whole series and for single
          rows, beside the same weights in a loop of nn.LSTM; each after an untimed run
nasa      training the default Telemanom on every NASA channel, in processes that share the
          device; their start is included
methods   what tsadlib verify --device compares, at SMD's size
"""

from dataclasses import asdict
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.ratios import with_loops
from benchmarks.record import METHODS, Experiment, Row, grid
from benchmarks.speed import CHANNELS, MODELS, series
from tsadlib import OracleAD, Telemanom, datasets
from tsadlib.cli.hardware import clocked, compare
from tsadlib.training.devices import choose_device

WORKERS = 4


def oraclead(device: str, n_rows: int = 100_000) -> list[Row]:
    rows, found = series(n_rows, CHANNELS)[0], []
    model = OracleAD.paper(epochs=1, steps=1, batch_size=8, device=device).fit(rows[:50])
    ways = {
        "whole series": lambda model: model.decision_function(rows),
        "single rows": lambda model: np.concatenate([*map(model.stream().update, rows[:60])]),
    }
    for task, way in ways.items():
        calls = [partial(way, form) for form in (model, with_loops(model))]
        (scores, ours), (expected, plain) = [(call(), clocked(call)[1]) for call in calls]
        np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-5)
        rate = {"rows_per_second": (len(scores) - model.warmup_) / ours, "speed_up": plain / ours}
        found.append({"task": task, "seconds": ours} | rate)
    return found


def fit_channel(data: datasets.Dataset, device: str) -> None:
    model = Telemanom(value_range=(-1, 1), progress=False, device=device)
    model.fit(data.train, commands=data.train_commands)


def nasa(device: str, n_channels: int | None = None) -> list[Row]:
    names = list(datasets.nasa_channels())[:n_channels]
    tasks = [delayed(fit_channel)(datasets.load_nasa(name), device) for name in names]
    _, seconds = clocked(lambda: Parallel(min(WORKERS, len(tasks)))(tasks))
    return [{"task": f"train {len(tasks)} channels", "seconds": seconds}]


def methods(device: str) -> list[Row]:
    return [{"task": name} | asdict(compare(name, device, 25_000, CHANNELS)) for name in MODELS]


PARTS = {"oraclead": oraclead, "nasa": nasa, "methods": methods}


def trial(part: str, device: str) -> list[Row]:
    choose_device(device)
    return PARTS[part](device)


def settings(**_: str) -> Row:
    return {name: make().get_params() for name, make in MODELS.items()}


CASES = grid(part=PARTS, device=["cuda"])
EXPERIMENTS = [Experiment("gpu", trial, CASES, settings, uses=[*METHODS, "cli"], needs="gpu")]
