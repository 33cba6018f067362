"""The network by hand, and its stacked form against the plain one."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from tsadlib.oraclead import dissimilarity, three_term_loss
from tsadlib.oraclead.network import ChannelLSTMs, OracleNetwork
from tsadlib.oraclead.scoring import windows_at_once
from tsadlib.oraclead.stacked import FEW, StackedNetwork
from tsadlib.training.devices import seeded


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0, torch.device("cpu")):
        yield


def test_equation_3_by_hand():
    lstms, zeros = ChannelLSTMs(n_channels=1, size=1, layers=1), torch.zeros(1, 1, 1, 1)
    with torch.no_grad():
        # Write 1/2, keep 3/4 and read 1/4; the candidate is tanh(x + 2 h).
        lstms[0].weight_ih_l0[:, 0] = torch.tensor([0, 0, 1, 0])
        lstms[0].weight_hh_l0[:, 0] = torch.tensor([0, 0, 2, 0])
        lstms[0].bias_ih_l0[:] = torch.tensor([0, np.log(3), 0, -np.log(3)])
        states = lstms(torch.tensor([[[1.0], [-1.0]]]), (zeros, zeros))[0].flatten()
    first = np.tanh(1) / 2
    second = 0.75 * first + np.tanh(-1 + 2 * np.tanh(first) / 4) / 2
    np.testing.assert_allclose(states, np.tanh([first, second]) / 4, atol=1e-7)


def test_a_later_call_carries_on():
    lstms, series = ChannelLSTMs(3, 4, 2), torch.randn(5, 6, 3)
    start = tuple(torch.randn(2, 2, 3, 5, 4))
    first, carried = lstms(series[:, :1], start)
    rest, carried = lstms(series[:, 1:], carried)
    torch.testing.assert_close((torch.cat([first, rest], 2), carried), lstms(series, start))


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("batch", [1, FEW, FEW + 1])
@pytest.mark.parametrize("autoregressive", [False, True])
def test_the_stacked_form_scores_and_learns_as_the_plain_one(layers, batch, autoregressive):
    plain = OracleNetwork(3, 4, layers, 2, residual=True, autoregressive=autoregressive).double()
    other, past = deepcopy(plain), torch.randn(batch, 6, 3).double()
    stacked = StackedNetwork(other)
    torch.testing.assert_close(stacked.embed(past), plain.embed(past))
    torch.testing.assert_close(stacked(past), plain(past))
    for form in (stacked, plain):
        form(past)[0].square().sum().backward()
        for weight in form.parameters():
            weight.data -= 0 if weight.grad is None else weight.grad
    stacked.copy_to(other)
    torch.testing.assert_close(other.state_dict(), plain.state_dict())


@pytest.mark.parametrize("autoregressive", [False, True])
def test_forecast_first_reverses_the_decoder(autoregressive):
    network = OracleNetwork(3, 4, 2, 2, autoregressive=autoregressive)
    embeddings = torch.randn(5, 3, 4)
    oldest_first = network.decode(embeddings, 6)
    torch.testing.assert_close(network.forecast(embeddings, 6), oldest_first[:, -1])
    network.forecast_first = True
    torch.testing.assert_close(network.decode(embeddings, 6), oldest_first.flip(1))
    torch.testing.assert_close(network.forecast(embeddings, 6), oldest_first[:, 0])


@pytest.mark.parametrize("same_start", [False, True])
def test_same_start_treats_equal_channels_alike(same_start):
    network = OracleNetwork(3, 4, 2, 2, residual=True, same_start=same_start)
    decoded, _ = network(torch.randn(5, 4, 1).expand(5, 4, 3))
    assert torch.allclose(decoded[..., 0], decoded[..., 2], atol=1e-6) == same_start


@pytest.mark.parametrize("distance", ["l2", "l1", "cosine"])
@pytest.mark.parametrize("batch", [FEW, FEW + 1])
def test_no_tensor_is_made_on_the_wrong_device(distance, batch):
    network = OracleNetwork(3, 4, 2, 2, residual=True, autoregressive=True).to("meta")
    network, window = StackedNetwork(network), torch.empty(batch, 6, 3, device="meta")
    decoded, embeddings = network(window[:, :-1])
    matrix = dissimilarity(embeddings, distance)
    three_term_loss(window, decoded, matrix, network.sls).mean().backward()
    assert all(w.grad.is_meta for w in network.parameters())


def test_batches_shrink_as_channels_grow():
    few, many = (windows_at_once(OracleNetwork(n, 2, 1, 1), 10) for n in (10, 2000))
    assert few > 1000
    assert many == 1
