"""Silent sensors, gaps, histories, several runs and operating modes, from Python."""

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Findings, Monitor, baselines, read, train
from tsadlib.events import event_rows


def plant(n_rows=1600, seed=0):
    rng = np.random.default_rng(seed)
    day = np.sin(2 * np.pi * np.arange(n_rows) / 96)
    rows = [20, 5, 3] + np.outer(day, [3, 1, 0]) + rng.normal(size=(n_rows, 3)) * [0.2, 0.1, 0.1]
    times = pd.date_range("2025-04-07", periods=n_rows, freq="15min", name="time")
    return pd.DataFrame(rows, times, ["temp", "flow", "pressure"]).round(3)


def told(events):
    return [(e.details["kind"], e.start, *e.causes[:1]) for e in events]


@pytest.fixture(scope="module")
def model():
    return train(baselines.Mahalanobis(), read(plant(1000, seed=1)))


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("stop", [512, 800, 1600])
def test_a_silent_sensor_is_one_event_of_its_own_kind(model, column, stop):
    rows = plant()
    rows.iloc[500:stop, column] = np.nan
    (event,) = Findings(model, rows).events
    assert (*told([event])[0], event.stop) == ("missing", 500, rows.columns[column], stop)
    assert (event.start_time, event.end_time) == (rows.index[500], rows.index[stop - 1])


@pytest.mark.parametrize("start", [500, 600])
def test_a_silent_sensor_hides_no_other_fault(model, start):
    rows = plant()
    rows.iloc[500:800, 1] = np.nan
    rows.iloc[start : start + 40, 0] += 6
    events = told(Findings(model, rows).events)
    assert events == [("missing", 500, "flow"), ("shift", start, "temp")]


@pytest.mark.parametrize("column", range(2))
def test_a_silent_sensor_puts_no_blame_on_its_partner(column):
    def twins(seed):
        rng = np.random.default_rng(seed)
        load = np.sin(np.arange(1000) / 7 + rng.normal(0, 0.1, 1000).cumsum())
        return pd.DataFrame(load[:, None] + rng.normal(0, 0.05, (1000, 2)), columns=["in", "out"])

    model, rows = baselines.Mahalanobis().fit(twins(0)), twins(1)
    rows.iloc[np.r_[200:204, 400:700], column] = np.nan
    assert told(Findings(model, rows).events) == [("missing", 400, rows.columns[column])]


def test_odd_empty_cells_and_a_slow_sensor_are_not_events():
    rows = plant().mask(np.random.default_rng(0).random((1600, 3)) < 0.03)
    rows.iloc[np.arange(1600) % 10 > 0, 2] = np.nan
    rows.iloc[1401:, 2] = np.nan
    data = read(rows)
    found = Findings(train(baselines.Mahalanobis(), data[:1000]), data, trained_rows=1000)
    assert [(kind, cause) for kind, _, cause in told(found.events)] == [("missing", "pressure")]


def test_a_dead_spell_in_training_does_not_excuse_a_frozen_sensor():
    normal, rows = plant(), plant(seed=1)
    normal.iloc[300:600, 2], rows.iloc[700:900, 2] = np.nan, 3.0
    (event,) = Findings(train(baselines.Mahalanobis(), read(normal)), rows).events
    assert event.details["kind"] == "frozen"


def test_a_gap_is_an_event_without_rows(model):
    rows = plant().drop(plant().index[np.r_[100, 300:302, 600:792]])
    (event,) = Findings(model, rows).events
    assert (event.details["kind"], event.start, event.stop, event.causes) == (
        "no_data",
        597,
        597,
        [],
    )
    assert (event.start_time, event.end_time) == tuple(plant().index[[599, 792]])
    assert event.details["summary"] == "No rows came for 2 days (192 rows)."


def test_nights_and_summer_time_are_no_outage():
    times = pd.date_range("2025-03-24", periods=10_000, freq="2min")
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(times))}, times)
    spring = rows.tz_localize("UTC").tz_convert("Europe/Berlin").tz_localize(None)
    office = rows.between_time("8:00", "17:00").drop(times[6810:6850])
    model = baselines.ZScore(sensitivity=0.1).fit(rows)
    assert Findings(model, read(spring)).events == []
    assert [event.end_time for event in Findings(model, read(office)).events] == [times[6850]]


@pytest.mark.parametrize(("lost", "marked"), [(1, False), (30, True)])
def test_only_a_gap_that_matters_marks_an_event(model, lost, marked):
    rows = plant()
    rows.iloc[600 + lost, 2] += 5
    event = Findings(model, rows.drop(rows.index[600 : 600 + lost])).events[-1]
    assert (event.causes[0], "after_gap" in event.details) == ("pressure", marked)


