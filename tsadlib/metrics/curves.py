"""Metrics that try every threshold on the scores. The best of them is chosen with the labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.events import runs
from tsadlib.metrics.checks import Floats, Rows, one_class, with_scores
from tsadlib.settings import check_number


def auc_roc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the chance that an anomalous row outscores a normal one. Shapes are ``(time,)``.

    >>> auc_roc([0, 0, 1, 1], [1, 3, 2, 4])
    0.75
    """
    from sklearn.metrics import roc_auc_score  # ten times slower to import than this package

    labels, scores = with_scores(labels, scores)
    return one_class(labels) or float(roc_auc_score(labels, scores))


def auc_pr(labels: ArrayLike, scores: ArrayLike) -> float:
    """Return the average precision. Random scores get about the share of anomalous rows.

    >>> round(auc_pr([0, 0, 1, 1], [1, 3, 2, 4]), 3)   # (1/1 + 2/3) / 2
    0.833
    """
    from sklearn.metrics import average_precision_score

    labels, scores = with_scores(labels, scores)
    return one_class(labels) or float(average_precision_score(labels, scores))


class BestThreshold(NamedTuple):
    """The highest F1, and the highest threshold at which ``scores >= threshold`` reaches it."""

    f1: float
    threshold: float


def count_at_least(scores: Floats, thresholds: Floats) -> Rows:
    """Return how many scores are at or above each threshold."""
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)


def best_threshold_f1(
    labels: ArrayLike, scores: ArrayLike, grid: int | None = None
) -> BestThreshold:
    """Return the point F1 at the threshold that suits these labels best: an upper bound.

    The search is exact, unless ``grid`` asks for only that many thresholds, evenly spaced from the
    lowest score to the highest. OracleAD's paper uses 200.

    >>> best_threshold_f1([0, 0, 1, 1], [1, 3, 2, 4])
    BestThreshold(f1=0.8, threshold=2.0)
    """
    labels, scores = with_scores(labels, scores)
    if grid is not None:
        check_number("grid", grid, 2, whole=True)
    if reason := one_class(labels):
        return BestThreshold(reason, reason)
    if grid is None:
        thresholds = np.unique(scores[labels])  # any other threshold only adds false alarms
    else:
        thresholds = np.linspace(scores.min(), scores.max(), grid)
    found = count_at_least(scores[labels], thresholds)
    f1 = 2 * found / (count_at_least(scores, thresholds) + np.count_nonzero(labels))
    best = np.flatnonzero(f1 == f1.max())[-1]
    return BestThreshold(float(f1[best]), float(thresholds[best]))


def best_threshold_point_adjusted_f1(labels: ArrayLike, scores: ArrayLike) -> BestThreshold:
    """Return the F1 that many papers report: the labels set the threshold and adjust the alarms.

    >>> best_threshold_point_adjusted_f1([0, 0, 1, 1], [1, 3, 2, 4])
    BestThreshold(f1=1.0, threshold=4.0)
    """
    labels, scores = with_scores(labels, scores)
    lengths = np.diff(runs(labels)).ravel()
    # An anomaly is flagged whole as soon as its peak is, so give the peak to all its rows.
    peaks = np.maximum.reduceat(scores[labels], np.cumsum(lengths) - lengths)
    adjusted = scores.copy()
    adjusted[labels] = np.repeat(peaks, lengths)
    return best_threshold_f1(labels, adjusted)
