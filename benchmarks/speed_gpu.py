"""The figures that need a GPU, and a check of its scores against the CPU's.

    python -m benchmarks.speed_gpu                          # records results/speed_gpu.csv
    python -m benchmarks.speed_gpu --device cpu --smoke     # tiny sizes; records nothing

oraclead  rows a second at the paper's size and 38 channels, for a whole series and for single
          rows, beside the same weights in a loop of nn.LSTM
nasa      training the default Telemanom on every NASA channel, with --workers processes sharing
          the device; their start is included
methods   each default's fit and score at SMD's size. The model is then saved and opened on the
          CPU: speed_up is against that copy, and difference is the largest between their scores,
          as a share of the largest score

Times are seconds by the clock, from NumPy arrays to NumPy arrays, with the device's queue empty at
both ends. Each timing but nasa's follows an untimed run, which loads the kernels.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed

from benchmarks.record import Row, grid, parser, record
from benchmarks.speed import METHODS, schedule, series
from benchmarks.speed_ratios import CHANNELS, with_loops
from tsadlib import OracleAD, Telemanom, datasets, load
from tsadlib.training.devices import choose_device
from tsadlib.training.workers import GPU_WORKERS


def clocked(call: Callable[[], Any], device: str) -> tuple[Any, float]:
    wait = torch.get_device_module(device).synchronize
    wait = partial(wait, device) if device.startswith("cuda") else wait
    wait()
    start, result = time.perf_counter(), call()
    wait()
    return result, time.perf_counter() - start


def oraclead(device: str, smoke: bool, **_: Any) -> list[Row]:
    rows, found = series(50 if smoke else 100_000, CHANNELS)[0], []
    model = OracleAD.paper(epochs=1, steps=1, batch_size=8, device=device).fit(rows[:50])
    single = rows[: 11 if smoke else 60]
    ways = {
        "whole series": lambda model: model.decision_function(rows),
        "single rows": lambda model: np.concatenate([*map(model.stream().update, single)]),
    }
    for task, way in ways.items():
        calls = [partial(way, form) for form in (model, with_loops(model))]
        (scores, ours), (expected, plain) = [(call(), clocked(call, device)[1]) for call in calls]
        np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-5)
        rate = {"rows_per_second": (len(scores) - model.warmup_) / ours, "speed_up": plain / ours}
        found.append({"task": task, "seconds": ours} | rate)
    return found


def fit_channel(data: datasets.Dataset, settings: Row) -> None:
    model = Telemanom(value_range=(-1, 1), progress=False, **settings)
    model.fit(data.train, commands=data.train_commands)


def nasa(device: str, smoke: bool, workers: int) -> list[Row]:
    channels = [datasets.load_nasa(name) for name in datasets.nasa_channels()][
        : 2 if smoke else None
    ]
    settings = {"device": device} | (schedule("Telemanom", 1) if smoke else {})
    tasks = [delayed(fit_channel)(data, settings) for data in channels]
    _, seconds = clocked(lambda: Parallel(workers)(tasks), device)
    return [{"task": f"train {len(channels)} channels", "seconds": seconds}]


def methods(device: str, smoke: bool, **_: Any) -> list[Row]:
    rows, found = series(*((400, 2) if smoke else (25_000, CHANNELS)))[0], []
    for name, make in METHODS.items():
        model = make(device=device, **schedule(name, 1)).fit(rows[:400, :2])
        if not smoke:
            model = type(model)(device=device)
        fitting = clocked(partial(model.fit, rows), device)[1]
        scores, scoring = clocked(partial(model.decision_function, rows), device)
        with TemporaryDirectory() as folder:
            model.save(Path(folder, "model"))
            on_cpu = load(Path(folder, "model"), device="cpu")
        expected, cpu_seconds = clocked(partial(on_cpu.decision_function, rows), "cpu")
        difference = abs(scores - expected).max() / expected.max()
        beside = {"speed_up": cpu_seconds / scoring, "difference": difference}
        found.append({"task": f"{name}: fit", "seconds": fitting})
        found.append({"task": f"{name}: score", "seconds": scoring} | beside)
    return found


PARTS = {"oraclead": oraclead, "nasa": nasa, "methods": methods}


def trial(part: str, device: str, workers: int, smoke: bool = False) -> list[Row]:
    on_cuda = device.startswith("cuda")
    hardware = {"hardware": torch.cuda.get_device_name(device)} if on_cuda else {}
    return [row | hardware for row in PARTS[part](device, smoke, workers=workers)]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options.add_argument("--device", default="cuda")
    options.add_argument("--workers", type=int, default=GPU_WORKERS)
    options.add_argument("--smoke", action="store_true", help="only check that everything runs")
    args = options.parse_args()
    try:
        choose_device(args.device)
    except ValueError as error:
        options.error(str(error))
    cases = grid(part=args.parts, device=[args.device], workers=[args.workers])
    if args.smoke:
        print(pd.DataFrame(row for case in cases for row in trial(**case, smoke=True)))
    else:
        print(record("speed_gpu", trial, cases, fresh=args.fresh))
