"""The library against the plain Telemanom that the reader builds in the book."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from tsadlib import Telemanom, telemanom
from tsadlib.events import runs
from tsadlib.telemanom import forecasting
from tsadlib.telemanom.network import Forecaster
from tsadlib.training import Schedule

CHAPTER, Z = "15_build_telemanom", np.arange(2.5, 10.5, 0.5)


@pytest.fixture(scope="module")
def plain(from_scratch):
    return from_scratch(CHAPTER)


def test_forecasts_and_scores_at_the_published_size(plain):
    data, near = plain.DATA, slice(520, 850)
    model = Telemanom.paper(epochs=1, steps=1, batch_size=2, device="cpu")
    model.fit(data.train, commands=data.train_commands)
    network = plain.twin(model.network_[0].state_dict()).eval()
    rows, commands = data.test[near], data.test_commands[near]

    with torch.no_grad():
        first = network(plain.cut(plain.TEST[near], 250, 1)[0])[:, :1].numpy()
    in_degrees = plain.LOW + (first + 1) / 2 * (plain.HIGH - plain.LOW)
    np.testing.assert_allclose(model.forecast(rows, commands=commands)[250:], in_degrees, atol=1e-4)
    scores = plain.smooth(plain.forecast_errors(network, plain.TEST[near], 250), 105)
    ours = model.decision_function(rows, commands=commands)[250:]
    np.testing.assert_allclose(ours, scores, atol=1e-5)


def test_the_samples_the_loss_and_its_gradient(plain, monkeypatch):
    monkeypatch.setattr(forecasting, "train", lambda _, *given, progress: given[:3])
    ours, theirs = Forecaster(5, 8, 2, 0.3, 10), plain.Forecaster(5, 8, 10)
    theirs.load_state_dict(ours.state_dict())
    rows, schedule = plain.TRAIN[:90], Schedule(1, 64, 0.001)
    loss, *ends = forecasting.train_forecaster(
        ours, rows.numpy(), [slice(0, len(rows))], 20, 20, schedule, bar=False
    )
    windows, targets = plain.cut(rows, 20, 10)
    assert sorted(torch.cat(ends).tolist()) == [*range(19, 19 + len(windows))]

    ours.eval(), theirs.eval()
    values = loss(19 + torch.arange(len(windows))), plain.loss(theirs(windows), targets)
    assert_close(*values)
    pairs = zip(values, (ours, theirs), strict=True)
    assert_close(*(torch.autograd.grad(value, [*net.parameters()]) for value, net in pairs))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), buffer=st.sampled_from([0, 3, 30]))
def test_the_objective_and_the_threshold(plain, seed, buffer):
    errors = np.random.default_rng(seed).lognormal(sigma=0.7, size=300)
    levels = errors.mean() + Z * errors.std()
    expected = np.array([plain.objective(errors, level, buffer) for level in levels])
    np.testing.assert_allclose(telemanom.objective(errors, levels, buffer), expected)
    best = telemanom.dynamic_threshold(errors, Z, buffer)
    assert best == pytest.approx(plain.threshold(errors, buffer))

    for number, level in enumerate(levels):
        lengths = [stop - start for start, stop in plain.sequences(errors > level, buffer)]
        if len(lengths) > 5 or sum(lengths) >= len(errors) / 2:
            expected[number] = -np.inf
    np.testing.assert_allclose(telemanom.objective(errors, levels, buffer, sanity=True), expected)
    last_best = max(range(len(Z)), key=lambda number: (expected[number], number))
    assert telemanom.dynamic_threshold(errors, Z, buffer, True) == pytest.approx(levels[last_best])


@pytest.mark.parametrize(("window", "buffer"), [(300, 1), (750, 100), (2100, 100), (5000, 30)])
def test_the_levels_and_the_alarms(from_scratch, window, buffer):
    # The authors' code widens by one row less while it compares candidates.
    plain = from_scratch(CHAPTER, {"threshold(recent, buffer)": "threshold(recent, buffer - 1)"})
    scores = plain.smooth(np.random.default_rng(window).pareto(1.2, 4000) / 50, 105)
    rules = telemanom.Rules.equations(window=window, buffer=buffer)
    levels, events = telemanom.find_events(scores, 0 * scores, rules)
    expected, alarms = plain.raise_alarms(scores, window, buffer=buffer)
    np.testing.assert_allclose(levels, expected)
    assert [[event.start, event.stop] for event in events] == runs(alarms).tolist() != []
