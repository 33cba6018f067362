import numpy as np
import pytest

from tsadlib import MSCRED, datasets, metrics
from tsadlib.alarms import Calibration, DriftingLevel
from tsadlib.alarms.levels import ScoreAlarm
from tsadlib.mscred.alarm import Diagnosis
from tsadlib.steps import Scored, chunks


def details(stop, evidence, size, join=50):
    """Diagnose an alarm that starts at row 100 of 600, fed in chunks."""
    scores = np.zeros(600)
    scores[100:stop] = 4
    rule = ScoreAlarm(DriftingLevel(Calibration(0.0, 1.0)))
    alarms, events = Diagnosis(rule, None, join, windows=(10, 30, 60), echo=159), []
    for chunk in chunks(600, size):
        alarms.update(Scored(scores, scores[:, None], evidence)[chunk])
        events += alarms.take(last=False)
    assert size == 600 or not alarms.openings
    (event,) = events
    return event.details


@pytest.mark.parametrize("size", [1, 7, 600])
def test_each_peak_comes_from_the_events_first_window(size):
    evidence = np.zeros((600, 3))
    evidence[99] = 9
    for scale, last in enumerate([109, 129, 159]):
        evidence[last : last + 2, scale] = [[1.0, 1.0, 0.5][scale], 9]
    expected = {"duration": "medium", "scales": [10, 30], "peaks": [1.0, 1.0, 0.5]}
    assert details(250, evidence, size).items() >= expected.items()


@pytest.mark.parametrize("size", [1, 600])
def test_rows_after_an_event_is_final_do_not_count(size):
    rising = np.tile(np.arange(600.0)[:, None], 3)
    assert details(102, rising, size)["peaks"] == [109, 129, 151]


def test_an_event_too_long_for_an_echo_is_long():
    assert details(400, np.tile([9.0, 3, 1], (600, 1)), 600)["duration"] == "long"


@pytest.mark.parametrize(
    ("fault", "duration"), [("spike", "short"), ("step", "long"), ("frozen", "long")]
)
def test_a_plain_fault_is_one_event_with_a_duration(fault, duration):
    data = datasets.make_fault(fault, n_channels=6)
    model = MSCRED(epochs=1).fit(data.train)
    events = model.detect(data.test)
    assert metrics.fault_failures(data, events, tail=model.warmup_) == []
    assert [event.details["duration"] for event in events] == [duration]
