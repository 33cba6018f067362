"""Training on several runs."""

import numpy as np
import pandas as pd
import pytest

from tsadlib import MAFLSTM, MSCRED, OracleAD, Telemanom, baselines
from tsadlib.steps import Training


def run(seed, n_rows=500):
    """A wave that starts anywhere, a meter and a filling disk that do too, and noise."""
    rng = np.random.default_rng(seed)
    t, noise = rng.integers(5000) + np.arange(n_rows), rng.normal(size=(4, n_rows))
    columns = {
        "wave": np.sin(t / 6) + 0.05 * noise[0],
        "meter": rng.uniform(0, 1e4) + np.cumsum(2 + 0.2 * noise[1]),
        "disk": 0.05 * t + 0.3 * noise[2],
        "noise": noise[3],
    }
    return pd.DataFrame(columns, pd.Timestamp("2025-01-01") + pd.to_timedelta(t, "min"))


def test_no_window_spans_two_runs():
    number = np.repeat([0.0, 1, 2], [7, 12, 9])
    data = Training(number[:, None], np.arange(28) % 10 > 5, starts=[0, 7, 19])
    for held_out in (False, True):
        targets = data.targets(before=3, after=1, held_out=held_out)
        assert len(targets)
        assert np.array_equal(number[targets - 3], number[targets + 1])
    assert [np.ptp(rows) for rows in data.held_out_stretches(3)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("model", "timed"),
    [
        (baselines.Mahalanobis(), True),
        (baselines.Mahalanobis(), False),
        (MAFLSTM(epochs=1), True),
        (OracleAD(epochs=1), False),
        (MSCRED(epochs=1, steps=10), True),
        (Telemanom(epochs=1, steps=30, hidden=8, n_jobs=1), False),
    ],
)
def test_the_seams_teach_nothing(model, timed):
    runs = [run(seed) if timed else run(seed).reset_index(drop=True) for seed in range(5)]
    test, runs[1] = runs.pop(), runs[1].iloc[:, ::-1]
    test.iloc[300:320, 2] += 4
    model.fit(runs)
    assert list(model.treatments_.values()) == ["plain", "counter", "trend", "plain"]
    assert model.set_aside_ == []
    assert [(event.start // 10, event.causes[0]) for event in model.detect(test)] == [(30, "disk")]


def test_telemanom_trains_on_windows_within_a_run():
    flat = [np.full(200, level) for level in (-1.0, 1.0) * 3]
    model = Telemanom(hidden=8, epochs=2, steps=60, preparation=False).fit(flat)
    assert min(model.history_[0].validation_loss) < 1e-3  # a window over a seam would leave 0.09


def test_a_short_run_is_named_and_skipped():
    with pytest.warns(UserWarning, match="Run 1 is skipped: it has 30 rows, and ZScore needs 100"):
        model = baselines.ZScore().fit([run(0), 9 * run(1, 30), run(2)])
    assert model.skipped_runs_ == [1]
    alone = baselines.ZScore().fit([run(0), run(2)])
    assert np.array_equal(model.decision_function(run(3)), alone.decision_function(run(3)))


def test_rows_set_aside_count_within_their_run():
    second = run(1)
    second.iloc[40, 3] = 900
    (event,) = baselines.ZScore().fit([run(0), second]).set_aside_
    assert (event.start, event.start_time, event.details) == (40, second.index[40], {"run": 1})


def test_lists_of_rows_remain_one_table():
    rows = run(0).to_numpy()
    expected = baselines.ZScore().fit(rows).decision_function(rows)
    for same in (rows.tolist(), list(rows), [rows], [rows.tolist()]):
        assert np.array_equal(baselines.ZScore().fit(same).decision_function(rows), expected)


def test_each_run_has_its_commands():
    runs, flags = [run(0).wave, run(1).wave], [np.arange(500) % 50 == 0] * 2
    model = Telemanom(epochs=1, steps=2)
    assert model.fit(runs, commands=flags).n_commands_ == 1
    with pytest.raises(ValueError, match="2 runs, so commands must be a list"):
        model.fit(runs, commands=np.concatenate(flags))


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([run(0, 50), run(1, 60)], "The longest run has 60 rows, but ZScore needs 100"),
        ([run(0), run(1).drop(columns="disk")], r"Run 1 must have .* Missing: \['disk'\]"),
        ([run(0), run(1).assign(disk=np.nan)], "Run 1 has NaN at row 0, column 'disk'"),
        ([run(0), run(1).reset_index(drop=True)], "give all of them times, or none"),
    ],
)
def test_runs_that_do_not_go_together_are_refused(runs, message):
    with pytest.raises(ValueError, match=message):
        baselines.ZScore().fit(runs)
