"""OracleAD on its two-event demo, over ten seeds of both the data and the network.

    python -m benchmarks.oraclead_demo

A "rise" is a score's mean over an event divided by its mean over normal rows, which leave out the
20 rows after each event. "named" is the channel with the largest mean row sum in event 2, and
"cause" the one with the largest mean of channel_scores. The published recipe runs on three seeds.
No model has preparation or sensor checks.
"""

from functools import partial

import numpy as np

from benchmarks.record import Row, grid, parser, record
from tsadlib import OracleAD, datasets, metrics

MODELS = {
    "default": OracleAD,
    "no residual": partial(OracleAD, residual=False),
    "different starts": partial(OracleAD, same_start=False),
    "forecast last": partial(OracleAD, forecast_first=False),
    "literal network": partial(OracleAD, residual=False, same_start=False, forecast_first=False),
    "published recipe": OracleAD.paper,
}
MODELS = {name: partial(make, preparation=False, checks=False) for name, make in MODELS.items()}
NORMAL = np.r_[20:200, 280:450, 620:800]


def trial(model: str, seed: int) -> Row:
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


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    cases = grid(model=MODELS, seed=range(10))
    table = record(
        "oraclead_demo",
        trial,
        [case for case in cases if case["model"] != "published recipe" or case["seed"] < 3],
        lambda model, seed: MODELS[model](random_state=seed).get_params(),
        fresh=args.fresh,
        jobs=args.jobs,
    )
    table[["named", "cause"]] = table[["named", "cause"]] == 2
    print(table.drop(columns="seed").groupby("model", sort=False).mean().round(2).T.to_string())
