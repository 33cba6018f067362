"""Detectors x machines x seeds on the Server Machine Dataset.

    python -m benchmarks.smd baselines
    python -m benchmarks.smd baselines --detectors Mahalanobis --machines 1-5 2-7 --jobs 2
    python -m benchmarks.smd mymodule:Mine      # a detector of your own, with its default settings

Each method has its own file, results/smd_METHOD.csv. Settings were chosen on the seven machines
marked "tuning", but for the alarm layer's rules for restless plants and the rows that MAF-LSTM's
covariance follows, which were chosen on all 13. Times are CPU seconds on one thread; score_seconds
is for scoring the test series once, without the alarm rule. Detectors that have a random_state are
given each seed in turn. Yours is run afresh every time, since its code may have changed, into
results/smd_mymodule.Mine.csv.
"""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from sklearn.base import clone

from benchmarks.record import Row, grid, parser, record, timed
from tsadlib import catalogue, datasets, metrics
from tsadlib.detector import Detector
from tsadlib.events import event_rows

TUNING = ["1-2", "1-5", "2-1", "2-7", "3-2", "1-6", "3-10"]
HELD_OUT = ["1-3", "1-8", "2-2", "2-3", "3-3", "3-5"]
BUFFER = 100

# What a method's file holds besides its defaults: a suffix to the name, and settings.
VARIANTS: dict[str, dict[str, Row]] = {
    "MAFLSTM": {
        ", fixed covariance": {"drift_memory": None},
        ", windows from periods": {"windows": "periods"},
    },
}
OURS = {catalogue.DETECTORS[name][1]: name for name in catalogue.METHODS}

load = datasets.load_smd


def detectors(method: str) -> dict[str, Detector]:
    """Return the detectors, by name, of one of our methods, "baselines", or "module:Class"."""
    if method == "baselines":
        return {
            name + suffix: catalogue.find(name)(smoothing=span)
            for name in catalogue.BASELINES
            for suffix, span in [("", 1), (", smoothed", 10)]
        }
    if method not in OURS and ":" not in method:
        raise ValueError(f"Choose from {', '.join(OURS)}, baselines, or module:Class.")
    kind = catalogue.find(OURS[method]) if method in OURS else resolve_name(method)
    if not (isinstance(kind, type) and issubclass(kind, Detector)):
        raise ValueError(f"{method} is not a subclass of tsadlib.Detector.")
    # In one process, or the workers' CPU time would not be counted.
    alone = {"n_jobs": 1} if "n_jobs" in kind().get_params() else {}
    variants = {"": {}} | VARIANTS.get(catalogue.label(kind), {})
    return {kind.__name__ + suffix: kind(**alone, **more) for suffix, more in variants.items()}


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


def trial(models: dict[str, Detector], machine: str, detector: str, seed: int) -> Row:
    """Measure one case."""
    model = clone(models[detector])
    if _is_random(model):
        model.set_params(random_state=seed)
    return {"split": split_of(machine)} | measure(model, load(machine))


def split_of(machine: str) -> str:
    """Say whether settings were chosen on this machine."""
    return "tuning" if machine in TUNING else "held out"


def _is_random(model: Detector) -> bool:
    return "random_state" in model.get_params()


def run(
    method: str,
    models: dict[str, Detector],
    machines: list[str] = TUNING + HELD_OUT,
    seeds: int = 1,
    **options: Any,
) -> pd.DataFrame:
    """Record what results/smd_METHOD.csv lacks. ``options`` are those of ``record``."""
    cases = [
        case
        for case in grid(machine=machines, detector=models, seed=range(seeds))
        if case["seed"] == 0 or _is_random(models[case["detector"]])
    ]

    def settings(detector: str, **_: Any) -> Row:
        return models[detector].get_params()

    return record(f"smd_{method}", partial(trial, models), cases, settings, **options)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Average over machines and seeds. For root cause, every labelled event counts once."""
    columns = ["vus_pr", "best_threshold_f1", "f1", "false_alarm_rate", "point_adjusted_f1"]
    table = table.assign(hits=table["hit_at_3"] * table["events_with_causes"])
    groups = table.groupby("detector", sort=False)
    return (
        groups[[*columns, "fit_seconds", "score_seconds"]]
        .mean()
        .assign(
            hit_at_3=groups["hits"].sum() / groups["events_with_causes"].sum(),
            machines=groups["machine"].nunique(),
        )
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("method", help=f"{', '.join(OURS)}, baselines, or module:Class")
    options.add_argument("--detectors", nargs="+", help="default: all of the method's")
    options.add_argument("--machines", nargs="+", default=TUNING + HELD_OUT)
    options.add_argument("--seeds", type=int, default=1, help="how many, counted from 0")
    args = options.parse_args()
    try:
        known = detectors(args.method)
    except (ValueError, ImportError, AttributeError) as error:
        options.error(str(error))
    if unknown := set(args.detectors or []) - set(known):
        options.error(f"unknown detectors {sorted(unknown)}; choose from {list(known)}")
    chosen = {name: known[name] for name in args.detectors or known}
    name, fresh = args.method.replace(":", "."), args.fresh or ":" in args.method
    table = run(name, chosen, args.machines, args.seeds, fresh=fresh, jobs=args.jobs)
    for split, rows in [*table.groupby("split"), ("all", table)]:
        print(f"\n{split} (VUS buffer {BUFFER})\n{summary(rows).round(3).to_string()}")
