"""Each of our detectors keeps the contract with its default settings."""

import pytest

from tsadlib import catalogue
from tsadlib.contract import CHECKS, Trial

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


def test_the_stream_that_resumes_is_stopped_in_an_event(trial):
    stream = trial.model.stream()
    stream.update(trial.lasting_fault()[0])
    assert bool(stream.ongoing) == (type(trial.detector).__name__ != "RandomScore")
    assert all(str(event.start_time.tz) == "Europe/Berlin" for event in stream.ongoing)


def test_only_methods_that_compare_channels_refuse_a_single_one(trial):
    if type(trial.detector).__name__ in ("MSCRED", "OracleAD"):
        with pytest.raises(ValueError, match="at least 2 channels"):
            trial.detector.check_settings(1)
    else:
        trial.detector.check_settings(1)
