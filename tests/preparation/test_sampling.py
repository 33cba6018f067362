import numpy as np
import pandas as pd
import pytest

from tsadlib import baselines
from tsadlib.files.decisions import decisions
from tsadlib.preparation.sampling import sample

N = 300_000


def plant(n_rows, per_day):
    rng, row = np.random.default_rng(0), np.arange(n_rows)
    day = (2 * np.sin(2 * np.pi * row / per_day)).clip(-0.5, 1)
    columns = {
        "weekly": day * (row / per_day % 7 < 5),
        "growing": day + 40 * row / N,
        "slow": 5 * row / N,
        "two modes": 3.0 * (row // 40_000 == 2),
    }
    frame = pd.DataFrame(columns) + rng.normal(0, 0.1, (n_rows, 4))
    frame["meter"] = rng.poisson(3, n_rows).cumsum()
    return frame.set_index(pd.date_range("2026-01-05", periods=n_rows, freq=f"{86400 // per_day}s"))


def test_stretches_teach_what_the_whole_history_would():
    rows = plant(N + 8000, 1440)
    rows.iloc[N - 5000, 0] = 1e5
    rows.iloc[N + 1000 : N + 1060, 1] += 1.5
    rows.iloc[N + 4000 : N + 4060, 2] += 1.5
    model = baselines.Mahalanobis().fit(rows[:N])
    assert model.trained_on_.details == {"sampled": 100_800}
    assert (model.trained_on_.stop, model.trained_on_.end_time) == (N, rows.index[N - 1])
    assert "Learned from 100,800 of the 300,000 rows, in stretches." in decisions(model)
    expected = ["weekly season", "daily season + trend", "trend", "plain", "counter"]
    assert list(model.treatments_.values()) == expected
    wild = [(event.start, event.start_time) for event in model.set_aside_]
    assert wild == [(N - 5000, rows.index[N - 5000])]
    found = [(event.start, event.causes[0]) for event in model.detect(rows[N:])]
    assert found == [(1000, "growing"), (4000, "slow")]


@pytest.mark.parametrize(("per_day", "length"), [(1440, 10_080), (2880, 20_160), (8640, N)])
def test_a_stretch_holds_whole_seasons(per_day, length):
    rows = plant(N, per_day)[["weekly"]]
    chosen = sample(rows.to_numpy(), rows.index, {})
    assert len(chosen) == min(10 * length, N)
    assert set(np.diff(chosen) % length) == {1}


def test_runs_are_sampled_together_and_a_fault_is_told_in_its_own_run():
    runs = np.split(np.random.default_rng(0).normal(size=(N, 2)), [7_683, 150_000, N - 2000])
    runs[3][500, 1] = 1e4
    model = baselines.ZScore().fit(runs)
    assert [(e.details["run"], e.start, e.causes) for e in model.set_aside_] == [(3, 500, [1])]


def test_a_bare_method_learns_from_every_row():
    rows = np.zeros(N)
    rows[15_000 + np.arange(10_080)] = np.arange(10_080)
    model = baselines.OutOfLimits(preparation=False, checks=False).fit(rows)
    assert model.trained_on_.details == {}
    assert model.decision_function(rows).max() == pytest.approx(1)


def test_a_rare_habit_is_learned_though_the_even_stretches_miss_it():
    n_rows = 400_000
    rows = np.random.default_rng(0).normal(size=(n_rows + 4000, 3))
    for start in [*range(20_000, n_rows, 43_000), n_rows + 1000]:
        rows[start : start + 600] += [10, 0, 8]
    rows[n_rows + 3000 : n_rows + 3040, 1] += 8
    model = baselines.Mahalanobis().fit(rows[:n_rows])
    assert 100_800 < model.trained_on_.details["sampled"] < 150_000
    assert [(event.start, event.causes[0]) for event in model.detect(rows[n_rows:])] == [(3000, 1)]
