"""A simulated power transformer, with faults on four time scales."""

import numpy as np

from tsadlib.datasets.dataset import Dataset
from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.settings import check_number

TRANSFORMER_CHANNELS = ("current", "power", "temperature", "pump")
CURRENT, POWER, TEMPERATURE = range(3)
DAY, LAG, PUMP_CYCLE = 96, 12, 28
# Each kind of fault, in order: its length in rows and its channel.
FAULTS = {
    "impulse": (2, CURRENT),
    "slow drift": (200, TEMPERATURE),
    "seasonal break": (DAY, TEMPERATURE),
    "logical": (100, POWER),
}


def make_transformer(
    n_train: int = 4000,
    n_test: int = 2000,
    *,
    rounds: int = 1,
    ageing: float = 0.0,
    random_state: int | None = 0,
) -> Dataset:
    """Simulate four channels, ``TRANSFORMER_CHANNELS``, with four kinds of fault.

    Current and power follow a day of 96 rows, and share the same random changes of load. The
    temperature follows the day with a lag. A cooling pump runs briefly every 28 rows. The faults:

    - impulse: the current jumps for two rows;
    - slow drift: the temperature climbs away from its course for 200 rows;
    - seasonal break: the temperature stays at its mean for a day, inside its usual range;
    - logical: the power's random changes are no longer the current's. Taken alone, each channel
      has exactly its normal distribution.

    They occur ``rounds`` times, evenly spaced, and ``n_test`` needs 1,500 rows for each round.
    ``ageing`` is harmless drift, which is not labelled: over the test series the temperature rises
    steadily by half of it, and its noise grows to ``1 + ageing`` times the original.

    >>> data = make_transformer()
    >>> data.test.shape, [event.details["kind"] for event in data.events]
    ((2000, 4), ['impulse', 'slow drift', 'seasonal break', 'logical'])
    """
    check_number("n_train", n_train, 1, whole=True)
    check_number("rounds", rounds, 0, whole=True)
    check_number("n_test", n_test, max(1500 * rounds, 1), whole=True)
    check_number("ageing", ageing, 0)
    rng = np.random.default_rng(random_state)
    time = np.arange(-n_train, n_test)
    age = ageing * time.clip(0) / n_test
    load = 0.4 * rng.standard_normal(len(time))
    day = np.sin(2 * np.pi * time / DAY)
    warmth = np.sin(2 * np.pi * (time - LAG) / DAY)
    pump = 2 * np.maximum(np.sin(2 * np.pi * time / PUMP_CYCLE) - 0.5, 0)
    noise = rng.standard_normal((len(time), 4)) * [0.03, 0.03, 0.1, 0.03]
    noise[:, TEMPERATURE] *= 1 + age
    rows = np.column_stack([day + load, day + load, warmth + age / 2, pump]) + noise

    events = []
    for number, kind in enumerate(list(FAULTS) * rounds, start=1):
        length, channel = FAULTS[kind]
        start = number * n_test // (len(FAULTS) * rounds + 1)
        if kind == "seasonal break":
            start -= (start - LAG) % (DAY // 2)  # at the mean, so that nothing jumps
        where = slice(n_train + start, n_train + start + length)
        rows[where, channel] += _change(kind, warmth[where], load[where], rng)
        events.append(Event(start, start + length, causes=[channel], details={"kind": kind}))
    return Dataset("transformer", rows[:n_train], rows[n_train:], events)


def _change(kind: str, warmth: Array, load: Array, rng: np.random.Generator) -> Array | float:
    if kind == "impulse":
        return 4.0
    if kind == "slow drift":
        return np.linspace(0, 2.0, len(load))
    if kind == "seasonal break":
        return -warmth
    return rng.permutation(load) - load
