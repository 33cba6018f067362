"""OracleAD's ablations at the default size, on SMD.

    python -m benchmarks.oraclead_ablations

The default network runs on ten machines, and each changed network on the three that the paper and
we have in common, without preparation. One training gives every way of joining the signals,
unsmoothed, as in the paper, unless their name says otherwise. hit_at_3 ranks causes by what goes
with the score: forecast errors, row sums of the deviation matrix, or both.
"""

import numpy as np

from benchmarks.record import Row, grid, parser, record
from benchmarks.smd import BUFFER, load
from tsadlib import OracleAD, metrics
from tsadlib.oraclead import dual_score
from tsadlib.smoothing import Smoother

TEN = ["1-2", "1-5", "2-1", "2-7", "3-2", "1-3", "1-8", "2-2", "2-3", "3-3"]
MACHINES = ["1-5", "2-3", "2-7"]
NETWORKS = {
    "default": {},
    "no reconstruction loss": {"reconstruction_weight": 0},
    "literal network": {"residual": False, "same_start": False, "forecast_first": False},
    "untrained": {"epochs": 1, "steps": 1, "learning_rate": 0},
    "L1 distance": {"distance": "l1"},
    "cosine distance": {"distance": "cosine"},
    "window 5": {"window": 5},
    "window 20": {"window": 20},
    "window 40": {"window": 40},
}


def trial(network: str, machine: str) -> list[Row]:
    """Train one network, and measure each score that can be made from it."""
    data = load(machine)
    model = OracleAD(**NETWORKS[network], preparation=False, checks=False).fit(data.train)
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
    causes = [event.causes for event in data.events]
    return [
        {
            "score": name,
            "best_threshold_f1": metrics.best_threshold_f1(data.labels, score).f1,
            "best_threshold_f1_grid200": metrics.best_threshold_f1(data.labels, score, grid=200).f1,
            "vus_pr": metrics.vus(data.labels, score, BUFFER).pr,
            "events_with_causes": sum(map(bool, causes)),
            "hit_at_3": metrics.hit_at_k(causes, metrics.rank_causes(blame, data.events)),
        }
        for name, (score, blame) in scores.items()
    ]


def settings(network: str, machine: str) -> Row:
    """Return what a case depends on."""
    return OracleAD(**NETWORKS[network], preparation=False, checks=False).get_params()


CASES = grid(network=["default"], machine=TEN)
CASES += grid(network=list(NETWORKS)[1:], machine=MACHINES)

if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    table = record("oraclead_ablations", trial, CASES, settings, fresh=args.fresh, jobs=args.jobs)
    common = table[table["machine"].isin(MACHINES)]
    print(common.pivot_table(["best_threshold_f1", "vus_pr"], ["network", "score"]).round(3))
