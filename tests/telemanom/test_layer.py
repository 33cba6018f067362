"""Telemanom under the alarm layer."""

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Telemanom
from tsadlib.telemanom import Rules

QUICK = {"epochs": 1, "steps": 60, "hidden": 8, "n_jobs": 1}
ROWS = np.arange(3000)
NOISE = np.random.default_rng(0).normal(0, 0.1, (3000, 4))


def test_a_commanded_jump_is_no_fault_but_a_frozen_sensor_is():
    heater = (ROWS % 900 >= 500) & (ROWS % 900 < 520)  # twice in training
    readings = NOISE[:, 0] + 2 * np.roll(heater, 1)
    readings[2600:2900] = readings[2600]
    readings[100] = 1e4
    model = Telemanom().fit(readings[:2000], commands=heater[:2000])
    assert [(event.start, event.stop) for event in model.set_aside_] == [(100, 101)]
    (event,) = model.detect(readings[2000:], commands=heater[2000:])
    assert (event.start // 100, event.stop // 100, event.details["kind"]) == (6, 9, "frozen")


def test_a_known_range_follows_the_treatment():
    rows = np.column_stack([ROWS + NOISE[:, 0], 500 + np.sin(ROWS / 3000) * 50, NOISE[:, 2]])
    settings = QUICK | {"steps": 1, "value_range": (0, 4000)}
    model = Telemanom(**settings, preparation={1: "trend"}).fit(rows)
    assert list(model.treatments_.values()) == ["counter", "trend", "plain"]
    assert model.scaler_.scale == pytest.approx([np.ptp(np.diff(rows[:, 0])) / 2, 2000, 2000])
    assert model.scaler_.centre == pytest.approx([1, 0, 2000], abs=0.1)
    model.fit(rows, commands=ROWS % 2)
    assert list(model.treatments_.values()) == ["plain", "trend", "plain"]


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("s_min", [[0, 1e3], np.array([0, 1e3]), {"b": 1e3}], ids=str)
def test_s_min_for_each_channel(s_min, checks, tmp_path):
    rows = pd.DataFrame(NOISE[:, :2], columns=["a", "b"])
    rows.iloc[2200:2230, 0] += 3
    rows.iloc[2700:2730, 1] += 3
    model = Telemanom(**QUICK, checks=checks).fit(rows[:1500])
    assert [event.causes for event in model.detect(rows[1500:])] == [["a"], ["b"]]
    model.set_params(s_min=s_min).save(tmp_path / "model")
    events = tsadlib.load(tmp_path / "model").detect(rows[1500:][["b", "a"]])
    assert [event.causes for event in events] == [["a"]]


def test_a_burst_like_one_long_ago_in_training_does_not_alarm():
    train, test = NOISE.copy(), NOISE[:1500][::-1].copy()
    train[100:130, 0] = test[900:930, 0] = 2 * (-1) ** ROWS[:30]
    model = Telemanom(**QUICK, preparation=False, checks=False, rules=Rules(record=0, spike=0))
    assert len(model.fit(train).detect(test)) == 1
    assert model.set_params(rules=Rules(record=0.6, spike=0)).detect(test) == []
