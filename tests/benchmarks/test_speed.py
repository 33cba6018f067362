"""The speed benchmarks run, at tiny sizes. Nothing here judges a time."""

import sys

import numpy as np
import pytest

from benchmarks import gpu, meters, speed

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's account of memory")


def test_the_gpu_benchmark_of_oraclead_runs_on_the_cpu():
    # It also asserts that the stacked LSTMs score as a loop of nn.LSTM does.
    assert [row["task"] for row in gpu.oraclead("cpu", 50)] == ["whole series", "single rows"]


@pytest.mark.public_data
def test_the_gpu_benchmark_of_nasa_runs_on_the_cpu():
    assert gpu.nasa("cpu", n_channels=1)[0]["task"] == "train 1 channels"


def test_calls_take_turns():
    order = []
    results, seconds = meters.in_turns(lambda: order.append(1), lambda: len(order), turns=3)
    assert (results, len(seconds), len(order)) == ([None, 1], 2, 3)


@on_linux
def test_memory_is_the_rise_during_the_call_beyond_its_result():
    assert meters.watched("large", lambda: np.ones(12_500_000).sum())[1]["megabytes"] > 90
    assert meters.watched("small", lambda: np.ones(10).sum())[1]["megabytes"] < 10
    _, kept = meters.watched("kept", lambda: np.ones(12_500_000), lambda result: result.nbytes)
    assert kept["megabytes"] < 10


@on_linux
@pytest.mark.parametrize("subject", ["tsadlib --help", "import tsadlib.metrics"])
def test_what_does_not_load_torch(subject):
    assert speed.trial("imports", subject, 0, 0)["loads_torch"] == "False"
