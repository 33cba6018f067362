"""The faults that an operator would see at a glance, and what the layer makes of them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tsadlib import MAFLSTM, baselines, catalogue, datasets, load, metrics

CASES = [(fault, "plain") for fault in datasets.FAULTS]
CASES += [("step", background) for background in datasets.BACKGROUNDS[1:]]


def events_of(model, data):
    train, test = (data.train, data.test) if data.train_times is None else data.frames()
    return model.fit(train).detect(test)


def misses(model, seed, n_channels=None):
    """Try every case. Faults in one plant share its training rows, and so one fit."""
    found, fitted = {}, None
    for fault, background in CASES:
        n_test = 8000 if background == "plain" and fault != "holiday" else None
        sizes = {"n_test": n_test, "n_channels": n_channels}
        data = datasets.make_fault(fault, background, **sizes, random_state=seed)
        train, test = (data.train, data.test) if data.train_times is None else data.frames()
        if not np.array_equal(train, fitted):
            fitted, _ = train, model.fit(train)
        tail = max(50, model.warmup_)
        if reasons := metrics.fault_failures(data, model.detect(test), tail=tail):
            found[data.name] = reasons
    return found


@pytest.mark.parametrize("seed", range(3))
def test_the_default_model_misses_none(seed):
    assert misses(MAFLSTM(), seed) == {}


@pytest.mark.parametrize("name", sorted(set(catalogue.DETECTORS) - {"MAFLSTM", "RandomScore"}))
def test_any_other_detector_misses_two_at_most(name):
    few_channels = 4 if name in catalogue.METHODS else None  # they train more slowly
    missed = misses(catalogue.find(name)(), 0, few_channels)
    assert len(missed) <= 2, missed


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("spike", "spike"),
        ("step", "shift"),
        ("frozen", "frozen"),
        ("collapse", "collapse"),
        ("noise_burst", "variance"),
    ],
)
def test_an_event_says_what_raised_it_and_ends_with_its_fault(fault, kind):
    data = datasets.make_fault(fault)
    (event,) = events_of(baselines.ZScore(), data)
    assert event.details["kind"] == kind
    assert kind in event.details["raised_by"]
    assert 0 <= event.stop - data.events[0].stop <= 30


def test_without_checks_only_the_score_alarms_and_without_preparation_it_is_bare():
    data = datasets.make_fault("frozen", "counter")
    bare = baselines.ZScore(preparation=False).fit(data.train)
    z = (data.test - data.train.mean(axis=0)) / data.train.std(axis=0)
    np.testing.assert_allclose(bare.decision_function(data.test), np.abs(z).mean(axis=1))
    scores, levels, events = baselines.ZScore(checks=False).fit(data.train).judge(data.test)
    assert np.ptp(levels) == 0
    assert sum(event.stop - event.start for event in events) == np.sum(scores > levels)
    assert all(event.details["kind"] == "score" for event in events)


def test_a_holiday_is_seen_without_timestamps_wherever_the_series_starts():
    data = datasets.make_fault("holiday")
    model = baselines.Mahalanobis().fit(data.train)
    for skip in (0, 37, 101):
        (day,) = data.events
        moved = [replace(day, start=day.start - skip, stop=day.stop - skip)]
        later = replace(data, test=data.test[skip:], events=moved)
        assert metrics.fault_failures(later, model.detect(later.test)) == []


def test_many_channels_and_few_rows_stay_quiet():
    data = datasets.make_fault(None, "wide", n_channels=52)
    assert MAFLSTM().fit(data.train).predict(data.test).mean() <= 0.01


def test_unrelated_rhythms_that_drift_apart_stay_quiet():
    rows = np.sin(2 * np.pi * np.arange(6000)[:, None] / [80, 80.6, 33])
    rows += 0.1 * np.random.default_rng(0).normal(size=rows.shape)
    assert baselines.ZScore().fit(rows[:1000]).predict(rows[1000:]).mean() <= 0.01


@pytest.mark.parametrize("fault", ["second_while_dead", "second_after_repair", "holiday"])
@pytest.mark.parametrize("background", ["counter", "trend"])
def test_closed_events_are_final_through_chunks_and_files(fault, background, tmp_path):
    train, test = datasets.make_fault(fault, background).frames()
    model = baselines.Mahalanobis().fit(train)
    stream, told = model.stream(), []
    cuts = [0, *np.unique(np.random.default_rng(0).integers(1, len(test), 120)), len(test)]
    for number, (start, stop) in enumerate(pairwise(cuts)):
        stream.update(test[start:stop])
        told += stream.events
        stream.events.clear()
        if number % 20 == 0:
            stream.save(tmp_path / "state")
            stream = load(tmp_path / "state")
    told = sorted(told + stream.close(), key=lambda event: event.start)
    assert [replace(e, severity=0) for e in told] == [
        replace(e, severity=0) for e in model.detect(test)
    ]


def test_twice_the_sensitivity_does_not_flood():
    rows = np.random.default_rng(0).normal(size=(5000, 6))
    assert baselines.Mahalanobis(sensitivity=2).fit(rows[:2000]).predict(rows[2000:]).mean() < 0.02


def test_bools_are_numbers():
    rows = np.random.default_rng(0).random((900, 3)) > 0.5
    assert baselines.Mahalanobis().fit(rows[:500]).detect(rows[500:]) == []


def press(n_rows):
    """Two channels that vouch only for each other, and a third."""
    rng, phase = np.random.default_rng(0), np.arange(n_rows) % 37
    force, stroke = (
        100 * np.exp(-((phase - 18) ** 2) / 20),
        50 - 50 * np.cos(phase / 37 * 2 * np.pi),
    )
    return np.column_stack([force, stroke, 0 * force]) + rng.normal(0, [1, 0.3, 1], (n_rows, 3))


def test_a_dead_sensor_does_not_hide_a_fault_in_its_only_partner():
    train, test = np.split(press(5600), [3000])
    test[300:, 0] = 0
    test[np.r_[700:800, 1900:2000], 1] += 210
    events = baselines.Mahalanobis().fit(train).detect(test)
    assert [(event.start // 100, event.causes[0]) for event in events] == [(3, 0), (7, 1), (19, 1)]


def test_an_outage_in_training_is_set_aside_in_its_own_channel_and_seen_again():
    train, test = np.split(press(4000), [3000])
    train[1500:1575, 0] = test[100:160, 0] = 0
    model = baselines.Mahalanobis().fit(train)
    assert [(e.start, e.stop, e.causes) for e in model.set_aside_] == [(1500, 1575, [0])]
    assert [event.details["kind"] for event in model.detect(test)] == ["frozen"]


def test_two_dead_sensors_raise_no_alarm_in_the_third_of_their_group():
    data = datasets.make_fault(None, n_channels=3, n_test=4000)
    test = data.test.copy()
    test[500:, :2] = test[500, :2]
    (event,) = baselines.Mahalanobis().fit(data.train).detect(test)
    assert event.details["kind"] == "frozen"
