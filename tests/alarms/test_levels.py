from itertools import pairwise

import numpy as np
import pytest

from tsadlib.alarms import Calibration, DriftingLevel
from tsadlib.alarms.calibration import STRICT_SPREAD, hold_out

CALM, BURSTY = Calibration(1.0, 5.0, room=1.0), Calibration(1.0, 5.0, room=10.0)


def alarms(scores, start=CALM, **settings):
    level = DriftingLevel(start, **settings)
    level.step(scores)
    return [(alarm.start, alarm.stop, alarm.accepted) for alarm in level.close()]


def test_calibration_by_hand():
    scores = np.repeat([2.0, 3.0, 7.0], [400, 180, 20])  # median 2, q90 3, q99 7
    start = Calibration.of(scores, smoothing=4)
    assert (start.typical, start.gap) == pytest.approx((2, 5 * 1.1))
    assert start.room == 3
    assert DriftingLevel(start, sensitivity=2).level == pytest.approx(2 + 5.5 / 2)


def test_a_restless_plant_gives_the_score_the_plain_level_and_room_to_learn():
    scores = np.linspace(0, 2, 300)
    calm, restless = (Calibration.beside_checks(scores, 1, restless) for restless in (1, 100))
    assert (calm.gap, calm.room) == pytest.approx((9 * 0.8 * 1.1, 1))
    assert (restless.gap, restless.room) == pytest.approx((2.8 * 0.8 * 1.1, 6), rel=1e-3)
    assert (calm.reach, restless.reach) == (0, 5)


def test_a_bell_curve_has_no_room_to_learn_and_rarely_alarms():
    rng = np.random.default_rng(0)
    start = Calibration.of(10 + rng.normal(size=5000), spread=STRICT_SPREAD)
    assert start.room == 1
    assert alarms(10 + rng.normal(size=50_000), start) == []


@pytest.mark.parametrize("n_rows", [100, 169, 777, 25_000])
def test_a_fifth_is_held_out_from_the_whole_period(n_rows):
    held_out = hold_out(np.zeros((n_rows, 1)), np.ones(n_rows, dtype=bool), least=160)
    assert held_out.mean() == pytest.approx(0.2, abs=0.01)
    assert n_rows < 320 or held_out[: n_rows // 2].any()


def test_the_greatest_jump_is_held_out_and_rows_set_aside_are_not():
    rows, usable = np.zeros((2000, 1)), np.ones(2000, dtype=bool)
    rows[1010:], usable[590] = 1, False
    held_out = hold_out(rows, usable, least=200)
    assert held_out[1010]
    assert not held_out[590]


def test_an_alarm_holds_until_the_score_is_well_down_for_50_rows():
    scores = np.ones(400)
    scores[[10, 20, 71, 123, 200]] = 5.9, 7, 5.3, 5.9, 7
    assert alarms(scores) == [(20, 72, False), (200, 201, False)]


def test_a_fixed_level_gives_the_runs_above_it():
    scores = np.r_[1, 7, 5.9, 7, np.full(3000, 9)]
    assert alarms(scores, adapts=False) == [(1, 2, False), (3, 3004, False)]


def test_recurring_spikes_are_learned_only_where_bursts_were_usual():
    scores = np.tile(np.r_[np.ones(199), 30], 40)
    assert (len(alarms(scores, CALM)), len(alarms(scores, BURSTY))) == (40, 1)
    assert len(alarms(scores**2, BURSTY)) == 40  # past all its room


def test_a_lasting_change_is_accepted_and_its_repair_restores_the_level():
    scores = np.r_[np.ones(100), np.full(3000, 20.0), np.ones(600), 7]
    assert alarms(scores) == [(100, 1100, True), (3700, 3701, False)]


def test_a_change_that_still_grows_is_not_accepted():
    assert alarms(np.linspace(7, 100, 5000)) == [(0, 5000, False)]


def test_chunks_change_nothing():
    rng = np.random.default_rng(1)
    scores = 1 + rng.exponential(size=6000) + 20 * (np.arange(6000) // 1500 == 1)
    whole, pieces = DriftingLevel(BURSTY), DriftingLevel(BURSTY)
    cuts = [0, *np.unique(rng.integers(1, 6000, 400)), 6000]
    levels = np.concatenate([pieces.step(scores[a:b]) for a, b in pairwise(cuts)])
    np.testing.assert_allclose(levels, whole.step(scores))
    assert [(a.start, a.stop) for a in pieces.close()] == [(a.start, a.stop) for a in whole.close()]


def test_scores_that_never_varied():
    start = Calibration.of(np.zeros(100))
    assert alarms(np.r_[np.zeros(9), 1e-9, 1e-3], start) == [(10, 11, False)]


def test_a_level_follows_a_slow_drift_as_far_as_it_may_reach():
    drift = 1 + np.linspace(0, 20, 8000)
    still, moving = (DriftingLevel(Calibration(1.0, 5.0, room=1, reach=r)) for r in (0, 2))
    starts = [(level.step(drift), level.close()[0].start)[1] for level in (still, moving)]
    assert starts == pytest.approx([2000, 6000], abs=5)


def test_the_release_learns_half_as_much_as_the_level():
    level = DriftingLevel(Calibration(0.0, 1.0, room=4))
    level.step([100] + [0] * 99)
    assert (level.level, level.release) == pytest.approx((4, 0.85 * 2))
