"""The library against the model that the reader writes in "Build OracleAD yourself"."""

import numpy as np
import pytest
import torch

from tsadlib import OracleAD, oraclead
from tsadlib.oraclead.network import OracleNetwork
from tsadlib.oraclead.stacked import StackedNetwork
from tsadlib.training.devices import seeded

CHAPTER = "34_build_oraclead"
# Each setting as the paper does not have it, and the same change to the chapter's code.
CHANGES = {
    "published": ({}, {}),
    "fed zeros": ({"autoregressive": False}, {"lstm(value, state)": "lstm(0 * value, state)"}),
    "residual": ({"residual": True}, {"return self.output(": "return u + self.output("}),
    "forecast first": (
        {"forecast_first": True},
        {"torch.cat(channels, dim=2)": "torch.cat(channels, dim=2).flip(1)"},
    ),
}


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0, torch.device("cpu")):
        yield


@pytest.mark.parametrize("form", [lambda plain: plain, StackedNetwork], ids=["plain", "stacked"])
@pytest.mark.parametrize("change", CHANGES)
def test_outputs_loss_and_gradient(from_scratch, change, form):
    settings, edits = CHANGES[change]
    book = from_scratch(CHAPTER, edits)
    library = OracleNetwork(3, 6, 2, 2, **{"autoregressive": True} | settings)
    for weight in (weight for weight in library.parameters() if weight.requires_grad):
        torch.nn.init.normal_(weight, std=0.6)  # so that attention is far from an even mean
    library.sls = oraclead.dissimilarity(torch.randn(3, 2))
    plain, windows = book.Network(3, 6, 2, 2), torch.randn(9, 7, 3, requires_grad=True)
    sls = book.load(plain, library.state_dict())

    decoded, embeddings = form(library)(windows[:, :-1])
    outputs = decoded, oraclead.dissimilarity(embeddings)
    expected = plain(windows[:, :-1])
    torch.testing.assert_close(outputs, expected, rtol=1e-4, atol=1e-5)
    losses = [
        oraclead.three_term_loss(windows, *outputs, library.sls).mean(),
        book.loss(windows, *expected, sls),
    ]
    torch.testing.assert_close(*losses)
    gradients = [torch.autograd.grad(loss, windows) for loss in losses]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_scores_and_blame_of_the_published_recipe(from_scratch):
    book = from_scratch(CHAPTER)
    normal, rows = book.DATA.train[:300], book.DATA.test
    model = OracleAD.paper(hidden_size=8, epochs=3, batch_size=32, learning_rate=0.02, device="cpu")
    plain = book.Network(6, 8, 2, 4)
    sls = book.load(plain, model.fit(normal).network_.state_dict())
    scores, blame = book.score(plain, sls, book.cut(rows, normal, 10))
    np.testing.assert_allclose(model.decision_function(rows)[9:], scores, rtol=1e-3)
    np.testing.assert_allclose(model.channel_scores(rows)[9:], blame, rtol=1e-3, atol=1e-5)
