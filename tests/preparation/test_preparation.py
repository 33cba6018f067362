import numpy as np
import pandas as pd
import pytest

from tsadlib import MAFLSTM, OracleAD, Telemanom, baselines
from tsadlib.preparation.cleaning import Cleaned

ROW = np.arange(2400)
NOISE = np.random.default_rng(0).normal(size=len(ROW))
DAY = np.sin(2 * np.pi * ROW / 96)
TIMES = pd.date_range("2025-01-06", periods=len(ROW), freq="15min")
SUMMER = pd.date_range("2025-03-16", periods=len(ROW), freq="15min", tz="Europe/Berlin")
CHANNELS = {
    "plain": NOISE,
    "counter": np.cumsum(1 + 0.1 * NOISE),
    "trend": 100 + 0.05 * ROW + 0.3 * NOISE,
    "daily season": 20 + 3 * DAY + 0.2 * NOISE,
    "weekly season": (2 + DAY) * (1 + (ROW // 96 % 7 < 5)) + 0.1 * NOISE,
    "counter + daily season": np.cumsum(2 + DAY + 0.1 * NOISE),
    "daily season + trend": 0.05 * ROW + 3 * DAY + 0.3 * NOISE,
}
TRAIN = 1500


def spans(values, times=TIMES, n_train=TRAIN, **settings):
    frame = pd.DataFrame({"x": values}, times)
    model = baselines.ZScore(**settings).fit(frame[:n_train])
    return model, [(e.start + n_train, e.stop + n_train) for e in model.detect(frame[n_train:])]


@pytest.mark.parametrize("treatment", CHANNELS)
def test_each_kind_of_channel_is_named_is_quiet_and_shows_a_fault(treatment):
    values = CHANNELS[treatment].copy()
    model, found = spans(values)
    assert (model.treatments_, model.set_aside_, found) == ({"x": treatment}, [], [])
    values[2000:2010] += 15
    ((start, stop),) = spans(values)[1]
    assert start == 2000
    assert 2010 <= stop <= 2030


@pytest.mark.parametrize("treatment", ["counter", "trend"])
def test_without_times_the_rows_need_not_follow_the_training_rows(treatment):
    model = baselines.ZScore().fit(CHANNELS[treatment][:1000])
    assert model.detect(CHANNELS[treatment][1700:]) == model.detect(CHANNELS[treatment][:900]) == []


@pytest.mark.parametrize("treatment", ["counter", "trend"])
def test_gaps_and_summer_time_are_no_fault(treatment):
    kept = (ROW < 1800) | (ROW > 1900)
    assert spans(CHANNELS[treatment][kept], SUMMER[kept], n_train=1000)[1] == []


def test_a_season_that_follows_the_sun_is_found_again_in_summer_time():
    found = spans(CHANNELS["daily season"], SUMMER, n_train=1000)[1]
    assert sum(stop - start for start, stop in found) < 96


def test_a_wild_first_reading_does_not_misplace_a_trend():
    values = CHANNELS["trend"].copy()
    values[TRAIN] = 0
    assert all(stop < TRAIN + 10 for _, stop in spans(values)[1])


def test_a_reset_is_a_fault_only_if_training_had_none():
    assert spans(CHANNELS["counter"] % 500)[1] == []
    assert len(spans(CHANNELS["counter"] % 2000)[1]) == 1


def test_a_clock_is_a_counter_that_never_alarms():
    assert spans(1.7e9 + 0.1 * ROW, times=None)[1] == []


@pytest.mark.parametrize("treatment", ["plain", "trend", "daily season"])
@pytest.mark.parametrize(("rows", "size"), [((0, 1), 1e4), ((700, 701), -9999), ((900, 920), 15)])
def test_a_fault_in_training_is_set_aside_and_blinds_nothing(treatment, rows, size):
    values = CHANNELS[treatment].copy()
    values[slice(*rows)] += size
    values[2000:2010] += 15
    model, found = spans(values)
    (aside,) = model.set_aside_
    assert aside.start <= rows[0] < rows[1] <= aside.stop <= rows[1] + 3
    assert (aside.causes, model.treatments_["x"]) == (["x"], treatment)
    assert [start for start, _ in found] == [2000]


def test_bursts_that_are_usual_are_not_set_aside():
    model, found = spans(NOISE + 15 * (ROW % 130 == 0), times=None)
    assert model.set_aside_ == []
    assert len(found) <= 1  # of seven bursts


def test_the_user_overrules_a_channel():
    assert spans(CHANNELS["counter"], preparation={"x": "plain"})[0].treatments_ == {"x": "plain"}
    assert spans(NOISE, preparation={"x": "season+trend"})[0].treatments_["x"].endswith("+ trend")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"y": "trend"}, "'y', which is not a column"),
        ({"x": "daily"}, "must be one of"),
        ("trend", "True, False or a dict"),
        ({"x": "season"}, "cannot have a season"),
    ],
)
def test_a_wrong_wish_is_named(setting, message):
    with pytest.raises(ValueError, match=message):
        spans(NOISE, n_train=150, preparation=setting)


def test_a_season_on_a_trend_asks_for_times():
    model = spans(CHANNELS["daily season + trend"])[0]
    with pytest.raises(ValueError, match="needs times"):
        model.detect(CHANNELS["daily season + trend"])


