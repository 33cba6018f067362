import numpy as np
import pandas as pd
import pytest

from tsadlib import datasets, metrics
from tsadlib.datasets import download, nab, skab


def spans(data):
    return [(event.start, event.stop) for event in data.events]


def test_a_skab_run_is_cut_at_row_400(tmp_path, monkeypatch):
    times = pd.date_range("2020-03-01", periods=410, freq="s", name="datetime")
    anomaly = np.isin(np.arange(410), [5, 399, 400, 401, 409]).astype(float)
    table = pd.DataFrame({"Flow": range(410), "anomaly": anomaly, "changepoint": 0}, times)
    table.to_csv(tmp_path / "run.csv", sep=";")
    monkeypatch.setattr(skab, "fetch", lambda name: tmp_path / "run.csv")
    data = datasets.load_skab("other/1")
    assert spans(data) == [(0, 2), (9, 10)]
    train, test = data.frames()
    assert pd.concat([train, test])["Flow"].to_dict() == table["Flow"].to_dict()
    assert (train.shape, data.test.dtype) == ((400, 1), np.float64)


@pytest.mark.parametrize(("n_rows", "n_train"), [(1127, 169), (6000, 750)])
def test_a_nab_window_includes_both_ends(tmp_path, monkeypatch, n_rows, n_train):
    times = pd.date_range("2014-07-01", periods=n_rows, freq="5min", name="timestamp")
    pd.DataFrame({"value": range(n_rows)}, times).to_csv(tmp_path / "nyc_taxi.csv")
    (tmp_path / "combined_windows.json").write_text(
        f'{{"realKnownCause/nyc_taxi.csv": [["{times[800]}.000000", "{times[809]}.000000"]]}}'
    )
    monkeypatch.setattr(nab, "fetch", lambda name: tmp_path / name.split("/")[-1])
    data = datasets.load_nab("realKnownCause/nyc_taxi")
    assert len(data.train) == n_train
    assert data.test[data.labels == 1, 0].tolist() == list(range(800, 810))
    assert data.test_times[data.events[0].start] == times[800]


def test_frames_without_names_or_times_are_numbered_copies():
    data = datasets.Dataset("mine", np.zeros((3, 2)), np.zeros((4, 2)), [])
    _, test = data.frames()
    assert (list(test.index), list(test.columns)) == ([0, 1, 2, 3], [0, 1])
    assert not np.shares_memory(test.to_numpy(), data.test)


@pytest.mark.parametrize("name", ["other/0", "nyc_taxi", "../smd", 3])
def test_unknown_names(name):
    with pytest.raises(ValueError, match="not a SKAB run"):
        datasets.load_skab(name)
    with pytest.raises(ValueError, match="not a NAB series"):
        datasets.load_nab(name)


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("skab/valve1/0.csv", "8bb91c2/data/valve1/0.csv"),
        ("nab/data/realKnownCause/nyc_taxi.csv", "71f3140/data/realKnownCause/nyc_taxi.csv"),
        ("nab/labels/combined_windows.json", "71f3140/labels/combined_windows.json"),
    ],
)
def test_addresses(name, ending):
    assert download.urls(name)[0].endswith(ending)


@pytest.mark.public_data
def test_always_alarming_on_skab_gives_the_scoreboards_f1():
    runs = [datasets.load_skab(run) for run in datasets.skab_runs()]
    assert [data.train.shape for data in runs] == [(400, 8)] * 34
    share = np.concatenate([data.labels for data in runs]).mean()
    assert round(2 * share / (1 + share), 2) == 0.70


@pytest.mark.public_data
def test_nab_has_116_windows_in_the_test_rows_of_58_series():
    series = [datasets.load_nab(name) for name in datasets.nab_series()]
    windows = [data.events for data in series]
    assert (len(series), sum(map(len, windows))) == (58, 116)
    assert min(len(data.train) for data in series) == 169
    assert all(0 <= a < b <= len(data.test) for data in series for a, b in spans(data))
    assert metrics.nab_score(windows, windows) == 100
