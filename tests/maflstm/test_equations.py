"""MAF-LSTM's equations against values worked by hand, in NumPy and in torch."""

import subprocess
import sys
from math import log

import numpy as np
import pytest
import torch

from tsadlib.maflstm import absolute_residuals, fuse, last_rows, scale_scores, scale_weights
from tsadlib.maflstm.network import MultiScaleForecaster


@pytest.fixture(params=["numpy", "torch"])
def array(request):
    convert = np.asarray if request.param == "numpy" else torch.from_numpy
    return lambda values: convert(np.array(values, dtype=float))


@pytest.mark.parametrize(
    ("window", "steps", "expected"),
    [
        (3, None, [7, 8, 9]),
        (3, 8, [7, 8, 9]),
        (6, 2, [5, 8]),
        (7, 3, [5, 8]),  # row 3 does not fill a block
        (10, 1, [4.5]),
    ],
)
def test_last_rows(array, window, steps, expected):
    past = array([[[t, -t] for t in range(10)]])
    assert last_rows(past, window, steps).tolist() == [[[value, -value] for value in expected]]


def test_scale_scores(array):
    # tanh(log 2) = 3/5 and tanh(log 3) = 4/5.
    states = array([[0, log(2)], [0, 0]])
    scores = scale_scores(states, array([[0, 1], [0, 0]]), array([0, log(3)]), array([5, -10]))
    np.testing.assert_allclose(scores, [3 - 8, 0 - 8])


def test_scale_weights_are_a_softmax_over_scales(array):
    scores = array([[0, log(2), log(5)], [900, 900, -900]])
    np.testing.assert_allclose(scale_weights(scores), [[1 / 8, 2 / 8, 5 / 8], [0.5, 0.5, 0]])


def test_fuse(array):
    states = array([[[8, 0], [0, 4], [-8, 8]]])
    assert fuse(states, array([[1 / 8, 2 / 8, 5 / 8]])).tolist() == [[-4, 6]]


def test_absolute_residuals(array):
    assert absolute_residuals(array([[1, 5]]), array([[4, 3]])).tolist() == [[3, 2]]


@pytest.fixture
def network():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = MultiScaleForecaster(2, 5, [2, 6])
        torch.nn.init.normal_(network.vector)
    return network


def test_wild_inputs_are_clipped(network):
    past = torch.tensor([1.0, -1.0]).expand(1, 6, 2)
    assert torch.equal(network(1e6 * past)[0], network(4 * past)[0])
    assert not torch.equal(network(3.9 * past)[0], network(4 * past)[0])


def test_the_network_stays_on_its_device():
    network = MultiScaleForecaster(2, 5, [2, 6], steps=3).to("meta")
    forecast, alpha = network(torch.empty(7, 6, 2, device="meta"))
    assert (forecast.shape, alpha.shape, forecast.is_meta) == ((7, 2), (7, 2), True)


def test_the_equations_do_not_load_torch():
    code = "import sys, tsadlib.maflstm; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