@pytest.mark.parametrize(
    ("model", "field"),
    [
        (MAFLSTM(epochs=1, batches_per_epoch=20), "forecast"),
        (Telemanom(epochs=1, steps=10, hidden=4, n_jobs=1), "forecast"),
        (OracleAD(epochs=1, steps=10), "decoded"),
    ],
)
def test_an_explanation_is_in_the_users_units(model, field):
    frame = pd.DataFrame({name: CHANNELS[name] for name in list(CHANNELS)[1:4]}, TIMES)
    test = frame[TRAIN:].iloc[:, ::-1]
    seen = getattr(model.fit(frame[:TRAIN]).explain(test, 500), field)
    np.testing.assert_allclose(seen, test[501 - len(np.atleast_2d(seen)) : 501].squeeze(), atol=1.5)


@pytest.mark.parametrize("model", [MAFLSTM(), baselines.Mahalanobis(), baselines.PCAError()])
@pytest.mark.parametrize("timed", [True, False])
def test_120_months_are_enough(model, timed):
    sales = 100 + 20 * np.sin(2 * np.pi * ROW[:168] / 12) + 2 * NOISE[:168]
    sales[150] += 50
    sales = pd.Series(sales, pd.date_range("2006", periods=168, freq="MS") if timed else None)
    assert [event.start for event in model.fit(sales[:120]).detect(sales[120:])] == [30]


@pytest.mark.parametrize(("n_train", "spell"), [(2000, 700), (100, 35)])
def test_a_valve_and_its_flow_are_no_trend(n_train, spell):
    valve = ROW // spell % 2
    rows = np.column_stack([valve, 20 * valve + NOISE])
    model = baselines.Mahalanobis().fit(rows[:n_train])
    assert set(model.treatments_.values()) == {"plain"}
    assert model.predict(rows[n_train:]).mean() <= 0.01


def test_a_meter_that_once_read_zero():
    meter = 1e6 + CHANNELS["counter"]
    meter[700] = 0
    model, found = spans(meter)
    assert ([event.start for event in model.set_aside_], found) == ([700], [])


def test_a_season_keeps_the_clock_of_its_training_rows():
    frame = pd.DataFrame({"x": CHANNELS["daily season"]}, TIMES.tz_localize("UTC"))
    model = baselines.ZScore().fit(frame[:TRAIN])
    assert model.detect(frame[TRAIN:].tz_convert("Asia/Tokyo")) == []
    again = baselines.ZScore(preparation=model.treatments_).fit(frame[:TRAIN])
    assert again.treatments_ == model.treatments_


def test_rows_that_run_backwards_are_refused():
    with pytest.raises(ValueError, match="backwards in time"):
        spans(NOISE, TIMES[::-1])


def test_without_times_a_pure_wave_is_not_taken_for_the_day():
    wave = np.sin(2 * np.pi * ROW / 289) + 0.2 * NOISE
    assert spans(wave, times=None)[0].treatments_ == {"x": "plain"}


def test_without_times_a_day_that_is_often_wrong_for_hours_is_left_in():
    day = np.maximum(np.sin(2 * np.pi * ROW / 144), 0) * 5
    assert spans(day + 0.2 * NOISE, times=None)[0].treatments_["x"] == "daily season"
    weekends = np.where(ROW // 144 % 7 < 5, 1, 0.3)
    assert spans(day * weekends + 0.2 * NOISE, times=None)[0].treatments_["x"] == "plain"


@pytest.mark.parametrize("times", [TIMES, None], ids=["timed", "untimed"])
def test_a_swing_that_grows_with_its_trend_is_no_fault(times):
    sales = (100 + 0.1 * ROW) * (1 + 0.2 * DAY) + NOISE
    assert sum(stop - start for start, stop in spans(sales, times, n_train=1000)[1]) < 14  # 1%
    sales[2000:2040] -= 40
    assert spans(sales, times, n_train=1000)[1][0][0] == 2000


def test_a_trend_may_curve():
    assert spans(100 * np.exp(ROW / 1500) + 0.3 * NOISE, n_train=1000)[1] == []


def test_a_wandering_level_may_not_leak_away():
    assert spans(NOISE.cumsum(), n_train=1000)[1] == []
    ((start, stop),) = spans((NOISE - 0.8 * (ROW > 1400)).cumsum(), n_train=1000)[1]
    assert 1400 < start < 2000 < stop == 2400


def test_a_rare_count_that_recurred_in_training_is_usual_and_a_burst_is_not():
    rows = np.random.default_rng(1).normal(size=(len(ROW), 6))
    rows[:, 0] = np.isin(ROW, [300, 900, 1200, 1700, 2300])
    rows[2000:2030, 0] = 8
    model = baselines.Mahalanobis().fit(rows[:TRAIN])
    assert model.set_aside_ == []
    assert [event.start + TRAIN for event in model.detect(rows[TRAIN:])] == [2000]


def test_a_trend_smaller_than_its_noise_is_still_found():
    assert spans(0.0015 * ROW + NOISE)[0].treatments_ == {"x": "trend"}


def test_many_channels_and_few_rows_leave_rows_to_learn_from():
    rows = np.random.default_rng(0).normal(size=(50, 400))
    assert Cleaned.of(rows, None, {}, False, [0]).kept.mean() >= 0.25
