"""Each method, and the baselines, on 13 machines of the Server Machine Dataset.

Settings were chosen on the seven machines marked "tuning", but for the alarm layer's rules for
restless plants and the rows that MAF-LSTM's covariance follows, which were chosen on all 13. Times
are CPU seconds on one thread; score_seconds is for scoring the test series once, without the alarm
rule. A reader's detector, named as module:Class, goes into smd_module.Class.csv.
"""

from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from benchmarks.meters import timed
from benchmarks.record import METHODS, Experiment, Row, grid
from tsadlib import catalogue, datasets, metrics
from tsadlib.detector import Detector
from tsadlib.events import event_rows

TUNING = ["1-2", "1-5", "2-1", "2-7", "3-2", "1-6", "3-10"]
HELD_OUT = ["1-3", "1-8", "2-2", "2-3", "3-3", "3-5"]
TEN = TUNING[:5] + HELD_OUT[:5]
THREE = ["1-5", "2-3", "2-7"]  # those that OracleAD's paper and we have in common
BUFFER = 100

# What a method's file holds besides its defaults: a suffix to the name, and settings.
VARIANTS: dict[str, dict[str, Row]] = {
    "MAFLSTM": {
        ", fixed covariance": {"drift_memory": None},
        ", windows from periods": {"windows": "periods"},
    },
}
OURS = {catalogue.DETECTORS[name][1]: name for name in catalogue.METHODS}


def split_of(machine: str) -> str:
    """Say whether settings were chosen on this machine."""
    return "tuning" if machine in TUNING else "held out"


def default(kind: type[Detector], **settings: Any) -> Detector:
    """Return a detector that stays in one process, or its workers' CPU time would not count."""
    alone = {"n_jobs": 1} if "n_jobs" in kind().get_params() else {}
    return kind(**alone, **settings)


def detectors(method: str) -> dict[str, Detector]:
    """Return the detectors, by name, of one of our methods, "baselines", or "module:Class"."""
    if method == "baselines":
        return {
            name + suffix: catalogue.find(name)(smoothing=span)
            for name in catalogue.BASELINES
            for suffix, span in [("", 1), (", smoothed", 10)]
        }
    kind = catalogue.find(OURS[method]) if method in OURS else resolve_name(method)
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise ValueError(f"{method} is not a subclass of tsadlib.Detector.")
    variants = {"": {}} | VARIANTS.get(catalogue.label(kind), {})
    return {kind.__name__ + suffix: default(kind, **more) for suffix, more in variants.items()}


def hits(data: datasets.Dataset, blame: np.ndarray) -> float:
    """Return the share of events with a true cause among the three channels most blamed."""
    causes = [event.causes for event in data.events]
    return metrics.hit_at_k(causes, metrics.rank_causes(blame, data.events), 3)


def measure(model: Detector, data: datasets.Dataset) -> Row:
    """Fit a detector on any data set, and return its metrics and times."""
    _, fit_seconds = timed(lambda: model.fit(data.train))
    blame, score_seconds = timed(lambda: model.channel_scores(data.test))
    scores, _, alarms = model.judge(data.test)
    result = metrics.evaluate(data.labels, scores, event_rows(alarms, len(scores)), buffer=BUFFER)
    causes = [event.causes for event in data.events]
    rankings = metrics.rank_causes(blame, data.events)
    return result | {
        "events_with_causes": sum(map(bool, causes)),
        "hit_at_3": metrics.hit_at_k(causes, rankings, 3),
        "recall_at_3": metrics.recall_at_k(causes, rankings, 3),
        "fit_seconds": fit_seconds,
        "score_seconds": score_seconds,
    }


def experiment(method: str) -> Experiment:
    """Return the experiment that runs ``detectors(method)`` on every machine."""
    models = detectors(method)

    def model(detector: str, seed: int) -> Detector:
        chosen = clone(models[detector])
        is_random = "random_state" in chosen.get_params()
        return chosen.set_params(random_state=seed) if is_random else chosen

    def trial(machine: str, detector: str, seed: int) -> Row:
        data = datasets.load_smd(machine)
        return {"split": split_of(machine)} | measure(model(detector, seed), data)

    return Experiment(
        f"smd_{method.replace(':', '.')}",
        trial,
        grid(machine=TUNING + HELD_OUT, detector=models, seed=[0]),
        lambda machine, **case: model(**case).get_params(),
        uses=[method] if method in METHODS else [],
    )


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Average over each split's machines. For root cause, every labelled event counts once."""
    columns = ["vus_pr", "best_threshold_f1", "f1", "false_alarm_rate", "point_adjusted_f1"]
    table = table.assign(hits=table["hit_at_3"] * table["events_with_causes"])
    groups = pd.concat([table, table.assign(split="all")]).groupby(
        ["split", "detector"], sort=False
    )
    return (
        groups[[*columns, "fit_seconds", "score_seconds"]]
        .mean()
        .assign(
            hit_at_3=groups["hits"].sum() / groups["events_with_causes"].sum(),
            machines=groups["machine"].nunique(),
        )
    )


EXPERIMENTS = [experiment(method) for method in ["baselines", *OURS]]
