"""MSCRED on the paper's synthetic set, and its cost. Times are CPU seconds on one thread.

synthetic  The default, its ablations and three baselines. Each is fitted once
           for each data seed, then meets shocks of two sizes. No label sets a level, and there is
           no preparation or sensor check, so every find is the method's own. f1 counts events;
           f1_echoes_forgiven also counts an alarm in the 100 rows after a shock as that shock's.
           recall_at_3 ranks channels over each labelled shock; event_recall_at_3 uses the
           detector's own events, and gives a missed shock 0.
speed      The paper's size against the network's plain form, one sample at a time. Both forms use
           the same weights and samples, and their results are checked to agree. Training is one
           batch's loss and gradients; scoring is a series' scores.
memory     The peak of a whole process that scores 100,000 rows of 38 channels at a stride of 1:
           Python, torch, the data, fitting and scoring.
"""

from functools import partial

import numpy as np
import torch
from sklearn.base import clone

from benchmarks.meters import alone, in_turns, megabytes, ratio, timed
from benchmarks.mscred_baselines import HistoricalAverage, LSTMEncoderDecoder, PreviousMatrix
from benchmarks.record import Experiment, grid
from tsadlib import MSCRED, datasets, metrics
from tsadlib.mscred import signature_matrices, soft_broken_cells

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
# A soft count, so that rounding cannot tip a cell over theta in one form only.
PAPER_SIZE = MSCRED.paper(epochs=0, soft_count=True, device="cpu")
EVERY_ROW = MSCRED(stride=1, device="cpu")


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


def synthetic(detector, seed):
    """Fit one detector; the training rows do not depend on the size of the shocks."""
    sets = {shock: datasets.make_shocked_waves(shock=shock, random_state=seed) for shock in SHOCKS}
    model = clone(DETECTORS[detector])
    _, fit_seconds = timed(lambda: model.fit(sets[SHOCKS[0]].train))
    losses = model.history_.validation_loss if isinstance(model, MSCRED) else []
    fitted = {"validation_loss": min(losses, default=None), "fit_seconds": fit_seconds}
    return [{"shock": shock} | judge(model, data) | fitted for shock, data in sets.items()]


def errors(network, rows, end):
    """Return one sample's reconstruction less its newest stack, by the plain form."""
    stacks = [signature_matrices(rows, t) for t in range(end - 40, end + 1, 10)]
    matrices = torch.tensor(np.array([stacks]), dtype=torch.float32)
    return network(matrices)[0][0] - matrices[0, -1]


def training(model, series, ends):
    rows, network = model.scaler_(series), model.network_

    def gradient():
        return torch.cat([weight.grad.flatten() for weight in network.parameters()]).numpy()

    def plain():
        network.zero_grad()
        for end in ends:
            (errors(network, rows, end).square().mean() / len(ends)).backward()
        return gradient()

    def ours():
        network.zero_grad()
        model._rebuilder(rows, torch.device("cpu")).loss(torch.tensor(ends), lag=1).backward()
        return gradient()

    return plain, ours


def scoring(model, series, ends):
    @torch.inference_mode()
    def plain():
        rows, scores = model.scaler_(series), []
        for end in ends:
            residual = errors(model.network_, rows, end).abs()
            scores.append(soft_broken_cells(residual[0].numpy(), model.theta).sum())
        return np.array(scores)

    return plain, lambda: model.decision_function(series)[ends]


def speed(task, samples):
    data = datasets.make_shocked_waves()
    model = clone(PAPER_SIZE).fit(data.train[:400])
    ends = [model.warmup_ + 10 * sample for sample in range(samples)]
    forms = {"training": training, "scoring": scoring}[task](model, data.test[: ends[-1] + 1], ends)
    (expected, result), seconds = in_turns(*forms, turns=5)
    np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())
    return ratio(*seconds)


def peaks(rows, channels):
    data = datasets.make_shocked_waves(n_channels=channels, n_rows=2 * rows)
    model = clone(EVERY_ROW).fit(data.train[:5000])
    before = megabytes("VmHWM")
    _, seconds = timed(lambda: model.decision_function(data.test))
    return {
        "peak_gb_before_scoring": before / 1000,
        "peak_gb": megabytes("VmHWM") / 1000,
        "all_matrices_gb": rows * len(model.windows) * channels**2 * 4 / 1e9,
        "score_seconds": seconds,
    }


def memory(rows, channels):
    return alone(partial(peaks, rows, channels), start="spawn")


ours = partial(Experiment, uses=["mscred"])
EXPERIMENTS = [
    ours(
        "mscred_synthetic",
        synthetic,
        grid(detector=DETECTORS, seed=range(5)),
        lambda detector, seed: DETECTORS[detector].get_params(),
    ),
    ours(
        "mscred_speed",
        speed,
        grid(task=["training"], samples=[1, 8, 16]) + grid(task=["scoring"], samples=[150]),
        lambda **_: PAPER_SIZE.get_params(),
    ),
    ours(
        "mscred_memory",
        memory,
        grid(rows=[100_000], channels=[38]),
        lambda **_: EVERY_ROW.get_params(),
    ),
]
