"""The network by hand, and its stacked form against the plain one."""

import numpy as np
import pytest
import torch

from tsadlib.oraclead import dissimilarity, three_term_loss
from tsadlib.oraclead.network import ChannelLSTMs, OracleNetwork
from tsadlib.oraclead.scoring import windows_at_once
from tsadlib.oraclead.stacked import StackedLSTMs, fastest, stacked
from tsadlib.training.devices import seeded

FORMS = {"plain": lambda lstms: lstms, "stacked": StackedLSTMs}


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0, torch.device("cpu")):
        yield


@pytest.mark.parametrize("form", FORMS)
def test_equation_3_by_hand(form):
    lstms, zeros = ChannelLSTMs(n_channels=1, size=1, layers=1), torch.zeros(1, 1, 1, 1)
    with torch.no_grad():
        # Write 1/2, keep 3/4 and read 1/4; the candidate is tanh(x + 2 h).
        lstms[0].weight_ih_l0[:, 0] = torch.tensor([0, 0, 1, 0])
        lstms[0].weight_hh_l0[:, 0] = torch.tensor([0, 0, 2, 0])
        lstms[0].bias_ih_l0[:] = torch.tensor([0, np.log(3), 0, -np.log(3)])
        states = FORMS[form](lstms)(torch.tensor([[[1.0], [-1.0]]]), (zeros, zeros))[0].flatten()
    first = np.tanh(1) / 2
    second = 0.75 * first + np.tanh(-1 + 2 * np.tanh(first) / 4) / 2
    np.testing.assert_allclose(states, np.tanh([first, second]) / 4, atol=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_a_later_call_carries_on(form):
    lstms, series = FORMS[form](ChannelLSTMs(3, 4, 2)), torch.randn(5, 6, 3)
    start = tuple(torch.randn(2, 2, 3, 5, 4))
    first, carried = lstms(series[:, :1], start)
    rest, carried = lstms(series[:, 1:], carried)
    torch.testing.assert_close((torch.cat([first, rest], 2), carried), lstms(series, start))


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("autoregressive", [False, True])
def test_the_stacked_form_gives_the_plain_results_and_gradients(layers, batch, autoregressive):
    network = OracleNetwork(3, 4, layers, 2, residual=True, autoregressive=autoregressive)
    past = torch.randn(batch, 6, 3)
    learned, results = [w for w in network.parameters() if w.requires_grad], []
    for form in (stacked(network), network):
        decoded, embeddings = form(past)
        results.append((decoded, embeddings, torch.autograd.grad(decoded.square().sum(), learned)))
    torch.testing.assert_close(*results)
    assert isinstance(network.encoder, ChannelLSTMs)


def test_only_large_batches_on_a_cpu_take_the_loop():
    network = OracleNetwork(38, 16, 1, 2)
    assert isinstance(fastest(network, 64).encoder, StackedLSTMs)
    assert fastest(network, 1024) is network
    feeding_back = OracleNetwork(38, 16, 1, 2, autoregressive=True)
    assert isinstance(fastest(feeding_back, 1024).decoder, StackedLSTMs)
    assert isinstance(fastest(network.to("meta"), 1024).encoder, StackedLSTMs)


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
def test_no_tensor_is_made_on_the_wrong_device(distance):
    network = OracleNetwork(3, 4, 2, 2, residual=True, autoregressive=True).to("meta")
    window = torch.empty(5, 6, 3, device="meta")
    decoded, embeddings = stacked(network)(window[:, :-1])
    matrix = dissimilarity(embeddings, distance)
    three_term_loss(window, decoded, matrix, network.sls).mean().backward()
    assert all(w.grad.is_meta for w in network.parameters() if w.requires_grad)


def test_batches_shrink_as_channels_grow():
    few, many = (windows_at_once(OracleNetwork(n, 2, 1, 1), 10) for n in (10, 2000))
    assert few > 1000
    assert many == 1
