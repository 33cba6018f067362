"""Fast forms against plain ones, both sides in one run, in CPU seconds on one thread.

speed_ratios has four parts. Apart from Orion's, the two sides' results are checked to agree.

    threshold  the published rules against Orion's find_anomalies, on NASA's errors for one
               channel, with the same windows, widening, pruning and mirrored search
    oraclead   one streamed row at 38 channels: stacked LSTMs against a loop of nn.LSTM
    telemanom  one streamed row at 38 channels, likewise
    cores      fitting 38 and 81 channels in one process and in two; by the clock, the start of
               the processes included

metrics_speed is our metrics against tsb-ad's, and on a million rows: ours as the least of five
calls, tsb-ad's once. Both get the same alarms, so neither searches thresholds for them. Memory is
the peak that tracemalloc sees during the call.
"""

import runpy
import time
import tracemalloc
from collections.abc import Callable
from copy import copy
from importlib.metadata import distribution
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib.externals.loky import get_reusable_executor

from benchmarks.meters import ratio, timed
from benchmarks.oraclead import RECIPES, build
from benchmarks.record import Experiment, Row, grid
from benchmarks.smd import BUFFER
from benchmarks.speed import CHANNELS, schedule, series
from tsadlib import OracleAD, Telemanom, datasets, metrics
from tsadlib.detector import Detector
from tsadlib.smoothing import Smoother
from tsadlib.telemanom import Rules, find_events, forecast_errors, one_pass

NASA_CHANNELS = 81  # for the case "many" of cores


def with_loops(model: OracleAD) -> OracleAD:
    """Return the model with its plain network in the place of the stacked form."""
    plain = copy(model)
    plain._stacked = plain.network_
    return plain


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
    model = build(recipe).fit(rows)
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


def settings(part: str, case: str) -> Row:
    return (build(case) if part == "oraclead" else Telemanom()).get_params()


PEER_NAMES = {
    "auc_pr": "AUC-PR",
    "auc_roc": "AUC-ROC",
    "vus_pr": "VUS-PR",
    "vus_roc": "VUS-ROC",
    "f1": "Standard-F1",
    "point_adjusted_f1": "PA-F1",
    "range_f1": "R-based-F1",
    "affiliation_f1": "Affiliation-F",
}


def scored(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return labels with an anomaly of 3 to 150 rows in every 2,000, scores and alarms."""
    rng = np.random.default_rng(0)
    labels = np.zeros(n_rows, dtype=int)
    for start in range(0, n_rows - 1999, 2000):
        start += rng.integers(1, 1800)
        labels[start : start + rng.integers(3, 151)] = 1
    scores = rng.standard_normal(n_rows) + 2 * labels
    return labels, scores, (scores > 2.5).astype(int)


def ours(function: str, n_rows: int) -> Callable[[], Any]:
    """Return our call on a series of this length."""
    labels, scores, alarms = scored(n_rows)
    if function == "vus":
        return lambda: metrics.vus(labels, scores, BUFFER)
    return lambda: metrics.evaluate(labels, scores, alarms, buffer=BUFFER)


def against_tsb_ad(function: str) -> Row:
    """Time one function against its peer on 25,000 rows, then on long series."""
    from TSB_AD.evaluation.basic_metrics import generate_curve
    from TSB_AD.evaluation.metrics import get_metrics

    labels, scores, alarms = scored(25_000)
    values, seconds = timed(ours(function, 25_000), repeats=5)
    if function == "vus":
        theirs, peer_seconds = timed(lambda: generate_curve(labels, scores, BUFFER)[-2:])
    else:
        by_name, peer_seconds = timed(lambda: get_metrics(scores, labels, BUFFER, pred=alarms))
        values = [values[name] for name in PEER_NAMES]
        theirs = [by_name[name] for name in PEER_NAMES.values()]

    million = ours(function, 1_000_000)
    short, long = timed(ours(function, 100_000), repeats=5)[1], timed(million, repeats=5)[1]
    tracemalloc.start()
    million()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "speed_up": peer_seconds / seconds,
        "largest_difference": float(np.abs(np.subtract(values, theirs)).max()),
        "million_seconds": long,
        "million_over_100k": long / short,
        "million_megabytes": peak / 1e6,
    }


EXPERIMENTS = [
    Experiment(
        "speed_ratios",
        trial,
        [case for part in PARTS for case in grid(part=[part], case=PARTS[part][1])],
        settings,
        uses=["telemanom", "oraclead"],
        packages=["orion-ml"],
        needs="idle",
    ),
    Experiment(
        "metrics_speed",
        against_tsb_ad,
        grid(function=["vus", "evaluate"]),
        lambda function: {"buffer": BUFFER},
        packages=["tsb-ad"],
    ),
]
