"""MAF-LSTM's ablations and extensions.

ablations  The three ablations on three SMD machines and on MSL, of MAFLSTM.paper() and of the
           default without its alarm layer. The single scale is the middle window. "paper" also
           gets a variant with the default shrinkage. MSL is its 27 channels joined end to end,
           with the telemetry and the 54 command flags as 55 columns. Both F1 values use the best
           threshold, which the test labels choose. Random scores show what point adjustment alone
           is worth.
drift      The two extensions on a simulated transformer that ages. Each series has 30,000 test
           rows and twelve faults. A fault is found if any of its rows is in alarm, and a false
           alarm is a run of alarms that touches no fault. false_alarm_rate is the share of normal
           rows in alarm, so it also counts the smoothed score's decay after each fault. With the
           layer "off" the alarms are the score's runs above a fixed level. With it "on", the
           default, the level can learn and the sensor checks raise alarms too.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.record import Experiment, Row, grid
from benchmarks.smd import BUFFER, THREE
from tsadlib import MAFLSTM, datasets, metrics
from tsadlib.baselines import RandomScore
from tsadlib.events import event_rows

LAYERS: dict[str, Row] = {"off": {"preparation": False, "checks": False}, "on": {}}
RECIPES = {"paper": MAFLSTM.paper, "default": partial(MAFLSTM, **LAYERS["off"])}
VARIANTS: dict[str, Row] = {
    "full": {},
    "one scale": {"windows": [16]},
    "equal weights": {"attention": False},
    "Euclidean": {"distance": "euclidean"},
    "shrunk": {"shrinkage": MAFLSTM().shrinkage},
}
RUNS = [
    *grid(recipe=["paper"], variant=VARIANTS, seed=range(3)),
    *grid(recipe=["default"], variant=list(VARIANTS)[:-1], seed=range(3)),
    *grid(recipe=["random"], variant=["full"], seed=range(3)),
]


@cache
def joined_msl() -> datasets.Dataset:
    """Return MSL as one series of 55 columns, its channels in alphabetical order."""
    names = sorted(name for name, craft in datasets.nasa_channels().items() if craft == "MSL")
    train, test, events, offset = [], [], [], 0
    for data in map(datasets.load_nasa, names):
        train.append(np.hstack([data.train, data.train_commands]))
        test.append(np.hstack([data.test, data.test_commands]))
        events += [replace(e, start=e.start + offset, stop=e.stop + offset) for e in data.events]
        offset += len(data.test)
    return datasets.Dataset("MSL", np.vstack(train), np.vstack(test), events)


def detector(recipe: str, variant: str, seed: int) -> MAFLSTM | RandomScore:
    if recipe == "random":
        return RandomScore(random_state=seed)
    return RECIPES[recipe](random_state=seed, **VARIANTS[variant])


def ablation(data: str, recipe: str, variant: str, seed: int) -> Row:
    series = joined_msl() if data == "MSL" else datasets.load_smd(data)
    scores = detector(recipe, variant, seed).fit(series.train).decision_function(series.test)
    return {
        "f1": metrics.best_threshold_f1(series.labels, scores).f1,
        "adjusted_f1": metrics.best_threshold_point_adjusted_f1(series.labels, scores).f1,
        "vus_pr": metrics.vus(series.labels, scores, buffer=BUFFER)[1],
    }


SERIES = {"n_test": 30_000, "rounds": 3}
AGEING = [0.0, 1.0, 2.0]
WINDOWS = {"default": MAFLSTM().windows, "periods": "periods"}
MEMORIES = {"fixed": None, "following": MAFLSTM().drift_memory}


def judge(model: MAFLSTM, data: datasets.Dataset) -> Row:
    scores, _, events = model.judge(data.test)
    alarms = event_rows(events, len(scores))
    counts = metrics.event_counts(data.labels, alarms)
    return {
        "false_alarms": counts.false_alarms,
        "false_alarm_rate": metrics.false_alarm_rate(data.labels, alarms),
        "found": counts.found,
        "faults": len(data.events),
        "vus_pr": metrics.vus(data.labels, scores, buffer=BUFFER)[1],
    }


def drift(windows: str, layer: str, seed: int) -> list[Row]:
    series = [datasets.make_transformer(**SERIES, ageing=a, random_state=seed) for a in AGEING]
    # Neither the ageing nor the memory has a part in training, so one fit serves all.
    model = MAFLSTM(windows=WINDOWS[windows], random_state=seed, **LAYERS[layer])
    model.fit(series[0].train)
    return [
        {"ageing": ageing, "covariance": covariance}
        | judge(model.set_params(drift_memory=memory), data)
        for ageing, data in zip(AGEING, series, strict=True)
        for covariance, memory in MEMORIES.items()
    ]


EXPERIMENTS = [
    Experiment(
        "maflstm_ablations",
        ablation,
        [{"data": data} | run for data in [*THREE, "MSL"] for run in RUNS],
        lambda data, **run: detector(**run).get_params(),
        uses=["maflstm"],
    ),
    Experiment(
        "maflstm_drift",
        drift,
        grid(windows=WINDOWS, layer=LAYERS, seed=range(5)),
        lambda **_: MAFLSTM().get_params() | SERIES | {"ageing": AGEING},
        uses=["maflstm"],
    ),
]
