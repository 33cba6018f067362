"""MSCRED, its ablations and three baselines on the paper's synthetic set.

    python -m benchmarks.mscred_synthetic
    python -m benchmarks.mscred_synthetic --detectors "MSCRED.paper()" --seeds 1

Each detector is fitted once for each data seed, then meets shocks of two sizes. No label sets a
level, and there is no preparation or sensor check, so every find is the method's own. f1 counts
events; f1_echoes_forgiven also counts an alarm in the 100 rows after a shock as that shock's.
recall_at_3 ranks channels over each labelled shock; event_recall_at_3 uses the detector's own
events, and gives a missed shock 0. Times are CPU seconds on one thread. The published recipe takes
minutes, so it is run only when named.
"""

from sklearn.base import clone

from benchmarks.mscred_baselines import HistoricalAverage, LSTMEncoderDecoder, PreviousMatrix
from benchmarks.record import grid, parser, record, timed
from tsadlib import MSCRED, datasets, metrics

SHOCKS = (1.5, 0.75)
DETECTORS = {
    "MSCRED()": MSCRED(),
    "no attention": MSCRED(attention=False),
    "no attention, 2 ConvLSTMs": MSCRED(attention=False, recurrent_layers=2),
    "no attention, 1 ConvLSTM": MSCRED(attention=False, recurrent_layers=1),
    "shown its target": MSCRED(forecast=False),
    "untrained": MSCRED(epochs=0),
    "previous matrix": PreviousMatrix(epochs=0, scored_scales=1),
    "historical average": HistoricalAverage(smoothing=10),
    "LSTM encoder-decoder": LSTMEncoderDecoder(smoothing=10),
}
DETECTORS = {n: m.set_params(preparation=False, checks=False) for n, m in DETECTORS.items()}
PUBLISHED = {"MSCRED.paper()": MSCRED.paper()}


def judge(model, data):
    """Measure a fitted detector on one test series."""
    events, score_seconds = timed(lambda: model.detect(data.test))
    blame = model.channel_scores(data.test)
    counts = metrics.event_counts(data.events, events)
    with_echoes = [(shock.start, shock.stop + 100) for shock in data.events]
    causes = [shock.causes for shock in data.events]
    named = [
        next((e.causes for e in events if e.start < shock.stop and e.stop > shock.start), [])
        for shock in data.events
    ]
    return {
        "found": counts.found,
        "false_alarms": counts.false_alarms,
        "f1": counts.f1,
        "f1_echoes_forgiven": metrics.event_counts(with_echoes, events).f1,
        "recall_at_3": metrics.recall_at_k(causes, metrics.rank_causes(blame, data.events), 3),
        "event_recall_at_3": metrics.recall_at_k(causes, named, 3),
        # For every detector here, the channels' scores add up to the row's.
        "vus_pr": metrics.vus(data.labels, blame.sum(axis=1), buffer=100)[1],
        "score_seconds": score_seconds,
    }


def trial(detector, seed):
    """Fit one detector; the training rows do not depend on the size of the shocks."""
    sets = {shock: datasets.make_shocked_waves(shock=shock, random_state=seed) for shock in SHOCKS}
    model = clone((DETECTORS | PUBLISHED)[detector])
    _, fit_seconds = timed(lambda: model.fit(sets[SHOCKS[0]].train))
    losses = model.history_.validation_loss if isinstance(model, MSCRED) else []
    fitted = {"validation_loss": min(losses, default=None), "fit_seconds": fit_seconds}
    return [{"shock": shock} | judge(model, data) | fitted for shock, data in sets.items()]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--detectors", nargs="+", choices=DETECTORS | PUBLISHED, default=DETECTORS)
    options.add_argument("--seeds", type=int, default=5, help="how many, counted from 0")
    args = options.parse_args()
    table = record(
        "mscred_synthetic",
        trial,
        grid(detector=args.detectors, seed=range(args.seeds)),
        lambda detector, seed: (DETECTORS | PUBLISHED)[detector].get_params(),
        fresh=args.fresh,
        jobs=args.jobs,
    )
    means = table.drop(columns="seed").groupby(["shock", "detector"], sort=False).mean()
    print(means.sort_index(level=0, sort_remaining=False).round(3).to_string())