HISTORIES = {
    "clean": [],
    "across two parts": [(0, 620, 680, 3)],
    "five alike": [(0, start, start + 40, 6) for start in (200, 450, 750, 1050, 1400)],
    "two long": [(2, 400, 600, 1), (2, 1100, 1250, 1)],
    "a large and a small": [(0, 300, 420, 30), (0, 1200, 1240, 2)],
    "frozen twice": [(2, 400, 500, None), (2, 1200, 1300, None)],
}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_history_shows_each_of_its_incidents(name):
    rows = plant()
    for i, start, stop, by in HISTORIES[name]:
        rows.iloc[start:stop, i] = rows.iloc[start:stop, i] + by if by else rows.iloc[start, i]
    found = Findings(baselines.Mahalanobis(), rows, cross_fit=True)
    assert len(found.events) == len(HISTORIES[name])
    for event, (i, start, stop, _) in zip(found.events, HISTORIES[name], strict=True):
        assert start <= event.start < start + 15 < stop - 15 < event.stop < stop + 80
        assert event.causes[0] == rows.columns[i]


def test_no_row_of_a_history_is_judged_by_a_model_that_it_taught():
    class Witness(baselines.ZScore):
        def fit(self, X, y=None, *, commands=None):
            super().fit(X)
            self.taught_ = pd.concat(X).index
            return self

    rows = plant(600)
    found = Findings(Witness(), rows, cross_fit=True)
    assert [n for own, _ in found.parts for n in range(600)[own]] == list(range(600))
    for own, model in found.parts:
        assert len(model.taught_) >= 480
        assert not rows.index[own].isin(model.taught_).any()
        scores = model.decision_function(rows[own])
        np.testing.assert_allclose(found.scores[own], scores)


def with_modes(seed):
    rng = np.random.default_rng(seed)
    running = np.repeat(np.arange(40) % 2, rng.integers(30, 90, 40))[:1500]
    rows = pd.DataFrame(
        {"power": 10 * running + rng.normal(0, 0.3, 1500), "heat": rng.normal(size=1500)}
    )
    return rows.assign(mode=np.where(running, "running", "idle"))


def test_a_reading_is_judged_by_its_operating_mode():
    normal, rows = with_modes(0), with_modes(1)
    start = int(np.flatnonzero((rows["mode"] == "idle").rolling(30).sum() == 30)[200]) - 25
    rows.loc[start : start + 19, "power"] += 10  # as much as is usual, but not when idle
    model = train(baselines.Mahalanobis(), read(normal))
    assert [(e.start, e.causes[0]) for e in Findings(model, rows).events] == [(start, "power")]
    idle = with_modes(2).query("mode == 'idle' or index < 500").reset_index(drop=True)
    assert Findings(model, idle).events == []


def test_telemanom_takes_modes_as_commands():
    data = read(with_modes(0)[:600])
    model = train(tsadlib.Telemanom(epochs=1, steps=2, window=30), data)
    assert (model.columns_, model.command_names_) == (["power", "heat"], data.modes)
    assert Findings(model, data).events == Findings(model, with_modes(0)[:600]).events


def test_compare_chooses_on_the_earlier_incidents_alone():
    class Blind(baselines.ZScore):
        def score_rows(self, rows, memory):
            return super().score_rows(rows * [0, 0, 1], memory)

    rows, starts = plant(2600), np.arange(1100, 2600, 250)
    labels = event_rows([tsadlib.Event(start, start + 20) for start in starts], 2600)
    rows["pressure"] += 3 * labels * (np.arange(2600) < 1800)
    rows["temp"] += 6 * labels * (np.arange(2600) > 1800)
    data = read(rows.assign(known=labels), labels="known")
    models = {
        "blind": Blind(checks=False),
        "all": baselines.ZScore(),
        "huge": tsadlib.MSCRED(windows=(900,)),
    }
    result = tsadlib.compare(data, models=models, trained_rows=1000, budget=0)
    assert result.table.xs(1.0, level=1).xs("found", axis=1, level=1).to_numpy().tolist() == [
        [3, 0],
        [3, 3],
    ]
    assert result.best[0] == "blind" or result.table["choosing", "false alarms"]["blind"].all()
    assert "Left out huge" in result.notes[0]
    assert "too few" not in result.notes[-1]
    few = tsadlib.compare(data[:1700], models={"all": models["all"]}, trained_rows=1000)
    assert "too few" in few.notes[-1]


def troubled():
    rows = plant(700)
    rows.iloc[100:130, 0] += 6
    rows.iloc[[99, 250], 0] = rows.iloc[300:400, 1] = rows.iloc[680:, 2] = np.nan
    return rows.drop(rows.index[500:540])


def assert_same(events, expected):
    assert len(expected) >= 3
    assert len(events) == len(expected)
    for a, b in zip(sorted(events, key=lambda e: e.start), expected, strict=True):
        assert vars(a) == vars(b) | {"severity": pytest.approx(b.severity)}


