"""The short cuts of the published models' benchmark give what the detectors themselves give."""

from functools import partial

import numpy as np
import pytest

from benchmarks import published
from tsadlib import OracleAD, datasets, metrics
from tsadlib.events import Event
from tsadlib.telemanom import Rules

WAVES = partial(datasets.make_shocked_waves, n_channels=4, n_rows=4000)
SMALL = {"hidden_sizes": (2, 2, 2, 2), "learning_rate": 0.01, "theta": published.THETAS[-1]}


@pytest.fixture(autouse=True)
def _keep_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "KEPT", tmp_path)


@pytest.mark.parametrize(
    "model",
    [
        published.Swept.paper(epochs=1, **SMALL),
        published.Swept.paper(epochs=1, forecast=True, **SMALL),
        published.AuthorsCode.paper(epochs=0, **SMALL),
    ],
    ids=["paper", "forecast", "authors"],
)
def test_the_sweep_counts_the_models_own_alarms(model, monkeypatch):
    monkeypatch.setattr(datasets, "make_shocked_waves", WAVES)
    monkeypatch.setattr(published, "SYNTHETIC", {"small": model})
    monkeypatch.setattr(published, "SIZES", (9.0,))
    monkeypatch.setattr(published, "PASSES", 1)
    rows, data = published.synthetic("small", seed=0, device="cpu"), WAVES(shock=0)
    fitted, _ = published.kept("small 0", "cpu", train=None)
    assert any(row["own_found"] for row in rows)
    for row in rows:
        events = fitted.detect(published.shocked(data.test, data.events, row["shape"], 9.0))
        assert row["own_found"] == published.count(data.events, events).found


@pytest.mark.parametrize("rules", [Rules(), Rules.published()], ids=["ours", "published"])
def test_kept_forecasts_give_telemanoms_own_events(rules, monkeypatch):
    data = datasets.make_spacecraft()
    data.test[700:720] += 30
    model = published.BARE(epochs=1, rules=rules)
    monkeypatch.setattr(datasets, "load_nasa", lambda _: data)
    monkeypatch.setattr(published, "NETWORKS", {"small": model})
    forecast, _ = published.forecasts("small", 0, "any", "cpu")
    model.set_params(value_range=(-1, 1), device="cpu")
    model.fit(data.train, commands=data.train_commands)
    expected = [(e.start, e.stop) for e in model.detect(data.test, commands=data.test_commands)]
    found = [(e.start, e.stop) for e in published.alarms(data, forecast, rules, model.p)]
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
