"""Small jobs run on one thread, and the caller's settings come back."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits
from torch import nn

from tsadlib import MAFLSTM
from tsadlib.maflstm.network import MultiScaleForecaster
from tsadlib.threads import is_small, one_thread


def threads():
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return torch.get_num_threads(), max(blas)


@pytest.fixture(autouse=True)
def _two_threads():
    torch.get_num_threads()  # torch sets its own number on first use
    with threadpool_limits(2):
        yield
        assert threads() == (2, 2)


@pytest.mark.parametrize(("small", "expected"), [(250_000, (1, 1)), (1, (2, 1))])
def test_only_a_large_network_trains_and_scores_on_several_threads(monkeypatch, small, expected):
    seen, forward = set(), MultiScaleForecaster.forward
    monkeypatch.setattr("tsadlib.threads.SMALL_NETWORK", small)
    monkeypatch.setattr(
        MultiScaleForecaster, "forward", lambda *given: seen.add(threads()) or forward(*given)
    )
    rows = np.sin(np.arange(110.0))
    MAFLSTM(windows=[2], epochs=1, batches_per_epoch=1, device="cpu").fit(rows).judge(rows)
    assert seen == {expected}


def test_a_list_of_small_networks_is_small():
    assert is_small(nn.ModuleList(nn.Linear(400, 400) for _ in range(2)))


def test_overlapping_callers_share_one_limit():
    first, second = one_thread(), one_thread()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    assert threads() == (2, 1)
    second.__exit__(None, None, None)


def test_an_error_lifts_the_limit():
    with pytest.raises(KeyError), one_thread(torch_too=True):
        raise KeyError


def test_a_fit_leaves_no_library_beyond_the_limit():
    """MKL follows OpenMP's limit only until it is given a count of its own."""
    code = """
import numpy as np, torch, tsadlib
from tsadlib.threads import one_thread
tsadlib.Telemanom(epochs=1, steps=1, device="cpu").fit(np.sin(np.arange(400.0)))
with one_thread(torch_too=True):
    print(torch.__config__.parallel_info())
"""
    env = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    said = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert set(re.findall(r"get_(?:max|num)_threads\(\) : (\d+)", said)) == {"1"}
