"""Plain faults, which an operator would see at a glance, beside any normal background."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsadlib.datasets import plant as backgrounds
from tsadlib.datasets.dataset import Dataset
from tsadlib.datasets.plant import Plant
from tsadlib.events import Event
from tsadlib.settings import check_choice, check_number

SIZE = 10  # of a spike or a step, in noise deviations
LASTING_ROWS = 1000


def _label(kind: str, start: int, stop: int, *causes: int) -> list[Event]:
    details = {"kind": kind, "lasting": stop - start >= LASTING_ROWS}
    return [Event(start, stop, causes=list(causes), details=details)]


def _shift(plant: Plant, start: int, stop: int, channel: int, kind: str) -> list[Event]:
    plant.level[start:stop, channel] += SIZE * plant.sign
    return _label(kind, start, stop, channel)


def _hold(plant: Plant, start: int, stop: int, value: float, kind: str) -> list[Event]:
    cells = np.s_[start:stop, plant.channel]
    plant.level[cells], plant.signal[cells], plant.noise[cells] = value, 0, 0
    return _label(kind, start, stop, plant.channel)


def _scale(kind: str, *, signal: float, noise: float) -> Callable[[Plant, int, int], list[Event]]:
    def fault(plant: Plant, start: int, stop: int) -> list[Event]:
        plant.signal[start:stop, plant.channel] *= signal
        plant.noise[start:stop, plant.channel] *= noise
        return _label(kind, start, stop, plant.channel)

    return fault


def _spikes(plant: Plant, start: int, stop: int) -> list[Event]:
    rows = range(start, stop, 200)
    return [_shift(plant, row, row + 1, plant.channel, "spike")[0] for row in rows]


def _step(plant: Plant, start: int, stop: int) -> list[Event]:
    return _shift(plant, start, stop, plant.channel, "step")


def _ramp(plant: Plant, start: int, stop: int) -> list[Event]:
    plant.level[start:stop, plant.channel] += plant.sign * np.linspace(0, 60, stop - start + 1)[1:]
    return _label("ramp", start, stop, plant.channel)


def _frozen(plant: Plant, start: int, stop: int) -> list[Event]:
    return _hold(plant, start, stop, plant.readings()[start, plant.channel], "frozen")


def _dead(plant: Plant, start: int, stop: int) -> list[Event]:
    return _hold(plant, start, stop, plant.level[start:stop, plant.channel].min() - 30, "dead")


def _second(plant: Plant, start: int) -> list[Event]:
    return _shift(plant, start, start + 200, plant.other, "step")


def _second_while_dead(plant: Plant, start: int, stop: int) -> list[Event]:
    return _dead(plant, start, stop) + _second(plant, start + 5000)


def _second_after_repair(plant: Plant, start: int, stop: int) -> list[Event]:
    return _dead(plant, start, start + 5000) + _second(plant, stop - 200)


def _second_after_set_point(plant: Plant, start: int, stop: int) -> list[Event]:
    moved = _shift(plant, start, plant.n_rows, plant.channel, "set_point")
    return moved + _second(plant, stop - 200)


def _holiday(plant: Plant, start: int, stop: int) -> list[Event]:
    assert plant.times is not None
    week = plant.times[start:stop]
    start += int(np.argmax((week.day_of_week == plant.rng.integers(5)) & (week.hour == 0)))
    day = slice(start, start + 24)
    plant.signal[day, plant.group] -= backgrounds.daytime(plant.times[day])
    return _label("holiday", day.start, day.stop, *plant.group)


# What a fault does, the rows that it takes, and the channels that its cause needs to be clear.
_FAULTS: dict[str, tuple[Callable[[Plant, int, int], list[Event]], int, int]] = {
    "spike": (_spikes, 1, 1),
    "step": (_step, 200, 1),
    "ramp": (_ramp, 5000, 1),
    "frozen": (_frozen, 300, 1),
    "collapse": (_scale("collapse", signal=0.1, noise=0.1), 200, 1),
    "noise_burst": (_scale("noise_burst", signal=1, noise=5), 200, 1),
    "sign_flip": (_scale("sign_flip", signal=-1, noise=-1), 200, 3),
    "recurring_spikes": (_spikes, 7201, 1),
    "dead": (_dead, 3000, 1),
    "second_while_dead": (_second_while_dead, 5600, 2),
    "second_after_repair": (_second_after_repair, 5300, 2),
    "second_after_set_point": (_second_after_set_point, 2200, 2),
    "holiday": (_holiday, 8 * 24, 1),
}
# What a background does, how many channels of its own it adds, and how many others it needs.
_BACKGROUNDS: dict[str, tuple[Callable[[Plant], None], int, int]] = {
    "plain": (backgrounds.plain, 0, 1),
    "counter": (backgrounds.counter, 1, 1),
    "trend": (backgrounds.trend, 1, 1),
    "random_walk": (backgrounds.random_walk, 1, 1),
    "seasons": (backgrounds.plain, 0, 1),  # make_fault adds them, since a holiday needs them too
    "two_modes": (backgrounds.two_modes, 0, 3),
    "wide": (backgrounds.wide, 0, 1),
    "wild_cell": (backgrounds.wild_cell, 0, 1),
    "earlier_fault": (backgrounds.earlier_fault, 0, 1),
}
FAULTS = tuple(_FAULTS)
BACKGROUNDS = tuple(_BACKGROUNDS)


def make_fault(
    fault: str | None,
    background: str = "plain",
    *,
    n_channels: int | None = None,
    n_train: int | None = None,
    n_test: int | None = None,
    random_state: int | None = 0,
) -> Dataset:
    """Simulate a plant with one plain fault. :func:`tsadlib.metrics.fault_failures` judges alarms.

    Groups of three or more noisy channels share a smooth factor, rhythmic or not, that is three
    to four times as large as their noise. Sizes below are in deviations of that noise.

    Parameters
    ----------
    fault : str or None
        One of ``FAULTS``, or None for a test series that is all normal.

        - ``"spike"``: 10 for one row. ``"recurring_spikes"``: 37 of them, 200 rows apart.
        - ``"step"``: 10 for 200 rows. ``"ramp"``: a drift to 60 over 5,000 rows, then a repair.
        - ``"frozen"``: one reading for 300 rows. ``"dead"``: a constant 30 too low for 3,000.
        - ``"collapse"``, ``"noise_burst"``, ``"sign_flip"``: for 200 rows, a tenth of the
          amplitude, five times the noise, or the channel upside down.
        - ``"second_while_dead"``, ``"second_after_repair"``: a sensor is dead for 5,000 rows, and
          another has a step, either then or 100 rows after the repair.
        - ``"second_after_set_point"``: a channel moves by 10 for good, and 2,000 rows later
          another has a step.
        - ``"holiday"``: a working day looks like a Sunday. It adds seasons to any background.
    background : str
        One of ``BACKGROUNDS``: what else goes on, none of it a fault of the test series.

        - ``"plain"``: nothing.
        - ``"counter"``, ``"trend"``, ``"random_walk"``: one healthy channel is a counter that
          sometimes pauses, a noisy straight line, or a random walk.
        - ``"seasons"``: the rows are hours, and the faulty channel's group has a daily rhythm
          that is weaker at weekends.
        - ``"two_modes"``: all channels switch together between two levels 10 to 20 apart.
          Training has the second from 80% to 97% of its rows; the test series has both.
        - ``"wide"``: autocorrelated noise, and by default 40 channels and 500 training rows.
        - ``"wild_cell"``, ``"earlier_fault"``: in training, the faulty channel has one cell that
          is 100 to 30,000 off, or a step for 2% of the rows.
    n_channels, n_train, n_test : int, optional
        By default 9 channels, 2,000 training rows, and 2,000 test rows more than the fault takes.
        A fault keeps its size, so too few for it are refused.
    random_state : int or None
        Draws the noise, the periods, the fault's channel, place and sign, and each channel's unit
        and offset. With the same sizes, ``fault=None`` gives the same plant without the fault.

    Returns
    -------
    Dataset
        With seasons it has timestamps, and ``test`` follows ``train``. Otherwise an unknown number
        of rows lies between them. An event's ``details`` hold its ``"kind"``, and ``"lasting"``,
        which is true from 1,000 rows on. Its ``causes`` are the faulty channel or, for a holiday,
        all the seasonal ones.

    Examples
    --------
    >>> data = make_fault("second_while_dead", "counter")
    >>> data.train.shape, data.test.shape, [event.details["kind"] for event in data.events]
    ((2000, 9), (7600, 9), ['dead', 'step'])
    """
    check_choice("fault", fault, *FAULTS, None)
    check_choice("background", background, *BACKGROUNDS)
    strike, span, fault_needs = _FAULTS[fault] if fault else (None, 0, 1)
    prepare, n_extra, background_needs = _BACKGROUNDS[background]
    seasonal = background == "seasons" or fault == "holiday"
    usual_channels, usual_train = (40, 500) if background == "wide" else (9, 2000)
    n_channels = usual_channels if n_channels is None else n_channels
    n_train = usual_train if n_train is None else n_train
    n_test = span + 2000 if n_test is None else n_test
    check_number("n_channels", n_channels, max(fault_needs, background_needs) + n_extra, whole=True)
    check_number("n_train", n_train, 500 if seasonal else 100, whole=True)  # 500 hours: three weeks
    check_number("n_test", n_test, span + 200, whole=True)

    rng = np.random.default_rng(random_state)
    unit, offset = 10 ** rng.uniform(-2, 3, n_channels), rng.uniform(-1000, 1000, n_channels)
    first = n_train + (0 if seasonal else int(rng.integers(100, 500)))
    start = first + int(rng.uniform(0.25, 0.75) * (n_test - span))
    plant = Plant(rng, first + n_test, n_train, n_channels - n_extra)
    if seasonal:
        backgrounds.seasons(plant)
    prepare(plant)
    events = strike(plant, start, start + span) if strike else []

    rows = (plant.readings() + offset) * unit
    times = plant.times
    return Dataset(
        f"{fault or 'no fault'}, {background}",
        rows[:n_train],
        rows[first:],
        [replace(event, start=event.start - first, stop=event.stop - first) for event in events],
        columns=[f"sensor_{channel}" for channel in range(n_channels)],
        train_times=None if times is None else times[:n_train],
        test_times=None if times is None else times[first:],
    )
