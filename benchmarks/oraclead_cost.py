"""How many rows a second OracleAD scores, as the number of channels grows.

    python -m benchmarks.oraclead_cost

Times are CPU seconds on one thread, the least of three. The rows are noise and the networks have
had one training step, since neither changes the work. "streamed" feeds one row a call, with the
alarm rule running.
"""

import numpy as np

from benchmarks.record import Row, grid, parser, record, timed
from tsadlib import OracleAD

RECIPES = {"default": OracleAD, "paper": OracleAD.paper}
# The sizes at which the paper reports its own rates.
CHANNELS = [25, 38, 51, 100, 400]
STREAMED = 10


def build(recipe: str, **_: int) -> OracleAD:
    """Return a model of the recipe's size that trains in no time."""
    return RECIPES[recipe](epochs=1, steps=1, batch_size=8, device="cpu")


def trial(recipe: str, channels: int) -> Row:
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


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    table = record(
        "oraclead_cost",
        trial,
        grid(recipe=RECIPES, channels=CHANNELS),
        lambda **case: build(**case).get_params(),
        fresh=args.fresh,
        jobs=args.jobs,
    )
    print(table.to_string(index=False))
