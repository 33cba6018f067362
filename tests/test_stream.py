"""What a stream takes as a row, and what it refuses. The contract compares it with a batch."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from tsadlib import Telemanom, baselines
from tsadlib.datasets import make_spacecraft

TABLE = pd.DataFrame(
    np.random.default_rng(0).normal(size=(300, 2)),
    pd.date_range("2024-01-01", periods=300, freq="h", tz="Asia/Tokyo"),
    ["flow", "heat"],
)
TODAY = TABLE[:30].copy()
TODAY.iloc[10:13, 1] += 50


@pytest.fixture(scope="module")
def model():
    return baselines.ZScore(smoothing=2).fit(TABLE)


@pytest.mark.parametrize(
    ("rows", "cause", "time"),
    [
        (list(TODAY.to_numpy()), 1, None),
        (TODAY.to_numpy().tolist(), 1, None),
        (TODAY.iloc[:, ::-1].to_dict("records"), "heat", None),
        ([row for _, row in TODAY.iloc[:, ::-1].iterrows()], "heat", TODAY.index[10]),
    ],
)
def test_every_form_of_one_row(model, rows, cause, time):
    stream = model.stream()
    scores = np.concatenate([stream.update(row) for row in rows])
    np.testing.assert_allclose(scores, model.decision_function(TODAY))
    (event,) = stream.close()
    assert (event.start, event.causes[0], event.start_time) == (10, cause, time)


def test_one_channel_takes_numbers_series_and_rows():
    model = baselines.ZScore().fit(TABLE[["heat"]])
    stream, heat = model.stream(), TODAY["heat"]
    parts = [heat.iloc[0], heat[1:10], TODAY[["heat"]].iloc[10], heat.to_numpy()[11:], []]
    scores = np.concatenate([stream.update(part) for part in parts])
    np.testing.assert_allclose(scores, model.decision_function(heat))
    assert stream.close()[0].start_time == TODAY.index[10]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1.0, np.nan], "NaN"),
        ([[1.0, 1.0], [1.0, np.inf]], "inf at row 1"),
        ([1.0, 2.0, 3.0], "3 features"),
        ({"flow": 1.0}, r"Missing: \['heat'\]"),
        ({"flow": 1.0, "heat": "off"}, "text"),
        (None, "shape"),
    ],
)
def test_a_bad_row_changes_nothing(model, bad, message):
    stream = model.stream()
    first = stream.update(TODAY[:11])
    with pytest.raises(ValueError, match=message):
        stream.update(bad)
    assert stream.update([]).shape == (0,)
    np.testing.assert_allclose([*first, *stream.update(TODAY[11:])], model.decision_function(TODAY))
    assert stream.close()[0].start_time == model.detect(TODAY)[0].start_time


def test_a_closed_stream_takes_no_rows(model):
    stream = model.stream()
    stream.update(TODAY[:11])
    assert len(stream.close()) == len(stream.close()) == 1
    with pytest.raises(ValueError, match="closed"):
        stream.update(TODAY[11:])


def test_a_stream_needs_a_fitted_model_and_outlives_the_next_fit():
    model = baselines.ZScore()
    with pytest.raises(NotFittedError):
        model.stream()
    stream, expected = model.fit(TABLE).stream(), model.decision_function(TODAY)
    model.fit(100 * TABLE)
    np.testing.assert_array_equal(stream.update(TODAY), expected)


def test_an_event_is_final_once_no_alarm_can_join_it(model):
    stream = model.stream()
    for _, row in pd.concat([TODAY, TABLE[30:]]).iterrows():
        stream.update(row)
        if stream.events:
            break
    assert 51 <= stream.n_rows - stream.events[0].stop <= 81  # as the chapter on streams says


def test_telemanom_takes_commands_and_reports_within_its_look_ahead():
    data = make_spacecraft()
    model = Telemanom().fit(data.train, commands=data.train_commands)
    stream, begun, final = model.stream(), {}, {}
    for t, (value, flags) in enumerate(zip(data.test[:1300], data.test_commands, strict=False)):
        stream.update(value, commands=flags)
        begun |= {event.start: t for event in stream.ongoing if event.start not in begun}
        final |= {event.stop: t for event in stream.events if event.stop not in final}
    (event,) = model.detect(data.test[:1300], commands=data.test_commands[:1300])
    assert event.start <= begun[event.start] <= event.start + 69
    assert event.stop <= final[event.stop] <= event.stop + 200 + 69
