"""Fast forms against plain ones, both sides in one run.

    pip install --no-deps orion-ml==0.7.1
    python -m benchmarks.speed_ratios threshold oraclead telemanom cores

threshold  the published rules against Orion's find_anomalies, on NASA's errors for one channel,
           with the same windows, widening, pruning and mirrored search
oraclead   one streamed row at 38 channels: stacked LSTMs against a loop of nn.LSTM
telemanom  one streamed row at 38 channels, likewise
cores      fitting 38 and 81 channels in one process and in two; run it on an idle machine

Times are CPU seconds on one thread, except that cores takes seconds by the clock, the start of its
processes included. Apart from Orion's, the two sides' results are checked to agree.
"""

import runpy
import time
from copy import copy
from importlib.metadata import distribution
from unittest.mock import patch

import numpy as np
import torch
from joblib.externals.loky import get_reusable_executor

from benchmarks.record import Row, grid, parser, record, timed
from benchmarks.speed import schedule, series
from tsadlib import OracleAD, Telemanom, datasets
from tsadlib.detector import Detector
from tsadlib.smoothing import Smoother
from tsadlib.telemanom import Rules, find_events, forecast_errors, one_pass

CHANNELS = 38
NASA_CHANNELS = 81  # for the case "many" of cores
RECIPES = {"default": OracleAD, "paper": OracleAD.paper}


def with_loops(model: OracleAD) -> OracleAD:
    """Return the model with its plain network in the place of the stacked form."""
    plain = copy(model)
    plain._stacked = plain.network_
    return plain


def ratio(plain: float, ours: float) -> Row:
    return {"plain_seconds": plain, "our_seconds": ours, "speed_up": plain / ours}


def streamed(model: Detector, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the scores of the rows after the warm-up, fed singly, and the time for one."""
    stream, first = model.stream(), model.warmup_ + 1
    for row in rows[:first]:
        stream.update(row)
    scores, seconds = timed(lambda: [stream.update(row) for row in rows[first:]])
    return np.concatenate(scores), seconds / len(scores)


def compare(plain, ours, turns: int = 3) -> Row:
    """Take turns, and keep each side's least time."""
    runs = [(plain(), ours()) for _ in range(turns)]
    (expected, _), (result, _) = runs[0]
    np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-5)
    return ratio(*(min(run[side][1] for run in runs) for side in (0, 1)))


def threshold(channel: str) -> Row:
    # Orion's package needs libraries that this one module of it does not.
    path = distribution("orion-ml").locate_file("orion/primitives/timeseries_anomalies.py")
    find_anomalies = runpy.run_path(str(path))["find_anomalies"]
    run, rules = datasets.load_nasa_run(channel), Rules.published()
    values = datasets.load_nasa(channel).test[run.rows, 0]
    errors = Smoother(105, None)(forecast_errors(values, run.forecast))
    same = {"window_size": rules.window, "window_step_size": rules.batch, "min_percent": 0.13}
    same |= {"anomaly_padding": rules.buffer, "lower_threshold": True, "fixed_threshold": False}
    with np.errstate(invalid="ignore"):
        _, plain = timed(lambda: find_anomalies(errors, np.arange(len(errors)), **same))
    return ratio(plain, timed(lambda: find_events(errors, values, rules), repeats=10)[1])


def oraclead(recipe: str) -> Row:
    rows = series(50, CHANNELS)[0]
    model = RECIPES[recipe](epochs=1, steps=1, batch_size=8, device="cpu").fit(rows)
    plain = with_loops(model)
    return compare(lambda: streamed(plain, rows), lambda: streamed(model, rows))


def telemanom(_: str) -> Row:
    rows = series(2200, CHANNELS)[0]
    model = Telemanom(**schedule("Telemanom", 1), n_jobs=1, device="cpu").fit(rows)
    rows = rows[: model.warmup_ + 1 + Rules().batch]

    def plain() -> tuple[np.ndarray, float]:
        with patch.object(one_pass, "FEW_ROWS", 0):
            return streamed(model, rows)

    return compare(plain, lambda: streamed(model, rows))


def cores(case: str) -> Row:
    rows = series(3000, NASA_CHANNELS if case == "many" else CHANNELS)[0]
    get_reusable_executor().shutdown(wait=True)  # so that every case pays for starting its workers

    def fit(n_jobs: int) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        model = Telemanom(n_jobs=n_jobs, device="cpu").fit(rows)
        seconds = time.perf_counter() - start
        return model.channel_scores(rows), seconds

    (expected, one), (result, two) = fit(1), fit(2)
    np.testing.assert_array_equal(result, expected)
    return ratio(one, two)


PARTS = {
    "threshold": (threshold, ["F-5"]),
    "oraclead": (oraclead, list(RECIPES)),
    "telemanom": (telemanom, ["default"]),
    "cores": (cores, ["default", "many"]),
}


def trial(part: str, case: str) -> Row:
    return PARTS[part][0](case)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("parts", nargs="+", choices=PARTS)
    args = options.parse_args()
    torch.set_num_threads(1)
    cases = [case for part in args.parts for case in grid(part=[part], case=PARTS[part][1])]
    print(record("speed_ratios", trial, cases, {"channels": CHANNELS}, fresh=args.fresh))
