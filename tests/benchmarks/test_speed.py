"""The speed benchmarks run, at tiny sizes. Nothing here judges a time."""

import sys

import numpy as np
import pytest

from benchmarks import speed, speed_gpu


@pytest.mark.parametrize(
    ("part", "tasks"),
    [("oraclead", 2), ("methods", 8), pytest.param("nasa", 1, marks=pytest.mark.public_data)],
)
def test_the_gpu_benchmark_runs_on_the_cpu(part, tasks):
    # OracleAD's part also asserts that the stacked LSTMs score as a loop of nn.LSTM does.
    rows = speed_gpu.trial(part, "cpu", workers=1, smoke=True)
    assert len({row["task"] for row in rows}) == tasks
    assert all(row.get("difference", 0) < 1e-6 for row in rows)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's account of memory")
def test_memory_is_the_rise_during_the_call():
    assert speed.watched("large", lambda: np.ones(12_500_000).sum())[1]["megabytes"] > 90
    assert speed.watched("small", lambda: np.ones(10).sum())[1]["megabytes"] < 10


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's account of memory")
@pytest.mark.parametrize("subject", ["tsadlib --help", "import tsadlib.metrics"])
def test_what_does_not_load_torch(subject):
    assert speed.trial("imports", subject, 0, 0)["loads_torch"] == "False"
