"""Volume under the surface (Paparrizos et al., 2022), with the conventions of TSB-AD.

The labels are softened by a buffer, and the areas under the ROC and precision-recall curves are
averaged over every buffer from 0 to the caller's. Rescanning the series for each buffer and
threshold is not needed: the scores are sorted once, each row is filed under the first threshold
that flags it, and cumulative sums give the counts at all thresholds.
"""

from collections import namedtuple
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsadlib.events import runs
from tsadlib.metrics.checks import Flags, Floats, Rows, as_flags, one_class, with_scores
from tsadlib.settings import check_number

N_THRESHOLDS = 250


class Volumes(namedtuple("Volumes", "roc pr")):
    """The pair ``(vus_roc, vus_pr)``, which prints with the ``buffer`` that it depends on."""

    buffer: int

    def __new__(cls, roc: float, pr: float, buffer: int) -> Self:
        pair = super().__new__(cls, roc, pr)
        pair.buffer = buffer
        return pair

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (*self, self.buffer)

    def __repr__(self) -> str:
        return f"Volumes(roc={self.roc:.4f}, pr={self.pr:.4f}, buffer={self.buffer})"


def vus(labels: ArrayLike, scores: ArrayLike, buffer: int) -> Volumes:
    """Return VUS-ROC and VUS-PR.

    ``labels`` and ``scores`` have shape ``(time,)``. ``buffer`` is the widest buffer in rows, half
    of it on each side of an anomaly; at most 100,000. It has no default, because results with
    different buffers cannot be compared.

    >>> vus([0, 0, 1, 1, 0, 0], [1, 2, 3, 5, 6, 4], buffer=2)
    Volumes(roc=0.7021, pr=0.5870, buffer=2)
    """
    labels, scores = with_scores(labels, scores)
    _check_buffer(buffer)
    if reason := one_class(labels):
        return Volumes(reason, reason, buffer)
    roc, pr = _areas_by_buffer(labels, scores, buffer).mean(axis=0).tolist()
    return Volumes(roc, pr, buffer)


def soft_labels(labels: ArrayLike, buffer: int) -> Floats:
    """Return the credit that VUS gives to an alarm on each row, at one buffer.

    >>> soft_labels([0, 0, 0, 1, 0], buffer=4).round(2).tolist()
    [0.0, 0.71, 0.87, 1.0, 0.87]
    """
    labels = as_flags(labels)
    _check_buffer(buffer)
    credit = labels.astype(np.float64)
    rows, nearest, second = _rows_near(runs(labels), labels, buffer // 2)
    credit[rows] = _credit(nearest, second, buffer)
    return credit


def _check_buffer(buffer: int) -> None:
    check_number("buffer", buffer, 0, whole=True)
    if buffer > 100_000:
        raise ValueError(f"buffer must be at most 100,000 rows; got {buffer}.")


def _credit(nearest: NDArray[Any], second: NDArray[Any], buffer: int) -> Floats:
    """Return the soft label of normal rows within reach, from their distances to two anomalies."""
    # Each anomaly in reach adds at least sqrt(1/2), so two of them always reach the cap of 1.
    return np.where(second <= buffer // 2, 1.0, np.sqrt(1 - nearest / buffer))


def _rows_near(anomalies: Rows, labels: Flags, reach: int) -> tuple[Rows, Floats, Floats]:
    """Return the normal rows within ``reach`` of an anomaly, nearest first.

    With them come their distances to the nearest anomaly and to the second nearest.
    """
    rows = np.flatnonzero(_within(anomalies, reach, len(labels)) & ~labels)
    passed = np.searchsorted(anomalies[:, 0], rows)
    ends = np.concatenate([[-np.inf, -np.inf], anomalies[:, 1] - 1])
    starts = np.concatenate([anomalies[:, 0], [np.inf, np.inf]])
    back, ahead = rows - ends[passed + 1], starts[passed] - rows
    further = np.minimum(rows - ends[passed], starts[passed + 1] - rows)
    nearest, second = np.minimum(back, ahead), np.minimum(np.maximum(back, ahead), further)
    order = np.argsort(nearest, kind="stable")
    return rows[order], nearest[order], second[order]


def _within(anomalies: Rows, reach: int, n_rows: int) -> Flags:
    start, stop = np.clip(anomalies + [-reach, reach], 0, n_rows).T
    change = np.bincount(start, minlength=n_rows + 1) - np.bincount(stop, minlength=n_rows + 1)
    return np.cumsum(change[:-1]) > 0


def _areas_by_buffer(labels: Flags, scores: Floats, widest: int) -> Floats:
    """Return the areas under both curves at each buffer, shape ``(widest + 1, 2)``."""
    n_rows, n_anomalous = len(labels), np.count_nonzero(labels)
    ascending = np.sort(scores)
    thresholds = ascending[::-1][np.linspace(0, n_rows - 1, N_THRESHOLDS).astype(int)]
    flagged = n_rows - np.searchsorted(ascending, thresholds)

    def first_threshold(values: Floats) -> Rows:
        return np.searchsorted(-thresholds, -values)

    def totals(first: Rows, weights: NDArray[Any] | None = None) -> NDArray[Any]:
        return np.bincount(first, weights, minlength=N_THRESHOLDS).cumsum()

    anomalies = runs(labels)
    start, stop = anomalies.T
    inside = first_threshold(scores[labels])
    found = totals(inside)
    first_hit = np.minimum.reduceat(inside, np.cumsum(stop - start) - (stop - start))
    rows, nearest, second = _rows_near(anomalies, labels, widest // 2)
    nearby = first_threshold(scores[rows])

    areas = np.empty((widest + 1, 2))
    for buffer in range(widest + 1):
        reach = buffer // 2
        if buffer % 2 == 0:  # the anomalies have grown by a row at each end
            if reach:
                edges = np.clip([start - reach, stop - 1 + reach], 0, n_rows - 1)
                first_hit = np.minimum(first_hit, first_threshold(scores[edges].max(axis=0)))
            # Anomalies whose buffers share a row count as one.
            groups = np.flatnonzero(np.r_[True, start[1:] - stop[:-1] >= 2 * reach])
            share_hit = totals(np.minimum.reduceat(first_hit, groups)) / len(groups)
            n_near = np.searchsorted(nearest, reach, side="right")
        credit = totals(nearby[:n_near], _credit(nearest[:n_near], second[:n_near], buffer))
        hits, positives = found + credit, n_anomalous + credit / 2
        recall = np.minimum(hits / positives, 1) * share_hit
        false_rate = (flagged - hits) / (n_rows - positives)
        areas[buffer] = (
            np.trapezoid(
                np.concatenate([[0], recall, [1]]), np.concatenate([[0], false_rate, [1]])
            ),
            np.diff(recall, prepend=0) @ (hits / flagged),
        )
    return areas
