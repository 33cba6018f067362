"""Simulated sensors for MSCRED: two correlated groups, and the paper's thirty sinusoids."""

import numpy as np

from tsadlib.datasets.dataset import Dataset
from tsadlib.events import Event
from tsadlib.settings import check_number

SHOCK_LENGTHS = (30, 60, 90)


def make_six_sensors(
    *, noise: float = 0.1, fault_length: int = 120, random_state: int | None = 0
) -> Dataset:
    """Simulate two groups of three sensors, one of which changes group for a while.

    Sensors 0 to 2 (group A) follow a unit sinusoid with a period of 30 rows, and sensors 3 to 5
    (group B) one with a period of 15. From row 300 of the test series, sensor 4 follows group A.
    Its values stay in their normal range.

    There are 1,800 rows to train on, and 600 to test. ``noise`` is the deviation of each sensor's
    own Gaussian noise, and ``fault_length`` the rows for which sensor 4 is in the wrong group, at
    most 300.

    >>> data = make_six_sensors()
    >>> data.test.shape, data.events[0].start, data.events[0].stop, data.events[0].causes
    ((600, 6), 300, 420, [4])
    """
    check_number("noise", noise, 0)
    check_number("fault_length", fault_length, 1, 300, whole=True)
    rng = np.random.default_rng(random_state)
    waves = np.sin(2 * np.pi * np.arange(2400)[:, None] / np.repeat([30, 15], 3))
    train, test = np.split(waves, [1800])
    fault = Event(300, 300 + fault_length, causes=[4], details={"kind": "changed group"})
    test[fault.start : fault.stop, 4] = test[fault.start : fault.stop, 0]
    waves += noise * rng.standard_normal(waves.shape)
    return Dataset("six sensors", train, test, [fault])


def make_shocked_waves(
    *,
    shock: float = 1.5,
    noise: float = 0.3,
    n_channels: int = 30,
    n_rows: int = 20_000,
    random_state: int | None = 0,
) -> Dataset:
    """Simulate the synthetic set of Zhang et al. (2019): noisy sinusoids with five shocks.

    Each channel is the sine or cosine of ``(t - t0) / omega``, with ``t0`` drawn from 50 to 100
    and ``omega`` from 40 to 50. Each shock lasts 30, 60 or 90 rows and hits three channels.

    The paper does not give the size of a shock. Here it adds or subtracts a constant, and each
    fifth of the test series has one, so that no two run together.

    ``shock`` is that constant, and ``noise`` the deviation of the Gaussian noise; the sinusoids'
    amplitude is 1. The first half of the ``n_rows`` is for training and validation, the second for
    testing.

    >>> data = make_shocked_waves()
    >>> data.train.shape, data.test.shape, len(data.events), len(data.events[0].causes)
    ((10000, 30), (10000, 30), 5, 3)
    """
    check_number("shock", shock, 0)
    check_number("noise", noise, 0)
    check_number("n_channels", n_channels, 3, whole=True)
    check_number("n_rows", n_rows, 4000, whole=True)
    rng = np.random.default_rng(random_state)
    delay, omega = rng.uniform(50, 100, n_channels), rng.uniform(40, 50, n_channels)
    cosine = rng.integers(2, size=n_channels)
    waves = np.sin((np.arange(n_rows)[:, None] - delay) / omega + cosine * np.pi / 2)
    train, test = np.split(waves + noise * rng.standard_normal(waves.shape), [n_rows // 2])

    events, fifth = [], len(test) // 5
    lengths = rng.permutation([*SHOCK_LENGTHS, *rng.choice(SHOCK_LENGTHS, 2)]).tolist()
    for number, length in enumerate(lengths):
        start = number * fifth + int(rng.integers(150, fifth - 150))
        causes = sorted(rng.choice(n_channels, 3, replace=False).tolist())
        test[start : start + length, causes] += shock * rng.choice([-1, 1], 3)
        events.append(Event(start, start + length, causes=causes, details={"kind": "shock"}))
    return Dataset("shocked waves", train, test, events)
