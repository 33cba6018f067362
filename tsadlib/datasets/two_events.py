"""The OracleAD demo: six channels, one fault in their values and one in their relationships."""

import numpy as np

from tsadlib.datasets.dataset import Dataset
from tsadlib.events import Event
from tsadlib.settings import check_number

PERIODS = [40, 40, 40, 27, 27, 27]
SLIP_ROWS = 15


def make_two_events(
    *, noise: float = 0.1, burst: float = 0.8, slip: float = 0.5, random_state: int | None = 0
) -> Dataset:
    """Simulate two groups of three channels, and two events of different kinds.

    Channels 0 to 2 follow a unit sinusoid with a period of 40 rows, and channels 3 to 5 one with a
    period of 27. In event 1 (test rows 200 to 259) one burst of noise is added to every channel.
    In event 2 (rows 450 to 599) channel 2 slips out of step with its group over 15 rows, and back
    over the last 15. It never jumps, and its values stay in their normal range.

    There are 2,400 rows to train on, and 800 to test. ``noise`` is the deviation of each channel's
    own Gaussian noise, and ``burst`` that of event 1's. ``slip`` is in periods: 0.5 is antiphase.
    ``random_state`` also draws where in its period each group starts.

    >>> data = make_two_events()
    >>> data.test.shape, [event.details["kind"] for event in data.events], data.events[1].causes
    ((800, 6), ['value', 'structure'], [2])
    """
    check_number("noise", noise, 0)
    check_number("burst", burst, 0)
    check_number("slip", slip, 0, 1)
    rng = np.random.default_rng(random_state)
    value = Event(200, 260, causes=list(range(6)), details={"kind": "value"})
    structure = Event(450, 600, causes=[2], details={"kind": "structure"})

    t = np.arange(-2400, 800)
    cycles = t[:, None] / PERIODS + rng.random(2).repeat(3)
    rows_inside = np.minimum(t + 1 - structure.start, structure.stop - t)
    cycles[:, 2] += slip * np.clip(rows_inside / SLIP_ROWS, 0, 1)
    rows = np.sin(2 * np.pi * cycles) + noise * rng.standard_normal(cycles.shape)
    train, test = np.split(rows, [2400])
    test[value.start : value.stop] += burst * rng.standard_normal((value.stop - value.start, 1))
    return Dataset("two events", train, test, [value, structure])
