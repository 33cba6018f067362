"""A monitor's state from each released format goes on. Run this file to pin today's format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Monitor
from tsadlib.saving import FORMAT_VERSION

HERE = Path(__file__).parent
TIMES = pd.date_range("2025-05-13", periods=500, freq="min", name="time")
NOISE = np.random.RandomState(0).normal(size=(500, 2))  # a generator that never changes
WIDE = pd.DataFrame(NOISE + [900, 5], TIMES, ["memory", "flow"]).round(2)
WIDE.iloc[340:360, 0] += 900
WIDE.iloc[330:400, 1] = np.nan
WIDE["memory"] = [f"{x} MB" if x < 1000 else f"{x / 1000:.3f} GB" for x in WIDE["memory"]]
LONG = WIDE.melt(ignore_index=False, var_name="tag").dropna().sort_index(kind="stable")


def pin(path):
    monitor = Monitor(tsadlib.train(tsadlib.baselines.ZScore(), tsadlib.read(LONG[: TIMES[299]])))
    monitor.update(LONG[TIMES[300] : TIMES[350]])
    monitor.save(path)


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_state_goes_on_in_the_middle_of_two_events(version):
    monitor = tsadlib.load(HERE / f"version_{version}.state")
    missing, high = monitor.update(LONG[TIMES[345] :])
    assert (missing.start, missing.stop, missing.causes) == (30, 100, ["flow"])
    assert (high.start_time, high.causes[0], monitor.ongoing) == (TIMES[340], "memory", [])


if __name__ == "__main__":
    pin(HERE / f"version_{FORMAT_VERSION}.state")
