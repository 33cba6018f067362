"""Two answers of ours to MAF-LSTM's open problems: fixed windows, and a fixed covariance."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter
from scipy.signal import find_peaks, periodogram

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.mahalanobis import Gaussian
from tsadlib.steps import Scored

# A peak counts if it is this many times its neighbours' median, and holds this share of the power.
PROMINENCE, NEIGHBOURS, LEAST_SHARE = 20, 21, 0.01
BLOCK = 100  # rows between two updates of a mean and covariance that follow drift
PADDING = 8  # a finer grid of frequencies, for long periods that fit only a few times


def dominant_periods(rows: ArrayLike, shortest: int, longest: int) -> list[int]:
    """Return the periods, in rows, at which ``rows`` ``(T, D)`` repeat, the strongest first.

    Channels count by their variance, so scale them first. Noise and trends have no period.

    >>> time = np.arange(1200)[:, None]
    >>> dominant_periods([1, 2] * np.sin(2 * np.pi * time / [12, 100]), 2, 300)
    [100, 12]
    """
    length = PADDING * np.shape(rows)[0]
    power = sum(periodogram(x, window="hann", nfft=length)[1] for x in np.transpose(rows))
    background = median_filter(power, PADDING * NEIGHBOURS)
    least = np.maximum(PROMINENCE * background, LEAST_SHARE * np.sum(power) / PADDING)
    cycles, peaks = find_peaks(power, height=least)  # entry k is k cycles in `length` rows
    periods = np.rint(length / cycles[np.argsort(-peaks["peak_heights"])]).astype(int)
    return [period for period in dict.fromkeys(periods.tolist()) if shortest <= period <= longest]


def follow(normal: Gaussian, rows: Array, memory: float, least: float = 0.0) -> Gaussian:
    """Move a mean and covariance towards new ``rows`` ``(n, D)``, forgetting over ``memory`` rows.

    The sum of the variances is kept at ``least`` or more.

    >>> moved = follow(Gaussian(np.zeros(1), np.ones((1, 1)), 0.0), np.array([[4.0]]), memory=4)
    >>> moved.mean.tolist(), moved.covariance.tolist()
    ([1.0], [[3.75]])
    """
    if len(rows) == 0:
        return normal
    weight = 1 - (1 - 1 / memory) ** len(rows)
    mean = (1 - weight) * normal.mean + weight * rows.mean(axis=0)
    old = normal.covariance + np.outer(normal.mean - mean, normal.mean - mean)
    new = (rows - mean).T @ (rows - mean) / len(rows)
    covariance = (1 - weight) * old + weight * new
    if 0 < covariance.trace() < least:
        covariance *= least / covariance.trace()
    return Gaussian(mean, covariance, normal.shrinkage)


@dataclass(eq=False)
class Follower(State):
    """Scores residuals under a Gaussian that, block by block, follows the ordinary ones."""

    normal: Gaussian
    memory: float
    least: float  # or a calm spell would make ordinary rows look strange
    limit: float  # the greatest distance of an ordinary row
    quiet: list[Array] = field(default_factory=list)
    n_rows: int = 0

    def score(self, residuals: Array) -> Scored:
        """Score the next residuals, ``(T, D)``."""
        parts = []
        for block in np.split(residuals, range(BLOCK - self.n_rows % BLOCK, len(residuals), BLOCK)):
            parts.append(self.normal.score(block))
            self.quiet.append(block[parts[-1].scores <= self.limit])
            self.n_rows += len(block)
            if self.n_rows % BLOCK == 0:
                quiet, self.quiet = np.concatenate(self.quiet), []
                self.normal = follow(self.normal, quiet, self.memory, self.least)
        return Scored.join(parts)
