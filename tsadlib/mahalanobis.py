"""The Mahalanobis distance, which the baseline of that name and MAF-LSTM share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, cholesky, solve_triangular

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.steps import Scored

# Keeps the Cholesky factor defined for constant and duplicated channels.
LEAST_SHRINKAGE = 1e-10


def shrink(covariance: ArrayLike, shrinkage: float) -> Array:
    """Return ``(1 - shrinkage) * covariance + shrinkage * (mean variance) * identity``.

    The result is positive definite. If nothing varies at all, it is the identity.

    >>> shrink([[3.0, 2.0], [2.0, 1.0]], 0.5).tolist()
    [[2.5, 1.0], [1.0, 1.5]]
    """
    covariance = np.asarray(covariance, dtype=np.float64)
    identity, shrinkage = np.eye(len(covariance)), max(shrinkage, LEAST_SHRINKAGE)
    if (total := covariance.trace()) < 1e-20:
        return identity
    return (1 - shrinkage) * covariance + shrinkage * total / len(covariance) * identity


def mahalanobis(deviations: ArrayLike, factor: Array) -> Array:
    """Return ``sqrt(d @ inverse(covariance) @ d)`` for each row ``d``: ``(T, D) -> (T,)``.

    ``factor`` is the lower Cholesky factor, with ``covariance = factor @ factor.T``. Solving
    with it takes out the channels' scales and correlations, and needs no inverse.

    >>> mahalanobis([[6.0, 4.0]], np.linalg.cholesky([[4.0, 0.0], [0.0, 1.0]])).tolist()
    [5.0]
    """
    whitened = solve_triangular(factor, np.transpose(deviations), lower=True)
    return np.linalg.norm(whitened, axis=0)


def channel_shares(deviations: ArrayLike, factor: Array) -> Array:
    """Return each channel's share of the distance, ``(T, D) -> (T, D)``. A row sums to 1.

    The squared distance is the sum over channels of ``d[i] * (inverse(covariance) @ d)[i]``.
    A negative term is a channel that makes the others look less strange; its share is 0. A row
    at the mean has no distance to share, and is all 0.

    >>> channel_shares([[6.0, 4.0]], np.linalg.cholesky([[4.0, 0.0], [0.0, 1.0]])).tolist()
    [[0.36, 0.64]]
    """
    deviations = np.asarray(deviations, dtype=np.float64)
    terms = np.maximum(deviations * cho_solve((factor, True), deviations.T).T, 0)
    total = terms.sum(axis=1, keepdims=True)
    return terms / np.where(total > 0, total, 1)


@dataclass(frozen=True, eq=False)
class Gaussian(State):
    """The mean ``(D,)`` and covariance ``(D, D)`` of normal rows, and how far to shrink the latter.

    Examples
    --------
    >>> normal = Gaussian.fit([[2, 1], [2, -1], [-2, 1], [-2, -1]], shrinkage=0)
    >>> normal.distance([[6, 4]]).round(6).tolist(), normal.split([[6, 4]]).round(6).tolist()
    ([5.0], [[1.8, 3.2]])
    """

    mean: Array
    covariance: Array
    shrinkage: float

    @classmethod
    def fit(cls, rows: ArrayLike, shrinkage: float | None = None) -> Self:
        """Measure rows of shape ``(T, D)``. A shrinkage of None is Ledoit and Wolf's estimate."""
        rows = np.asarray(rows, dtype=np.float64)
        if shrinkage is None:
            from sklearn.covariance import ledoit_wolf_shrinkage  # slow to import

            shrinkage = float(np.clip(ledoit_wolf_shrinkage(rows), 0, 1))
        return cls(rows.mean(axis=0), np.atleast_2d(np.cov(rows.T, bias=True)), shrinkage)

    @cached_property
    def factor(self) -> Array:
        """The lower Cholesky factor of the shrunk covariance."""
        return cholesky(shrink(self.covariance, self.shrinkage), lower=True)

    def distance(self, rows: ArrayLike) -> Array:
        """Return each row's Mahalanobis distance from the mean, shape ``(T,)``."""
        return mahalanobis(np.asarray(rows) - self.mean, self.factor)

    def split(self, rows: ArrayLike) -> Array:
        """Split each distance among the channels, shape ``(T, D)``; no part is negative."""
        return self.score(rows).channel_scores

    def score(self, rows: ArrayLike) -> Scored:
        """Return the distances, and their split."""
        distances = self.distance(rows)
        shares = channel_shares(np.asarray(rows) - self.mean, self.factor)
        return Scored(distances, shares * distances[:, None])
