"""The shared alarm rule, on several kinds of score."""

import numpy as np
import pytest

from tsadlib.alarms import Calibration, DriftingAlarm, DriftingLevel
from tsadlib.events import event_rows
from tsadlib.smoothing import Smoother
from tsadlib.steps import Scored, chunks

KINDS = {
    "distance": lambda rng, n: np.sqrt(rng.chisquare(5, n)),
    "squared": lambda rng, n: rng.chisquare(3, n),
    "heavy-tailed": lambda rng, n: rng.lognormal(0, 0.7, n),
    "smoothed": lambda rng, n: Smoother(10, 2.1)(np.sqrt(rng.chisquare(5, n))),
    "daily": lambda rng, n: 2 + np.sin(np.arange(n) * 2 * np.pi / 1440) + rng.exponential(0.2, n),
    "spiky": lambda rng, n: rng.exponential(1, n) + 20 * (np.arange(n) % 30 == 0),
}


@pytest.fixture(params=KINDS)
def normal(request):
    """Return a calibration, and 20,000 more normal scores."""
    scores = KINDS[request.param](np.random.default_rng(0), 23_000)
    return Calibration.of(scores[:3000]), scores[3000:]


def judge(calibration, scores, sensitivity=1.0, size=4096):
    rule = DriftingAlarm(DriftingLevel(calibration, sensitivity))
    scored = Scored(scores, scores[:, None])
    levels = np.concatenate([rule.update(scored[rows]) for rows in chunks(len(scores), size)])
    rule.close()
    assert (event_rows(rule.events, len(scores)) == (scores > levels)).all()
    return levels, rule.events


def flagged(calibration, scores, sensitivity=1.0):
    return scores > judge(calibration, scores, sensitivity)[0]


def accepted(events):
    return [event for event in events if event.details.get("new_level_accepted")]


def levels_after(scores, calibration=Calibration(1.0, 5.0)):  # noqa: B008
    level = DriftingLevel(calibration)
    for score in scores:
        level.step(score)
    return level.typical, level.level


def test_calibration_by_hand():
    even = Calibration.of(np.linspace(0, 100, 300), smoothing=4)
    assert (even.typical, even.gap) == pytest.approx((50, 2.2 * 45 * 1.2))
    spiky = Calibration.of(np.tile([1.0] * 49 + [11.0], 6))
    assert (spiky.typical, spiky.gap) == pytest.approx((1, 10 * 1.1))


def test_following_by_hand():
    assert levels_after([2.0] * 50 * 20) == (1, 6)  # not yet half of the memory
    assert levels_after([2.0] * 50 * 22) == (2, 12)
    assert levels_after([0.1] * 50 * 42) == (1, 6)
    block = [1.0] * 49 + [5.5]
    assert levels_after(block) == (1, 6)
    assert levels_after(block * 2) == pytest.approx((1, 1 + 1.2 * 4.5))
    assert levels_after(([1.0] * 49 + [6.9]) * 2) == pytest.approx((1, 1 + 1.2 * 5.9))  # a graze
    assert levels_after(([1.0] * 49 + [7.1]) * 10) == (1, 6)  # clearly above: hold
    assert levels_after([6.1] * 500) == (1, 6)  # mostly above: hold


def test_a_low_sensitivity_does_not_ratchet_the_level():
    scores = np.ones(12_000)
    scores[::600], scores[100::600] = 20, 12  # faults, and bumps under the level of 13.5
    levels, events = judge(Calibration(1.0, 5.0), scores, sensitivity=0.4)
    assert len(events) == 20
    assert levels.max() == pytest.approx(1 + 1.2 * 11)


def test_steep_drift_in_smooth_scores_does_not_stall_the_level():
    scores = KINDS["smoothed"](np.random.default_rng(0), 23_000)
    calibration = Calibration.of(scores[:3000], smoothing=10)
    drift = np.linspace(0, 20 * calibration.gap, 20_000)
    assert flagged(calibration, scores[3000:] + drift).mean() <= 0.01


