import numpy as np
import pytest

from tsadlib import MSCRED, datasets, metrics
from tsadlib.mscred.alarm import diagnose

WINDOWS = (10, 30, 60)


def test_each_peak_comes_from_the_events_first_window():
    evidence = np.zeros((200, 3))
    for scale, window in enumerate(WINDOWS):
        evidence[window - 1 : window + 1, scale] = [[1.0, 1.0, 0.5][scale], 9]
    expected = {"duration": "medium", "scales": [10, 30], "peaks": [1.0, 1.0, 0.5]}
    assert diagnose(evidence, 150, WINDOWS, echo=159) == expected


def test_an_event_too_long_for_an_echo_is_long():
    assert diagnose(np.tile([9.0, 3, 1], (350, 1)), 300, WINDOWS, echo=159)["duration"] == "long"


@pytest.mark.parametrize(
    ("fault", "duration"), [("spike", "short"), ("step", "long"), ("frozen", "long")]
)
def test_a_plain_fault_is_one_event_with_a_duration(fault, duration):
    data = datasets.make_fault(fault, n_channels=6)
    model = MSCRED(epochs=1).fit(data.train)
    events = model.detect(data.test)
    assert metrics.fault_failures(data, events, tail=model.warmup_) == []
    assert [event.details["duration"] for event in events] == [duration]
