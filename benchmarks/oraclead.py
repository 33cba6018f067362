"""OracleAD's demo, ablations and cost.

demo       The two-event demo, over seeds of both the data and the network. A "rise" is a score's
           mean over an event divided by its mean over normal rows, which leave out the 20 rows
           after each event. "named" is the channel with the largest mean row sum in event 2, and
           "cause" the one with the largest mean of channel_scores.
ablations  The default network runs on ten SMD machines, and each changed network on three. One
           training gives every way of joining the signals, unsmoothed, as in the paper, unless
           their name says otherwise. hit_at_3 ranks causes by what goes with the score: forecast
           errors, row sums of the deviation matrix, or both.
cost       Rows scored in a CPU second on one thread, the best of three. The rows are noise and the
           networks have had one training step, since neither changes the work. "streamed" feeds
           one row a call, with the alarm rule running.

The first two have no preparation or sensor checks.
"""

from functools import partial

import numpy as np

from benchmarks.meters import timed
from benchmarks.record import Experiment, Row, grid
from benchmarks.smd import BUFFER, TEN, THREE, hits
from tsadlib import OracleAD, datasets, metrics
from tsadlib.oraclead import dual_score
from tsadlib.smoothing import Smoother

BARE = partial(OracleAD, preparation=False, checks=False)
LITERAL = {"residual": False, "same_start": False, "forecast_first": False}
MODELS = {
    "default": BARE,
    "no residual": partial(BARE, residual=False),
    "different starts": partial(BARE, same_start=False),
    "forecast last": partial(BARE, forecast_first=False),
    "literal network": partial(BARE, **LITERAL),
    "published recipe": OracleAD.paper,
}
NORMAL = np.r_[20:200, 280:450, 620:800]


def demo(model: str, seed: int) -> Row:
    """Train one model, and measure how each score answers each event."""
    data = datasets.make_two_events(random_state=seed)
    fitted = MODELS[model](random_state=seed).fit(data.train)
    signals, alarms = fitted.signals(data.test), fitted.predict(data.test)
    scores = {
        "prediction": signals.prediction,
        "structure": signals.structure,
        "product": signals.prediction * signals.structure,
    }
    row: Row = {}
    for number, event in enumerate(data.events, start=1):
        rows = np.arange(event.start, event.stop)
        judged = np.r_[NORMAL, rows]
        for name, score in scores.items():
            row[f"{name}_rise_{number}"] = score[rows].mean() / score[NORMAL].mean()
            row[f"{name}_auc_{number}"] = metrics.auc_roc(data.labels[judged], score[judged])
        row[f"flagged_{number}"] = alarms[rows].mean()
    return row | {
        "flagged_normal": alarms[NORMAL].mean(),
        "named": metrics.rank_causes(signals.row_sums, data.events)[1][0],
        "cause": metrics.rank_causes(fitted.channel_scores(data.test), data.events)[1][0],
    }


NETWORKS = {
    "default": {},
    "no reconstruction loss": {"reconstruction_weight": 0},
    "literal network": LITERAL,
    "untrained": {"epochs": 1, "steps": 1, "learning_rate": 0},
    "L1 distance": {"distance": "l1"},
    "cosine distance": {"distance": "cosine"},
    "window 5": {"window": 5},
    "window 20": {"window": 20},
    "window 40": {"window": 40},
}


def ablation(network: str, machine: str) -> list[Row]:
    """Train one network, and measure each score that can be made from it."""
    data = datasets.load_smd(machine)
    model = BARE(**NETWORKS[network]).fit(data.train)
    signals = model.signals(data.test)
    prediction, structure, errors = signals.prediction, signals.structure, np.abs(signals.errors)
    balanced = prediction / model.usual_prediction_ + structure / model.usual_structure_
    both = errors / model.usual_prediction_ + signals.row_sums / model.usual_row_sum_
    smoothed = Smoother(model.smoothing, 2.0)(balanced)
    scores = {
        "prediction": (prediction, errors),
        "structure": (structure, signals.row_sums),
        "product": (dual_score(prediction, structure), signals.row_sums),
        "sum": (dual_score(prediction, structure, "sum"), signals.row_sums),
        "balanced sum": (balanced, both),
        "balanced sum, smoothed": (smoothed, both),
    }
    return [
        {
            "score": name,
            "best_threshold_f1": metrics.best_threshold_f1(data.labels, score).f1,
            "best_threshold_f1_grid200": metrics.best_threshold_f1(data.labels, score, grid=200).f1,
            "vus_pr": metrics.vus(data.labels, score, BUFFER).pr,
            "events_with_causes": sum(bool(event.causes) for event in data.events),
            "hit_at_3": hits(data, blame),
        }
        for name, (score, blame) in scores.items()
    ]


RECIPES = {"default": OracleAD, "paper": OracleAD.paper}
# The sizes at which the paper reports its own rates.
CHANNELS = [25, 38, 51, 100, 400]
STREAMED = 10


def build(recipe: str, **_: int) -> OracleAD:
    """Return a model of the recipe's size that trains in no time."""
    return RECIPES[recipe](epochs=1, steps=1, batch_size=8, device="cpu")


def cost(recipe: str, channels: int) -> Row:
    """Time one size."""
    rows = np.random.default_rng(0).normal(size=(20_000 // channels, channels))
    model = build(recipe).fit(rows[:50])
    stream = model.stream()
    stream.update(rows[:20])
    _, at_once = timed(lambda: model.decision_function(rows), repeats=3)
    _, singly = timed(lambda: [stream.update(row[None]) for row in rows[:STREAMED]], repeats=3)
    return {
        "weights": sum(w.numel() for w in model.network_.parameters() if w.requires_grad),
        "rows_per_second": len(rows) / at_once,
        "streamed_rows_per_second": STREAMED / singly,
    }


ours = partial(Experiment, uses=["oraclead"])
EXPERIMENTS = [
    ours(
        "oraclead_demo",
        demo,
        grid(model=list(MODELS)[:-1], seed=range(10))
        + grid(model=["published recipe"], seed=range(3)),
        lambda model, seed: MODELS[model](random_state=seed).get_params(),
    ),
    ours(
        "oraclead_ablations",
        ablation,
        grid(network=["default"], machine=TEN) + grid(network=list(NETWORKS)[1:], machine=THREE),
        lambda network, machine: BARE(**NETWORKS[network]).get_params(),
    ),
    ours(
        "oraclead_cost",
        cost,
        grid(recipe=RECIPES, channels=CHANNELS),
        lambda **case: build(**case).get_params(),
    ),
]
