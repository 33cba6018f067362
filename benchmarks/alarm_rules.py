"""Three alarm rules on the same scores: those of baselines.Mahalanobis() on ten SMD machines.

    python -m benchmarks.alarm_rules

With "all" of the training series, the test series is judged. With its "first quarter", the rest
of it is judged too, as normal rows: a model that is older, on a server that has drifted further.
"""

import numpy as np
import pandas as pd

from benchmarks import smd
from benchmarks.record import Row, grid, parser, record
from tsadlib import baselines, metrics
from tsadlib.alarms import BLOCK, MEMORY
from tsadlib.detector import HELD_OUT_SHARE

PERCENTILE = 99


def trial(machine: str, training: str) -> list[Row]:
    """Judge one machine's scores by each rule."""
    data = smd.load(machine)
    n_train = len(data.train) // {"all": 1, "first quarter": 4}[training]
    train, later = data.train[:n_train], np.concatenate([data.train[n_train:], data.test])
    labels = np.pad(data.labels, (len(later) - len(data.test), 0))

    model = baselines.Mahalanobis().fit(train)
    held_out = model.decision_function(train[-round(HELD_OUT_SHARE * n_train) :])
    scores = model.decision_function(later)
    both = pd.Series(np.concatenate([held_out, scores]))
    ratios = (both / both.rolling(BLOCK * MEMORY, min_periods=1).median()).to_numpy()
    held_out_ratios, ratios = np.split(ratios, [len(held_out)])
    alarms = {
        "fixed level": scores > np.percentile(held_out, PERCENTILE),
        "trailing median": ratios > np.percentile(held_out_ratios, PERCENTILE),
        "shared rule": model.predict(later),
    }
    return [
        {
            "split": smd.split_of(machine),
            "rule": rule,
            "f1": metrics.point_counts(labels, flags).f1,
            "false_alarm_rate": metrics.false_alarm_rate(labels, flags),
        }
        for rule, flags in alarms.items()
    ]


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    cases = grid(machine=smd.TUNING + smd.HELD_OUT, training=["all", "first quarter"])
    settings = baselines.Mahalanobis().get_params() | {"percentile": PERCENTILE}
    table = record("alarm_rules", trial, cases, settings, fresh=args.fresh, jobs=args.jobs)
    print(table.groupby(["training", "rule"])[["f1", "false_alarm_rate"]].mean().round(3))
