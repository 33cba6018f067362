"""Our shorter training for many channels: one network learns from all, and each starts from it.

Most of what a forecaster learns, such as to follow the last value, is the same for every channel.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from tsadlib.inputs import Array
from tsadlib.training import Schedule

FEW_CHANNELS = 4  # so many take the whole schedule each; more divide as many steps among them
LEAST_SHARE = 1 / 4  # of the steps; with less, a channel's own habits are not learned


def own_schedule(schedule: Schedule, n_channels: int) -> Schedule:
    """Return each channel's part of the steps, in as few epochs as hold it, and half batches.

    >>> own = own_schedule(Schedule(4, 16, 0.005, steps=100), n_channels=10)
    >>> own.epochs, own.steps, own.batch_size
    (2, 80, 8)
    """
    if n_channels <= FEW_CHANNELS or not (schedule.steps and schedule.epochs):
        return schedule
    epochs = schedule.epochs * max(FEW_CHANNELS / n_channels, LEAST_SHARE)
    steps, batch_size = ceil(schedule.steps * epochs / ceil(epochs)), ceil(schedule.batch_size / 2)
    return replace(schedule, epochs=ceil(epochs), steps=steps, batch_size=batch_size)


def pool(values: Array, runs: list[slice], length: int, count: int) -> tuple[Array, list[slice]]:
    """Cut about ``count`` stretches evenly from all channels, and join them as the runs of one.

    >>> series, stretches = pool(np.arange(8).reshape(4, 2), [slice(0, 4)], length=2, count=4)
    >>> [series[stretch, 0].tolist() for stretch in stretches]
    [[0, 2], [1, 3], [4, 6], [5, 7]]
    """
    stride = ceil(values.size / count)
    starts = [row for run in runs for row in range(run.start, run.stop - length + 1, stride)]
    series = np.concatenate([values[row : row + length].T for row in starts]).reshape(-1, 1)
    return series, [slice(row, row + length) for row in range(0, len(series), length)]
