import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Telemanom

QUICK = {"hidden": 8, "epochs": 1, "steps": 60, "batch_size": 8, "n_jobs": 1}
TIMES = pd.date_range("2024", periods=5600, freq="min")
NOISE = np.random.default_rng(0).normal(0, 0.02, (5600, 3))
ROWS = pd.DataFrame(np.sin(np.arange(5600)[:, None] / [5, 8, 13]) + NOISE, TIMES, [*"abc"])
COMMANDS = (np.arange(5600) % 50 == 0)[:, None]
TEST, SENT = ROWS[2000:].copy(), COMMANDS[2000:]
TEST.iloc[2750:3000, 0] += 9
TEST.iloc[2760:2800, 2] += 20
CUT = 2901


@pytest.fixture(scope="module", params=["default", "paper"])
def model(request):
    fresh = Telemanom(**QUICK) if request.param == "default" else Telemanom.paper(window=9, **QUICK)
    return fresh.fit(ROWS[:2000], commands=COMMANDS[:2000])


def feed(stream, *cuts):
    parts = [slice(start, stop) for start, stop in zip(cuts, cuts[1:], strict=False)]
    return np.concatenate([stream.update(TEST[part], commands=SENT[part]) for part in parts])


@pytest.mark.parametrize("way", ["file", "pickle", "deepcopy"])
def test_a_stream_resumes_in_the_middle_of_an_event(model, way, tmp_path):
    stream = model.stream()
    feed(stream, 0, CUT - 1, CUT)  # a single row, so that the weights are stacked
    assert {"a", "c"} <= set(stream.ongoing[-1].causes)
    if way == "file":
        stream.save(tmp_path / "stream")
        twin = tsadlib.load(tmp_path / "stream")
    else:
        twin = deepcopy(stream) if way == "deepcopy" else pickle.loads(pickle.dumps(stream))
    assert twin.ongoing == stream.ongoing
    rest = CUT, CUT + 1, CUT + 3, len(TEST)
    np.testing.assert_array_equal(feed(twin, *rest), feed(stream, *rest))
    assert twin.close() == stream.close()
    streamed, whole = (
        [(event.start_time, event.end_time, event.causes) for event in events]
        for events in (twin.events, model.detect(TEST, commands=SENT))
    )
    assert streamed == whole


def test_chunks_that_cross_the_warm_up_give_the_same_scores(model):
    scores = feed(model.stream(), 0, 1, 5, model.warmup_, model.warmup_ + 1, 30, 32, 100)
    expected = model.decision_function(TEST[:100], commands=SENT[:100])
    np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_what_a_stream_remembers_does_not_grow(model):
    stream, sizes = model.stream(), []
    for _ in range(4):
        stream.update(TEST.to_numpy()[:3500], commands=SENT[:3500])
        stream.events.clear()
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[-1] < sizes[1] + 500
