import numpy as np
import pytest

from tsadlib.datasets import Dataset
from tsadlib.events import Event
from tsadlib.metrics import fault_failures


def event(start, stop, *causes, **details):
    return Event(start, stop, causes=list(causes), details=details)


STEP = [event(1000, 1200, 1)]
SPIKES = [event(1000, 1001, 1), event(1200, 1201, 1)]
DEAD = [event(1000, 4000, 1, lasting=True)]
BOTH = [*DEAD, event(3000, 3200, 2)]


@pytest.mark.parametrize(
    ("faults", "events", "reasons"),
    [
        ([], [event(0, 50)], []),
        ([], [event(0, 51)], ["51 of 5000 normal rows"]),
        (STEP, [event(1000, 1100, 1, 0), event(1150, 1297, "b")], []),
        (STEP, [event(1000, 1298, 1)], ["48 of 4750 normal rows"]),
        (STEP, [], ["no event"]),
        (STEP, [event(1250, 1251, 1)], ["no event"]),
        (STEP, [event(row, row + 5, 1) for row in (1000, 1100, 1249)], ["3 events"]),
        (STEP, [event(999, 1200, 1)], ["starts before it, at row 999"]),
        (STEP, [event(1000, 1200, "a", "b")], ["blames 0, not 1"]),
        (STEP, [event(1000, 1100, 1), event(1200, 1205)], ["blames no channel"]),
        ([event(1000, 1200)], [event(1000, 1200, 2)], []),
        (SPIKES, [event(1003, 1010, 1), event(1200, 1201, 1)], []),
        (SPIKES, [event(1000, 1201, 1)], ["1200-1200: no event", "149 of"]),
        (DEAD, [event(1020, 4000, 1)], []),
        (DEAD, [event(1000, 2000, 1, new_level_accepted=True)], []),
        (DEAD, [event(1000, 1999, 1, new_level_accepted=True)], ["only 999"]),
        (DEAD, [event(1000, 3999, 1)], ["like a recovery"]),
        (DEAD, [event(1000, 1010, 1), event(4000, 4020, 1)], ["only 10"]),
        (BOTH, [event(1000, 4000, 1), event(3000, 3200, 2)], []),
        (BOTH, [event(1000, 4000, 1, 2)], ["3000-3199: no event"]),
        (BOTH, [event(1000, 4000, 1), event(3000, 3200, 1, 2)], ["3000-3199: no event"]),
        (BOTH, [event(1000, 4000, 1), event(3000, 3200, 0, 2)], ["3000-3199: the event"]),
    ],
)
def test_each_rule_at_its_edge(faults, events, reasons):
    rows = np.zeros((5000, 3))
    found = fault_failures(Dataset("made up", rows, rows, faults, columns=list("abc")), events)
    assert len(found) == len(reasons), found
    assert all(part in reason for part, reason in zip(reasons, found, strict=True)), found
