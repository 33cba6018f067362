"""Simple detectors that a neural one has to beat. Each scores a row by itself, with no window.

They keep the same contract as the methods, and have the same layer around them, with the settings
of :class:`tsadlib.Detector`. Smoothing helps most scores, so smooth both sides of a comparison.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tsadlib.catalogue import BASELINES
from tsadlib.detector import Detector
from tsadlib.inputs import Array
from tsadlib.mahalanobis import Gaussian
from tsadlib.preparation.scaling import Scaler
from tsadlib.settings import check_number
from tsadlib.steps import Scored, Training

__all__ = list(BASELINES)


def _lengths(errors: Array) -> Scored:
    return Scored(np.linalg.norm(errors, axis=1), np.abs(errors))


class RandomScore(Detector):
    """Ignores the data and draws uniform scores. A metric that rewards it is not to be trusted.

    Parameters
    ----------
    random_state : int or None
        Seeds the scores. None draws a new seed at each fit.
    smoothing, sensitivity, preparation, checks
        See :class:`tsadlib.Detector`. The last two are off, or the layer would look at the data.

    Examples
    --------
    >>> model = RandomScore(random_state=0).fit(np.zeros(200))
    >>> np.array_equal(model.decision_function([0.0]), model.decision_function([99.0]))
    True
    """

    def __init__(
        self,
        *,
        random_state: int | None = None,
        smoothing: float = 1,
        sensitivity: float = 1.0,
        preparation: bool | dict[Any, str] = False,
        checks: bool = False,
    ) -> None:
        super().__init__(
            smoothing=smoothing, sensitivity=sensitivity, preparation=preparation, checks=checks
        )
        self.random_state = random_state

    def check_settings(self, n_channels: int) -> None:
        if self.random_state is not None:
            check_number("random_state", self.random_state, 0, whole=True)

    def learn(self, data: Training) -> None:
        self.seed_ = int(np.random.default_rng(self.random_state).integers(2**32))

    def score_rows(self, rows: Array, memory: Any) -> Scored:
        bits = np.random.PCG64(self.seed_).advance(memory.setdefault("drawn", 0))
        draws = np.random.Generator(bits).random((len(rows), 1 + rows.shape[1]))
        memory["drawn"] += draws.size
        return Scored(draws[:, 0], draws[:, 1:])


class OutOfLimits(Detector):
    """A limit check: how far the worst channel lies from the middle of its training range.

    The score is 0 in the middle and 1 at either limit. At the default sensitivity the alarm
    level is never below 1.

    Parameters
    ----------
    smoothing, sensitivity, preparation, checks
        See :class:`tsadlib.Detector`.

    Examples
    --------
    >>> model = OutOfLimits().fit(np.tile([10.0, 15.0, 20.0], 100))
    >>> model.decision_function([15.0, 20.0, 0.0]).tolist()
    [0.0, 1.0, 3.0]
    """

    def make_scaler(self, values: Array) -> Scaler:
        return Scaler.min_max(values, -1, 1)

    def learn(self, data: Training) -> None:
        """The scaler has learned all there is."""

    def calibrate(self, scored: Scored) -> None:
        super().calibrate(scored)
        typical, gap = self.calibration_.typical, self.calibration_.gap
        self.calibration_ = replace(self.calibration_, gap=max(gap, 1 - typical))

    def score_rows(self, rows: Array, memory: Any) -> Scored:
        return Scored(np.abs(rows).max(axis=1), np.abs(rows))


class ZScore(Detector):
    """The mean, over the channels, of the distance from the training mean in standard deviations.

    Parameters
    ----------
    smoothing, sensitivity, preparation, checks
        See :class:`tsadlib.Detector`.

    Examples
    --------
    >>> model = ZScore().fit(np.tile([[1.0, 10.0], [3.0, 30.0]], (100, 1)))
    >>> model.decision_function([[2.0, 20.0], [5.0, 10.0]]).tolist()
    [0.0, 2.0]
    """

    def learn(self, data: Training) -> None:
        """The scaler has learned all there is."""

    def score_rows(self, rows: Array, memory: Any) -> Scored:
        return Scored(np.abs(rows).mean(axis=1), np.abs(rows))


class Mahalanobis(Detector):
    """The distance from the training mean, allowing for how the channels move together.

    This is the baseline to try first on real data, so it alone smooths by default.

    Parameters
    ----------
    shrinkage : float or None
        From 0 (trust the measured covariance) to 1 (ignore it). None is Ledoit and Wolf's
        estimate.
    smoothing, sensitivity, preparation, checks
        See :class:`tsadlib.Detector`.

    Examples
    --------
    >>> together = np.tile([[-1.0, -1.0], [1.0, 1.0]], (100, 1))
    >>> model = Mahalanobis(smoothing=1).fit(together)
    >>> model.decision_function([[1.0, 1.0], [1.0, -1.0]]).round(2).tolist()
    [1.08, 2.58]
    """

    def __init__(
        self,
        *,
        shrinkage: float | None = 0.3,
        smoothing: float = 10,
        sensitivity: float = 1.0,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
    ) -> None:
        super().__init__(
            smoothing=smoothing, sensitivity=sensitivity, preparation=preparation, checks=checks
        )
        self.shrinkage = shrinkage

    def check_settings(self, n_channels: int) -> None:
        if self.shrinkage is not None:
            check_number("shrinkage", self.shrinkage, 0, 1)

    def learn(self, data: Training) -> None:
        self.normal_ = Gaussian.fit(data.fitting, self.shrinkage)

    def score_rows(self, rows: Array, memory: Any) -> Scored:
        return self.normal_.score(rows)


class PCAError(Detector):
    """The distance from a row to its reconstruction from the main principal components.

    The reconstruction keeps to the range that each component had in training. Without that, a
    fault along a kept component would be rebuilt perfectly, however large.

    Parameters
    ----------
    variance : float
        The fewest components that explain this share of the variance are kept, but never all.
    smoothing, sensitivity, preparation, checks
        See :class:`tsadlib.Detector`.

    Examples
    --------
    >>> model = PCAError().fit(np.tile([[-1.0, -1.0], [1.0, 1.0]], (100, 1)))
    >>> model.decision_function([[0.5, 0.5], [1.0, -1.0], [2.0, 2.0]]).round(2).tolist()
    [0.0, 1.41, 1.41]
    """

    def __init__(
        self,
        *,
        variance: float = 0.9,
        smoothing: float = 1,
        sensitivity: float = 1.0,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
    ) -> None:
        super().__init__(
            smoothing=smoothing, sensitivity=sensitivity, preparation=preparation, checks=checks
        )
        self.variance = variance

    def check_settings(self, n_channels: int) -> None:
        check_number("variance", self.variance, 0, 1)

    def learn(self, data: Training) -> None:
        from sklearn.decomposition import PCA  # slow to import

        rows = data.fitting
        with np.errstate(invalid="ignore"):  # PCA divides by the total variance, which may be 0
            pca = PCA().fit(rows)
        explained = np.cumsum(np.r_[0, pca.explained_variance_])
        needed = np.searchsorted(explained, self.variance * explained[-1])
        self.mean_ = pca.mean_
        self.components_ = pca.components_[: min(needed, pca.n_components_ - 1)]
        coordinates = (rows - self.mean_) @ self.components_.T
        self.limits_ = np.array([coordinates.min(axis=0), coordinates.max(axis=0)])

    def score_rows(self, rows: Array, memory: Any) -> Scored:
        coordinates = np.clip((rows - self.mean_) @ self.components_.T, *self.limits_)
        return _lengths(rows - self.mean_ - coordinates @ self.components_)


class NearestNeighbour(Detector):
    """The distance to the most similar training row, in standard deviations.

    It keeps the training rows, so scoring slows as they grow.

    Parameters
    ----------
    smoothing, sensitivity, preparation, checks
        See :class:`tsadlib.Detector`.

    Examples
    --------
    >>> model = NearestNeighbour().fit(np.tile([-1.0, 1.0], 100))
    >>> model.decision_function([1.0, 0.0, 3.0]).tolist()
    [0.0, 1.0, 2.0]
    """

    def learn(self, data: Training) -> None:
        self.rows_ = data.fitting

    def score_rows(self, rows: Array, memory: Any) -> Scored:
        return _lengths(rows - self.rows_[self._index.kneighbors(rows)[1][:, 0]])

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import NearestNeighbors  # slow to import

        return NearestNeighbors(n_neighbors=1).fit(self.rows_)