def test_normal_scores_rarely_alarm(normal):
    assert flagged(*normal).mean() <= 0.005


@pytest.mark.parametrize("kind", ["distance", "squared", "heavy-tailed"])
def test_a_short_calibration_is_cautious(kind):
    for seed in range(20):
        scores = KINDS[kind](np.random.default_rng(seed), 2040)
        assert flagged(Calibration.of(scores[:40]), scores[40:]).mean() <= 0.01


@pytest.mark.parametrize("drift", ["adds", "multiplies"])
def test_slow_drift_is_followed_and_a_fault_on_it_is_seen(normal, drift):
    calibration, scores = normal
    ramp = np.linspace(0, 3, len(scores))
    scores = scores + ramp * calibration.gap if drift == "adds" else scores * (1 + ramp)
    assert np.mean(scores > calibration.typical + calibration.gap) > 0.02
    assert flagged(calibration, scores).mean() <= 0.01
    scores[19_000:19_100] += 10 * scores[17_000:19_000].max()
    assert flagged(calibration, scores)[19_000:19_100].all()


def test_a_long_fault_alarms_throughout_and_leaves_no_mark(normal):
    calibration, scores = normal
    scores[2000:6500] += 4 * calibration.gap
    scores[7500:7510] += 4 * calibration.gap
    levels, events = judge(calibration, scores)
    assert (scores > levels)[np.r_[2000:6500, 7500:7510]].all()
    assert np.ptp(levels[2001:6500]) == 0
    assert not accepted(events)


def test_a_permanent_shift_is_accepted_and_the_event_says_so(normal):
    calibration, scores = normal
    scores[2000:] += 4 * calibration.gap
    levels, events = judge(calibration, scores)
    (event,) = accepted(events)
    assert event.start == 2000
    assert 6500 < event.stop <= 7001
    assert (scores > levels)[event.stop :].mean() <= 0.01


def test_a_mild_shift_is_accepted_sooner():
    (event,) = judge(Calibration(1.0, 2.0), np.full(6000, 4.0))[1]
    assert (event.stop, event.details) == (2251, {"new_level_accepted": True})


@pytest.mark.parametrize(("period", "n_events", "n_accepted"), [(200, 16, 1), (600, 20, 0)])
def test_only_frequent_spikes_become_normal(period, n_events, n_accepted):
    scores = np.ones(12_000)
    scores[::period] = 9
    events = judge(Calibration(1.0, 2.0), scores)[1]
    assert (len(events), len(accepted(events))) == (n_events, n_accepted)


def test_a_few_huge_spikes_do_not_set_the_accepted_level():
    scores = np.ones(4000)
    scores[::100] = 9
    scores[[300, 500, 700, 3000]] = 1000
    assert flagged(Calibration(1.0, 2.0), scores)[[2900, 3000]].tolist() == [False, True]


@pytest.mark.parametrize("size", [1, 49, 1000])
def test_chunks_and_later_rows_change_nothing(size):
    scores = KINDS["distance"](np.random.default_rng(1), 4000)
    calibration = Calibration.of(scores)
    scores[500:] += 3
    levels, events = judge(calibration, scores)
    assert accepted(events)
    again = judge(calibration, scores, size=size)
    assert (again[0].tolist(), again[1]) == (levels.tolist(), events)
    assert judge(calibration, scores[:1234])[0].tolist() == levels[:1234].tolist()


def test_sensitivity_divides_the_gap_and_severity_uses_the_first_level():
    scores = np.array([1.0, 4.0, 7.0, 3.2, 1.0])
    levels, (event,) = judge(Calibration(1.0, 5.0), scores, sensitivity=2)
    assert levels.tolist() == [3.5, 3.5, 3, 3, 3]
    assert (event.start, event.stop, event.severity) == (1, 4, 1.0)


def test_scores_that_never_varied():
    scores = np.r_[np.zeros(100), 1e-9, 0, np.ones(6000)]
    (event,) = judge(Calibration.of(np.zeros(100)), scores)[1]
    assert (event.start, event.details) == (102, {"new_level_accepted": True})
