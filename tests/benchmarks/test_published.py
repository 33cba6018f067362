"""The short cuts of the published models' benchmark give what the detectors themselves give."""

from functools import partial

import numpy as np
import pytest

from benchmarks import published
from tsadlib import OracleAD, Telemanom, datasets, metrics
from tsadlib.events import Event
from tsadlib.telemanom import Rules

WAVES = partial(datasets.make_shocked_waves, n_channels=4, n_rows=4000)
SMALL = {"hidden_sizes": (2, 2, 2, 2), "learning_rate": 0.01, "theta": published.THETAS[-1]}


@pytest.fixture(autouse=True)
def _remember_nothing():
    yield
    published.trained.cache_clear()
    published.forecasts.cache_clear()


def test_the_sweep_counts_the_models_own_alarms(monkeypatch):
    monkeypatch.setattr(datasets, "make_shocked_waves", WAVES)
    monkeypatch.setattr(published, "SWEPT", published.Swept.paper(epochs=1, **SMALL))
    monkeypatch.setattr(published, "SIZES", (9.0,))
    rows, data, fitted = published.synthetic("small", seed=0), WAVES(shock=0), published.trained(0)
    assert any(row["own_found"] for row in rows)
    for row in rows:
        events = fitted.detect(published.shocked(data.test, data.events, row["shape"], 9.0))
        assert row["own_found"] == published.count(data.events, events).found


def test_forecasts_give_telemanoms_own_events(monkeypatch):
    data = datasets.make_spacecraft()
    data.test[700:720] += 30
    model = Telemanom(epochs=1, rules=Rules.published(), preparation=False, checks=False)
    monkeypatch.setattr(datasets, "load_nasa", lambda _: data)
    monkeypatch.setattr(published, "NETWORKS", {"small": model})
    forecast = published.forecasts("small", 0, "any")
    model.set_params(value_range=(-1, 1)).fit(data.train, commands=data.train_commands)
    expected = [(e.start, e.stop) for e in model.detect(data.test, commands=data.test_commands)]
    found = [(e.start, e.stop) for e in published.alarms(data, forecast, model.p)]
    assert found == expected != []


def test_the_product_of_the_signals_is_the_published_score():
    data = datasets.make_two_events()
    model = OracleAD.paper(hidden_size=4, epochs=1, steps=2, batch_size=8).fit(data.train)
    expected = metrics.vus(data.labels, model.decision_function(data.test), published.BUFFER).pr
    np.testing.assert_allclose(published.fusions(model, data)["product_vus_pr"], expected)


def test_an_echo_is_forgiven_and_an_endless_alarm_is_not():
    shocks = [Event(1000, 1030)]
    assert published.count(shocks, [(1100, 1110)]) == metrics.Counts(1, 0, 0)
    assert published.count(shocks, [(0, 3000)]) == metrics.Counts(1, 9, 0)
    assert published.count(shocks, []) == metrics.Counts(0, 0, 1)