def test_pieces_of_any_length_give_the_events_of_one_run(model, tmp_path):
    rows, events, opened = troubled(), [], set()
    edges = [0, 1, 2, 99, 100, 101, 110, 300, 301, 306, 399, 400, 401, 500, 501, 650, 660]
    for start, stop in zip(edges, edges[1:], strict=False):
        with Monitor.resume(model, tmp_path / "state") as monitor:
            events += monitor.update(rows[max(start - 3, 0) : stop])
            assert any(f"Skipped {min(start, 3)} row" in n for n in monitor.notes) == (start > 0)
            opened |= {event.start for event in monitor.ongoing}
            monitor.save(tmp_path / "state")
    events += monitor.close()
    assert_same(events, Findings(model, rows).events)
    assert opened == {event.start for event in events if event.causes}


@pytest.mark.parametrize("jitter", [0, 400])
def test_a_long_table_may_be_cut_anywhere(jitter):
    def long(rows):
        table = rows.melt(ignore_index=False, var_name="tag").dropna()
        late = np.random.default_rng(0).uniform(0, jitter, len(table)).round()
        return table.set_axis(table.index + pd.to_timedelta(late, "s")).sort_index()

    model, table = train(baselines.Mahalanobis(), read(long(plant(1000, 1)))), long(troubled())
    monitor, edges = Monitor(model), [0, 1, 2, 3, 5, 299, 300, 301, 950, 1000, 1396, len(table)]
    events = [e for a, b in zip(edges, edges[1:], strict=False) for e in monitor.update(table[a:b])]
    assert_same(events + monitor.close(), Findings(model, table).events)


def test_a_monitor_knows_old_rows_without_dates_and_in_a_repeated_hour(model):
    rows, monitor = plant(30).reset_index(drop=True), Monitor(model)
    for stop in (10, 10, 25):
        monitor.update(rows[:stop])
    assert monitor.stream.n_rows == 25
    autumn = pd.date_range("2025-10-26 01:30", periods=12, freq="15min", tz="Europe/Berlin")
    rows, monitor = plant(12).set_axis(autumn.tz_localize(None)), Monitor(model)
    for n in np.repeat(range(12), 2):
        monitor.update(rows[n : n + 1])
    assert monitor.stream.n_rows == 12


def test_a_time_that_is_years_ahead_does_not_end_the_series(model):
    rows, monitor = plant(4), Monitor(model)
    monitor.update(rows[:2].set_axis([rows.index[0], pd.Timestamp("2205-04-07")]))
    assert "in the future" in monitor.notes[-1]
    monitor.update(rows[1:])
    assert monitor.stream.n_rows == 4


@pytest.mark.parametrize("every", [None, "15min"])
@pytest.mark.parametrize("overlap", [0, 5])
@pytest.mark.parametrize("edges", [[0, 50, 51, 52, 90], [0, 60, 501, 502, 503]])
def test_one_garbled_time_does_not_make_the_true_rows_old(model, every, overlap, edges):
    rows, monitor, events = troubled(), Monitor(model), []
    stray = rows[50:51].shift(freq="31D")
    sent = pd.concat([rows[:50], stray, rows[50:]])
    for start, stop in zip(edges, [*edges[1:], len(sent)], strict=True):
        events += monitor.update(sent[max(start - overlap, 0) : stop], every=every)
    assert_same(events + monitor.close(), Findings(model, rows).events)


def partners(n_rows, seed):
    rng = np.random.default_rng(seed)
    load = pd.Series(rng.normal(0, 4, n_rows)).ewm(alpha=0.1, adjust=False).mean()
    rows = plant(n_rows, seed)
    rows[["flow", "pressure"]] = load.to_numpy()[:, None] + rng.normal(0, 0.15, (n_rows, 2))
    return rows


def test_the_noise_of_a_last_reading_is_no_shift_in_its_partner():
    model, rows = train(baselines.Mahalanobis(), read(partners(1500, 0))), partners(2400, 1)
    for start in range(200, 2400, 300):
        rows.iloc[start : start + 150, 1] = np.nan
    assert {event.details["kind"] for event in Findings(model, rows).events} == {"missing"}


def test_a_history_shows_a_relation_that_breaks_again_and_again():
    rows, starts = partners(4000, 0), range(300, 4000, 600)
    for n, start in enumerate(starts):
        rows.iloc[start : start + 25, 1 + n % 2] += 2
    found = Findings(baselines.Mahalanobis(), rows, cross_fit=True)
    assert [event.start for event in found.events] == pytest.approx(list(starts), abs=5)


@pytest.mark.public_data
def test_a_servers_history_is_not_flooded_by_its_ordinary_bursts():
    data = tsadlib.datasets.load_smd("2-3")
    rows, labels = data.test[-8000:], data.labels[-8000:]
    alarms = tsadlib.Findings(tsadlib.baselines.Mahalanobis(), rows, cross_fit=True).alarms
    assert alarms[labels == 0].mean() < 0.04
    assert alarms[labels == 1].mean() > 0.5
