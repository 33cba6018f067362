"""MSCRED at the paper's size, against the network's plain form, one sample at a time.

    python -m benchmarks.mscred_speed

Both forms use the same weights and the same samples of the synthetic set, and their results are
checked to agree. Training is one batch's loss and gradients; scoring is a series' scores. Times are
CPU seconds on one thread, the least of five turns taken in alternation.
"""

import numpy as np
import torch

from benchmarks.record import parser, record, timed
from tsadlib import MSCRED, datasets
from tsadlib.mscred import signature_matrices, soft_broken_cells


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


def trial(task, samples):
    data = datasets.make_shocked_waves()
    # A soft count, so that rounding cannot tip a cell over theta in one form only.
    model = MSCRED.paper(epochs=0, soft_count=True, device="cpu").fit(data.train[:400])
    ends = [model.warmup_ + 10 * sample for sample in range(samples)]
    forms = {"training": training, "scoring": scoring}[task](model, data.test[: ends[-1] + 1], ends)
    turns = [[timed(form) for form in forms] for _ in range(5)]
    (expected, _), (result, _) = turns[0]
    np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())
    plain, ours = np.min([[seconds for _, seconds in turn] for turn in turns], axis=0).tolist()
    return {"plain_seconds": plain, "our_seconds": ours, "speed_up": plain / ours}


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    sizes = [("training", 1), ("training", 8), ("training", 16), ("scoring", 150)]
    cases = [{"task": task, "samples": samples} for task, samples in sizes]
    print(record("mscred_speed", trial, cases, fresh=args.fresh).to_string())
