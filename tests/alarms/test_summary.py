"""Each event's sentence names the right sensor, the right kind of fault, and true numbers."""

import re

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import MAFLSTM, baselines, datasets
from tsadlib.alarms.joining import tell
from tsadlib.alarms.journal import OPENING
from tsadlib.alarms.summary import Witness
from tsadlib.steps import Alarm

WORDS = {
    "spike": "spiked",
    "step": "was too (high|low)",
    "ramp": "was too (high|low) .*: at first it typically read",
    "frozen": "was frozen at",
    "dead": "was frozen at",
    "collapse": "went quiet",
    "noise_burst": "swung off its course",
    "sign_flip": "stopped moving with sensor_",
    "holiday": "was too low",
}
TIMES = pd.date_range("2025-03-03", periods=1600, freq="15min")


def pump():
    noise = np.random.default_rng(0).normal(size=(3, 1600))
    columns = {"temp": 20 + 0.2 * noise[0], "bar": 3 + 0.1 * noise[1], "kWh": 2 + 0.1 * noise[2]}
    return pd.DataFrame(columns, TIMES)


def only_event(frame, model=None):
    frame = frame.assign(kWh=frame.kWh.cumsum())
    (event,) = (model or baselines.Mahalanobis()).fit(frame[:1000]).detect(frame[1000:])
    return event


def numbers(event):
    said = event.details["summary"].partition(":")[2]
    return [float(n.replace(",", "")) for n in re.findall(r"-?\d[\d,]*\.?\d*", said)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fault", WORDS)
def test_the_sentence_names_the_sensor_and_the_kind(fault, seed):
    data = datasets.make_fault(fault, random_state=seed)
    train, test = data.frames()
    events = baselines.Mahalanobis().fit(train).detect(test)
    event = max(events, key=lambda event: event.stop - event.start)
    sensors = "|".join(data.columns[i] for i in data.events[0].causes)
    assert re.match(f"({sensors}) {WORDS[fault]}", event.details["summary"]), event.details
    shares = event.details["shares"]
    assert len(shares) == len(event.causes)
    assert sum(shares) <= 1 + 1e-9
    assert sum(shares[: len(data.events[0].causes)]) > 0.9
    assert ("partner" in event.details) == (fault == "sign_flip")


@pytest.mark.parametrize("model", [baselines.Mahalanobis(), MAFLSTM(epochs=1)], ids=str)
def test_a_step_is_told_in_the_users_units_and_times(model):
    frame = pump()
    frame.iloc[1300:1340, 0] += 6
    event = only_event(frame, model)
    assert re.match(r"temp was too high for 10 hours \(40 rows\)", event.details["summary"])
    assert numbers(event) == pytest.approx([26, 20], abs=0.2)


def test_a_counter_is_told_by_its_rate():
    frame = pump()
    frame.iloc[1300:1340, 2] += 8
    event = only_event(frame)
    assert "rose by" in event.details["summary"]
    assert numbers(event) == pytest.approx([10, 2], abs=0.3)


def test_a_wild_reading_is_told_as_it_is():
    frame = pump()
    frame.iloc[1300, 1] = 9.9e37
    said = only_event(frame).details["summary"]
    assert said == "bar spiked for 15 minutes (1 row): it read 9.9e+37, where 2.99 was expected."


def test_without_checks_nothing_is_said_to_be_expected():
    rows = pump().to_numpy(copy=True)
    rows[1300, 1] = 12.5
    model = baselines.ZScore(checks=False).fit(rows[:1000])
    event = max(model.detect(rows[1000:]), key=lambda event: event.severity)
    assert event.details["summary"] == "Column 1 raised the score most for 1 row: it read 12.5."
    assert model.expected(rows) is model.expected_band_ is None


def test_normal_readings_lie_within_the_band_around_what_is_expected():
    data = datasets.make_fault("step", "seasons")
    (train, test), (fault,) = data.frames(), data.events
    model = baselines.ZScore().fit(train)
    expected = model.expected(test[test.columns[::-1]])[:, ::-1]
    outside = np.abs(test.to_numpy() - expected) > model.expected_band_
    assert outside[fault.start : fault.stop, fault.causes[0]].mean() > 0.95
    assert outside[data.labels == 0].mean() < 0.005


def test_a_stream_keeps_only_the_opening_of_an_event_that_never_ends():
    rows = np.random.default_rng(0).normal(size=(9000, 2))
    rows[1500:, 0] += np.arange(7500)
    stream = baselines.ZScore().fit(rows[:1000]).stream()
    for chunk in np.split(rows[1000:], 40):
        stream.update(chunk)
    assert len(stream.ongoing) == 1
    assert len(stream.journal.rows) < OPENING + 100


def test_a_methods_diagnosis_sees_the_same_rows_in_any_chunks():
    class Counting(tsadlib.Detector):
        def learn(self, data):
            pass

        def score_rows(self, rows, memory):
            return tsadlib.Scored(np.abs(rows).max(axis=1), np.abs(rows), evidence=rows)

        def diagnose(self, event, evidence):
            return {"seen": len(evidence), "first": round(evidence[0, 0])}

    rows = np.random.default_rng(0).normal(size=(1400, 2))
    rows[1100:1103, 0] = 50
    model = Counting().fit(rows[:1000])
    stream = model.stream()
    for row in rows[1000:]:
        stream.update(row)
    (event,) = model.detect(rows[1000:])
    assert stream.events[0].details == event.details
    assert event.details["seen"] == event.stop - event.start + 50
    assert event.details["first"] == pytest.approx(50, abs=3)


def test_the_transformers_faults_are_told_for_what_they_are():
    data = datasets.make_transformer()
    times = pd.date_range("2026-01-01", periods=6000, freq="15min")
    frame = pd.DataFrame(np.vstack([data.train, data.test]), times, datasets.TRANSFORMER_CHANNELS)
    events = baselines.Mahalanobis().fit(frame[:4000]).detect(frame[4000:])
    assert [event.details["summary"].partition(" for ")[0] for event in events] == [
        "current spiked",
        "temperature was too high",
        "temperature swung off its course",
        "power stopped moving with current",
    ]


def test_a_brief_check_does_not_take_the_blame_for_a_long_event():
    long = Alarm(0, start=100, stop=600, severity=1, shares={0: 0.7, 1: 0.3, 2: 0.0})
    brief, most = (Alarm(2, 100, stop, severity=9, kind="shift") for stop in (130, 500))
    assert tell([long, brief]).causes == [0, 1, 2]
    assert tell([long, brief]).details["shares"] == [0.7, 0.3, 0]
    assert tell([long, most]).causes == [2, 0, 1]


def test_recurring_dropouts_are_counted():
    frame = pump()
    frame.iloc[1100:1300:20, 0] = 0
    said = only_event(frame).details["summary"]
    assert said.startswith("temp spiked 10 times in 45 hours (181 rows): at one point it read 0,")


def test_a_dead_trend_is_told_by_its_frozen_value_and_ends_at_its_repair():
    frame = pump()
    frame["temp"] += 0.004 * np.arange(1600)
    frame.iloc[1100:1300, 0] = 0
    event = only_event(frame)
    assert event.details["summary"] == "temp was frozen at 0 for 2.1 days (200 rows)."
    assert event.stop < 350


def test_a_pulse_is_quoted_by_its_own_reading_and_not_by_the_return_from_it():
    read, expected = np.array([7.0, 7, 7, 5]), np.array([5.6, 7, 7, 6.9])
    saw = Witness(read, expected, (read - expected) / 0.05, size=0.05, times=1)
    assert saw.against() == "7.0, where 5.6 was expected"
