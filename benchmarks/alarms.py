"""The alarm layer, with one setting for everything and no labels.

public     SMD, SKAB and NAB, for the default model and the Mahalanobis baseline: the whole layer,
           its score's alarms alone, its sensor checks alone, and no layer at all; NAB also as
           plain arrays, without its timestamps
faults     every plain fault on every background, for the same two
ablations  the Mahalanobis baseline with each rule of the layer turned off, on the plain faults
           and the tuning halves of the public sets

The tuning half of SKAB and of NAB is every other run or series, from the first. SMD's figures are
means over machines; SKAB pools the rows of its runs, as its protocol says.
"""

from collections import defaultdict
from contextlib import nullcontext
from copy import copy
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import smd
from benchmarks.record import Experiment, Row, grid
from tsadlib import MAFLSTM, Detector, Event, baselines, datasets, metrics
from tsadlib.alarms import Calibration, checks
from tsadlib.events import event_rows

DETECTORS = {"MAFLSTM": MAFLSTM, "Mahalanobis": baselines.Mahalanobis}
ARRAYS = "NAB, plain arrays"
LONE = ["spike", "step", "frozen", "collapse", "noise_burst"]  # also tried without partners
Found = list[tuple[datasets.Dataset, list[Event]]]


@cache
def half(name: str, split: str) -> list[datasets.Dataset]:
    if name == "SMD":
        return [datasets.load_smd(m) for m in (smd.TUNING if split == "tuning" else smd.HELD_OUT)]
    names = datasets.skab_runs() if name == "SKAB" else datasets.nab_series()
    load = datasets.load_skab if name == "SKAB" else datasets.load_nab
    return [load(each) for each in names[split != "tuning" :: 2]]


def inputs(data: datasets.Dataset, timed: bool = True) -> tuple[Any, Any]:
    return data.frames() if timed and data.train_times is not None else (data.train, data.test)


def summary(name: str, found: Found) -> Row:
    row: Row = {"series": len(found), "events": sum(len(events) for _, events in found)}
    if name.startswith("NAB"):
        return row | {"nab": metrics.nab_score([d.events for d, _ in found], [e for _, e in found])}
    pairs = [(data.labels, event_rows(events, len(data.test))) for data, events in found]
    if name == "SKAB":
        pairs = [tuple(map(np.concatenate, zip(*pairs, strict=True)))]
    f1 = [metrics.point_counts(*pair).f1 for pair in pairs]
    false = [metrics.false_alarm_rate(*pair) for pair in pairs]
    return row | {"f1": np.mean(f1), "false_alarm_rate": np.mean(false), "worst_rate": max(false)}


def parts(model: Detector) -> dict[str, Detector]:
    """Return one fitted model with all of its alarms, and with only some of them."""
    score, sensors = copy(model), copy(model)
    score.checks_ = None
    sensors.calibration_ = Calibration(model.calibration_.typical, 1e18)
    if "drift_memory" in model.get_params():
        sensors.set_params(drift_memory=None)  # its score is not used, so save the time
    return {"whole layer": model, "score alone": score, "checks alone": sensors}


def public(data: str, detector: str) -> list[Row]:
    found: dict[tuple[str, str], Found] = defaultdict(list)
    for split in ("tuning", "held out"):
        for series in half(data.split(",")[0], split):
            train, test = inputs(series, timed=data != ARRAYS)
            models = parts(DETECTORS[detector]().fit(train))
            if data != ARRAYS:
                models["no layer"] = DETECTORS[detector](preparation=False, checks=False).fit(train)
            for part, model in models.items():
                result = series, model.detect(test)
                found[part, split].append(result)
                found[part, "all"].append(result)
    return [{"part": p, "split": s} | summary(data, each) for (p, s), each in found.items()]


def failures(detector: str, data: datasets.Dataset) -> list[str]:
    train, test = inputs(data)
    return metrics.fault_failures(data, DETECTORS[detector]().fit(train).detect(test))


def faults(detector: str, seed: int) -> list[Row]:
    rows = []
    for number, case in enumerate(
        grid(fault=[None, *datasets.FAULTS], background=datasets.BACKGROUNDS)
    ):
        reasons = failures(detector, datasets.make_fault(**case, random_state=1000 * seed + number))
        case["fault"] = case["fault"] or "no fault"
        rows.append(case | {"passed": not reasons, "reason": "; ".join(reasons[:1])})
    return rows


def without(kind: str) -> tuple[str, Any]:
    deaf = [
        (k, view, 1e18 if k == kind else least, *more) for k, view, least, *more in checks.CHECKS
    ]
    return "alarms.checks.CHECKS", deaf


# Each rule, and what replaces it.
RULES: dict[str, tuple[str, Any]] = {
    "cleaning": ("preparation.cleaning.Cleaned._faults", lambda *_: []),
    "counters": ("preparation.treatments.is_counter", lambda _: False),
    "trends": ("preparation.treatments.wanders", lambda _: False),
    "seasons": ("preparation.seasons.DAYS", {}),
    "partners": ("preparation.residuals.PARTNERS", 0),
    "blaming one channel": ("preparation.residuals.ODD", np.inf),
    "allowing for a change of mode": ("preparation.residuals.commotion", lambda _: 1.0),
    **{f"{kind} check": without(kind) for kind in checks.KINDS},
    "doubting frayed relations": ("alarms.checks.SensorChecks._doubt", lambda *_: 1.0),
    "allowing for a restless plant": ("preparation.cleaning.restlessness", lambda _: 1.0),
    "learning from bursts": ("alarms.levels.MARGIN", 0.0),
    "following drift": ("alarms.levels.FOLLOW", 0.0),
    "release": ("alarms.checks.HOLD", 1.0),
    "accepting a lasting change": ("alarms.levels.PATIENCE", np.inf),
}


def ablations(off: str) -> Row:
    with patch(f"tsadlib.{RULES[off][0]}", RULES[off][1]) if off in RULES else nullcontext():
        passed = [row["passed"] for row in faults("Mahalanobis", 0)]
        lone = [
            datasets.make_fault(f, n_channels=1, random_state=s) for f in LONE for s in range(3)
        ]
        passed += [not failures("Mahalanobis", data) for data in lone]
        row: Row = {"faults_passed": sum(passed), "faults": len(passed)}
        for name in ("SMD", "SKAB", "NAB"):
            pairs = [(data, inputs(data)) for data in half(name, "tuning")]
            found = [(data, baselines.Mahalanobis().fit(a).detect(b)) for data, (a, b) in pairs]
            figures = summary(name, found)
            wanted = figures.keys() & {"f1", "false_alarm_rate", "nab"}
            row |= {
                key if key == "nab" else f"{name.lower()}_{key}": figures[key]
                for key in sorted(wanted)
            }
    return row


def settings(detector: str = "Mahalanobis", **_: Any) -> Row:
    return DETECTORS[detector]().get_params()


PUBLIC = grid(data=["SMD", "SKAB", "NAB", ARRAYS], detector=DETECTORS)
PLANTED = grid(seed=[100], detector=DETECTORS)  # the layer was tuned on lower seeds
EXPERIMENTS = [
    Experiment("alarms_public", public, PUBLIC, settings, uses=["maflstm"]),
    Experiment("alarms_faults", faults, PLANTED, settings, uses=["maflstm"]),
    Experiment("alarms_ablations", ablations, grid(off=["nothing", *RULES]), settings),
]
