"""Dask's joblib backend spreads Telemanom's channels and a benchmark's cases over a cluster."""

import os
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

from benchmarks import record
from tsadlib import Telemanom
from tsadlib.training import workers

NAMES = [f"sensor {number}" for number in range(8)]
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8)).cumsum(axis=0), columns=NAMES)
QUICK = {"hidden": 8, "epochs": 1, "steps": 10, "device": "cpu"}
pytestmark = pytest.mark.filterwarnings("ignore:.*SequentialBackend.* does not support timeout")


@pytest.fixture(autouse=True)
def _time_limit(monkeypatch):
    """Without a limit, joblib waits for ever for a result that Dask cannot deliver."""
    for module in (workers, record):
        monkeypatch.setattr(module, "Parallel", partial(joblib.Parallel, timeout=120))


@pytest.fixture(scope="module")
def client():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        # Even with no dashboard, the scheduler serves its health checks from this address.
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "worker_dashboard_address": None,
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_trains_the_same_model(client):
    serial = Telemanom(**QUICK, n_jobs=1).fit(ROWS)
    with joblib.parallel_config("dask"), get_task_stream(client) as tasks:
        spread = Telemanom(**QUICK).fit(ROWS)
    assert len({task["worker"] for task in tasks.data}) == 2
    np.testing.assert_array_equal(spread.channel_scores(ROWS), serial.channel_scores(ROWS))
    np.testing.assert_array_equal(spread.thresholds(ROWS), serial.thresholds(ROWS))
    assert spread.history_ == serial.history_


def test_a_channel_that_fails_is_named(client):
    class Faulty(Telemanom):
        def learn(self, data):
            data.rows[:, 2] = np.nan
            super().learn(data)

    with (
        joblib.parallel_config("dask"),
        pytest.raises(FloatingPointError, match="Channel 'sensor 2': Training diverged"),
    ):
        Faulty(**QUICK).fit(ROWS[NAMES[:4]])


def test_the_benchmark_runner_uses_the_cluster(client, monkeypatch, tmp_path):
    def trial(number):
        return {"square": number**2, "process": os.getpid()}

    monkeypatch.setattr(record, "RESULTS", tmp_path)
    squares = record.Experiment("squares", trial, record.grid(number=range(6)))
    with joblib.parallel_config("dask"):
        table = record.record(squares, jobs=-1)
    assert table["square"].tolist() == [0, 1, 4, 9, 16, 25]
    assert set(table["process"]) <= set(client.run(os.getpid).values())
