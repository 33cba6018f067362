"""The library against the plain MSCRED that the reader builds in the book."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tsadlib import MSCRED, mscred
from tsadlib.mscred.network import EncoderDecoder
from tsadlib.training.devices import seeded

CPU, SIZES = torch.device("cpu"), (2, 5, 4, 7)


@pytest.fixture(scope="module")
def plain(from_scratch):
    return from_scratch("24_build_mscred")


@pytest.fixture(scope="module")
def model(plain):
    settings = {"hidden_sizes": SIZES, "epochs": 1, "steps": 30, "learning_rate": 0.02}
    return MSCRED.paper(**settings, device="cpu").fit(plain.DATA.train)


def twin(plain, network, n_channels):
    copy = plain.Network(n_channels, SIZES).to(next(network.parameters()).dtype)
    copy.load_state_dict(network.state_dict())
    return copy


@pytest.mark.parametrize("n_channels", [2, 3, 5, 6, 8, 9, 30])
def test_the_network_and_its_gradient(plain, n_channels):
    with seeded(n_channels, CPU):
        ours = EncoderDecoder(n_channels, 3, SIZES).double()
        for weight in ours.parameters():
            torch.nn.init.normal_(weight, std=0.3)
        samples = torch.rand(2, 5, 3, n_channels, n_channels, dtype=torch.float64)
    theirs = twin(plain, ours, n_channels)
    outputs = ours(samples)[0], theirs(samples)
    assert_close(*outputs)
    for output in outputs:
        output.square().sum().backward()
    assert_close(*({n: w.grad for n, w in net.named_parameters()} for net in (ours, theirs)))


def test_the_samples_and_the_loss(plain, model):
    rows = model.scaler_(plain.DATA.test)
    samples = plain.cut(torch.tensor(rows, dtype=torch.float32))
    ours = model._rebuilder(rows, CPU).loss(torch.arange(99, 600, 10), lag=1)
    assert_close(ours, plain.loss(twin(plain, model.network_, 6)(samples), samples))


def test_the_scores_the_level_and_the_blame(plain, model):
    rows, scored = plain.DATA.test, slice(99, None, 10)
    samples = plain.cut(torch.tensor(model.scaler_(rows), dtype=torch.float32))
    residuals = plain.residuals(twin(plain, model.network_, 6), samples)
    np.testing.assert_allclose(model.explain(rows).residual[scored, 0], residuals, atol=1e-5)
    scores = model.decision_function(rows)[scored]
    assert scores.tolist() == plain.score(residuals).tolist()

    calmest = np.argsort(scores)[:2]
    level, alarms, blame = plain.diagnose(residuals, residuals[calmest], beta=1.01)
    assert 0 < alarms.sum() < len(alarms)
    assert mscred.alarm_level(scores[calmest], 1.01) == pytest.approx(level)
    np.testing.assert_allclose(model.channel_scores(rows)[scored][alarms.numpy()].sum(0), blame)
