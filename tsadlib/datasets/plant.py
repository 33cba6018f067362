"""A simulated plant in good health, and the backgrounds that make its normal rows hard to learn."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter


class Plant:
    """Channels that read ``level + signal + noise``, in units of one noise deviation.

    Each group of three or more channels follows one smooth factor: a rhythm in every other group,
    and an irregular swell in the rest. Every channel also feels a little of another group's.
    """

    def __init__(
        self, rng: np.random.Generator, n_rows: int, n_train: int, n_channels: int
    ) -> None:
        self.rng, self.n_rows, self.n_train = rng, n_rows, n_train
        n_groups = max(n_channels // 3, 1)
        groups = np.arange(n_channels) % n_groups
        first = rng.integers(2)
        factors = np.column_stack([self._factor((first + g) % 2 == 0) for g in range(n_groups)])
        mixed = factors[:, groups] + rng.uniform(-0.2, 0.2, n_channels) * factors[:, groups - 1]
        self.signal = rng.uniform(3, 4, n_channels) * mixed
        self.noise = rng.standard_normal(self.signal.shape)
        self.level = np.zeros(self.signal.shape)
        self.extra = np.empty((n_rows, 0))  # a background's own channel, which no fault strikes
        self.times: pd.DatetimeIndex | None = None

        # Where faults strike, and in which direction. A lone channel is its own other.
        self.channel, self.other = np.resize(rng.permutation(n_channels), 2).tolist()
        self.group = np.flatnonzero(groups == groups[self.channel]).tolist()
        self.sign = rng.choice([-1, 1])

    def _factor(self, rhythmic: bool) -> NDArray[np.float64]:
        if rhythmic:
            cycles = np.arange(self.n_rows) / self.rng.uniform(25, 90) + self.rng.random()
            return np.sqrt(2) * np.sin(2 * np.pi * cycles)
        swell = gaussian_filter1d(self.rng.standard_normal(self.n_rows), self.rng.uniform(4, 8))
        return swell / swell.std()

    def readings(self) -> NDArray[np.float64]:
        return np.column_stack([self.level + self.signal + self.noise, self.extra])

    def switch(self, off: tuple[float, float], on: tuple[float, float]) -> NDArray[np.int64]:
        """Return 0 and 1 in turns, for random shares of ``n_train`` rows in the given ranges."""
        turns = int(self.n_rows / (self.n_train * (off[0] + on[0]))) + 1
        low, high = np.transpose([off, on])
        shares = self.rng.uniform(low, high, (turns, 2)).ravel()
        lengths = np.ceil(shares * self.n_train).astype(int)
        return np.tile([0, 1], turns).repeat(lengths)[: self.n_rows]


def plain(plant: Plant) -> None:
    """Leave the plant as it is."""


def counter(plant: Plant) -> None:
    paused = plant.switch(off=(0.05, 0.15), on=(0.01, 0.025))
    plant.extra = np.cumsum(plant.rng.poisson(20, plant.n_rows) * (1 - paused))


def trend(plant: Plant) -> None:
    slope = plant.rng.choice([-1, 1]) * plant.rng.uniform(0.02, 0.1)
    plant.extra = slope * np.arange(plant.n_rows) + plant.rng.standard_normal(plant.n_rows)


def random_walk(plant: Plant) -> None:
    plant.extra = np.cumsum(plant.rng.standard_normal(plant.n_rows))


def daytime(times: pd.DatetimeIndex) -> NDArray[np.float64]:
    """Return what a working day adds to a day of rest, hour by hour."""
    return 12 * np.sin(np.pi * times.hour.to_numpy()[:, None] / 24) ** 4


def seasons(plant: Plant) -> None:
    first = pd.Timestamp("2024-01-01") + pd.Timedelta(hours=plant.rng.integers(24 * 365))
    plant.times = pd.date_range(first, periods=plant.n_rows, freq="h", name="time")
    rhythm = daytime(plant.times) * (0.3 + (plant.times.day_of_week.to_numpy()[:, None] < 5))
    plant.signal[:, plant.group] = 0.2 * plant.signal[:, plant.group] + rhythm - rhythm.mean()


def two_modes(plant: Plant) -> None:
    second = plant.switch(off=(0.1, 0.3), on=(0.1, 0.3))
    # Training sees the switch once in each direction, so that both are known to be normal.
    share = np.arange(plant.n_train) / plant.n_train
    second[: plant.n_train] = (share >= 0.8) & (share < 0.97)
    width = len(plant.level.T)
    shift = plant.rng.choice([-1, 1], width) * plant.rng.uniform(10, 20, width)
    plant.level += np.outer(second, shift)


def wide(plant: Plant) -> None:
    memory = 0.9
    plant.noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], plant.noise, axis=0)


def wild_cell(plant: Plant) -> None:
    size = plant.rng.choice([-1, 1]) * 10 ** plant.rng.uniform(2, 4.5)
    plant.level[plant.rng.integers(plant.n_train), plant.channel] += size


def earlier_fault(plant: Plant) -> None:
    length = plant.n_train // 50
    start = plant.rng.integers(plant.n_train - length + 1)
    plant.level[start : start + length, plant.channel] += 10 * plant.sign
