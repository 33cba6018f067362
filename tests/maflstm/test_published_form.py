"""The library against the model that the reader writes in "Build MAF-LSTM yourself"."""

import numpy as np
import pytest
import torch

from tsadlib import MAFLSTM
from tsadlib.maflstm.network import MultiScaleForecaster
from tsadlib.training.devices import seeded


@pytest.fixture(scope="module")
def book(from_scratch):
    return from_scratch("44_build_maflstm")


def test_forecasts(book):
    with seeded(0, torch.device("cpu")):
        library, plain = MultiScaleForecaster(2, 5, [2, 6]), book.Network(2, 5, [2, 6])
        torch.nn.init.normal_(library.vector, std=5)  # it starts at 0, which hides the attention
        windows = 3 * torch.randn(9, 8, 2)
    book.load(plain, library.state_dict())
    torch.testing.assert_close(library(windows)[0], plain(windows))


@pytest.mark.parametrize("distance", ["mahalanobis", "euclidean"])
def test_the_score_is_the_distance_under_the_validation_residuals(book, distance, monkeypatch):
    given, learn = [], MAFLSTM.learn
    monkeypatch.setattr(
        MAFLSTM, "learn", lambda self, data: given.append(data) or learn(self, data)
    )
    normal, rows = book.DATA.train, book.DATA.test
    model = MAFLSTM.paper(distance=distance, epochs=1, batches_per_epoch=10, device="cpu")
    plain = book.Network(4, 32, [4, 16, 64])
    book.load(plain, model.fit(normal).network_.state_dict())
    residuals = book.residuals(plain, *book.cut(normal, normal, 64))
    mean, covariance = book.usual(residuals[given[-1].held_out[64:]])
    if distance == "euclidean":
        covariance = np.eye(4) * covariance.diagonal().mean()
    scores = book.distance(book.residuals(plain, *book.cut(rows, normal, 64)), mean, covariance)
    np.testing.assert_allclose(model.decision_function(rows)[64:], scores, rtol=1e-4)
