"""Each of our detectors keeps the contract with its default settings."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tsadlib import catalogue
from tsadlib.contract import CHECKS, Trial, frame, shifted
from tsadlib.events import event_rows

# How many rows after a fault an event may start. Any other detector gets check_detector's 5.
DELAYS = dict.fromkeys(catalogue.BASELINES, 0) | {"MAFLSTM": 2, "MSCRED": 4, "OracleAD": 1}


@pytest.fixture(scope="module", params=catalogue.DETECTORS)
def trial(request):
    return Trial(catalogue.find(request.param)(), DELAYS.get(request.param, 5), rounding=0)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_the_contract(trial, check):
    if type(trial.detector).__name__ == "RandomScore" and "is_reported" in check.__name__:
        with pytest.raises(AssertionError, match="raised no alarm"):  # it ignores the data
            check(trial)
    else:
        check(trial)


def test_the_warm_up_never_alarms(trial):
    warmup = trial.model.warmup_
    scores, _, events = trial.model.judge(shifted(trial.test, slice(0, warmup + 5)))
    assert not scores[:warmup].any()
    assert all(event.start >= warmup for event in events)


def test_the_calls_agree(trial):
    model, rows = trial.model, trial.test
    scores, levels, events = model.judge(rows)
    assert_array_equal(scores, model.decision_function(rows))
    assert_array_equal(levels, model.thresholds(rows))
    assert events == model.detect(rows)
    assert_array_equal(model.predict(rows), event_rows(events, len(rows)))


def test_columns_are_matched_by_name(trial):
    model, table = trial.model, frame(trial.test)
    mixed = table[["level", "flow", "heat"]]
    assert_array_equal(model.decision_function(mixed), model.decision_function(table))
    assert_array_equal(model.channel_scores(mixed), model.channel_scores(table)[:, [2, 0, 1]])
    assert model.detect(mixed) == model.detect(table)


def refuses(call, rows, words):
    with pytest.raises(ValueError, match=words):
        call(rows)


def test_wrong_input_is_named(trial):
    model, rows, table = trial.model, trial.test, frame(trial.test)
    for call in (trial.unfitted().fit, model.decision_function, model.detect):
        refuses(call, shifted(rows, 17, 2, np.nan), "NaN at row 17, column 2")
        refuses(call, frame(shifted(rows, 17, 2, np.inf)), "inf at row 17, column 'level'")
        refuses(call, table.assign(heat="warm"), r"text.*\['heat'\]")
        refuses(call, rows[None], "shape")
        refuses(call, rows[:0], r"0 rows, but .*\d+")
    refuses(model.detect, rows[:, :2], r"has 2 .* 3")
    refuses(model.detect, rows.T, "transpose")
    refuses(model.detect, table.rename(columns={"heat": "hot"}), "'heat'.*'hot'")
    before = model.decision_function(rows)
    refuses(model.fit, 100 * rows[:2], r"2 rows, but \w+ needs \d+")
    assert_array_equal(model.decision_function(rows), before)
    for name in ("decision_function", "channel_scores", "thresholds", "predict", "detect"):
        refuses(getattr(trial.unfitted(), name), rows, "not fitted")


def test_the_stream_that_resumes_is_stopped_in_an_event(trial):
    stream = trial.model.stream()
    stream.update(trial.lasting_fault()[0])
    assert bool(stream.ongoing) == (type(trial.detector).__name__ != "RandomScore")
    assert all(str(event.start_time.tz) == "Europe/Berlin" for event in stream.ongoing)


def test_only_methods_that_compare_channels_refuse_a_single_one(trial):
    if type(trial.detector).__name__ in ("MSCRED", "OracleAD"):
        with pytest.raises(ValueError, match="at least 2 channels"):
            trial.unfitted().fit(trial.train[:, 0])
    else:
        trial.detector.check_settings(1)
