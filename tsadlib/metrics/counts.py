"""Hits, false alarms and misses, counted by row or by event."""

from dataclasses import astuple, dataclass
from operator import add

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsadlib.events import Event, Ranges, as_ranges, runs
from tsadlib.metrics.checks import NO_ALARM, NO_ANOMALY, NO_NORMAL, Rows, with_alarms


def f_beta(precision: float, recall: float, beta: float = 1.0) -> float:
    """Return the harmonic mean in which recall counts ``beta`` times as much as precision.

    >>> round(f_beta(0.875, 0.8, beta=0.5), 3)
    0.859
    """
    if not 0 < beta < np.inf:
        raise ValueError(f"beta must be a positive number; got {beta!r}.")
    if recall == 0 or np.isnan(recall):  # finding nothing scores 0, whatever the precision
        return recall
    return (1 + beta**2) * precision * recall / (beta**2 * precision + recall)


@dataclass(frozen=True)
class Counts:
    """Anomalies found, false alarms and anomalies missed. Counts add up over series.

    >>> total = sum([Counts(3, 1, 0), Counts(0, 0, 3)], Counts())
    >>> total, total.precision, total.recall, total.f1
    (Counts(found=3, false_alarms=1, missed=3), 0.75, 0.5, 0.6)
    """

    found: int = 0
    false_alarms: int = 0
    missed: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(add, astuple(self), astuple(other)))

    def __radd__(self, other: int) -> "Counts":
        return self if other == 0 else NotImplemented  # sum() starts from 0

    @property
    def precision(self) -> float:
        """The share of alarms that were right."""
        raised = self.found + self.false_alarms
        return self.found / raised if raised else NO_ALARM

    @property
    def recall(self) -> float:
        """The share of anomalies that were found."""
        anomalies = self.found + self.missed
        return self.found / anomalies if anomalies else NO_ANOMALY

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return self.f_beta(1.0)

    def f_beta(self, beta: float) -> float:
        """The F-score; Telemanom's ``beta=0.5`` favours precision."""
        return f_beta(self.precision, self.recall, beta)


def point_counts(labels: ArrayLike, alarms: ArrayLike) -> Counts:
    """Count rows. Both inputs are 0 or 1, with shape ``(time,)``.

    >>> point_counts([0, 1, 1, 1, 0], [1, 1, 0, 0, 0])
    Counts(found=1, false_alarms=1, missed=2)
    """
    labels, alarms = with_alarms(labels, alarms)
    return Counts(
        found=int(np.count_nonzero(labels & alarms)),
        false_alarms=int(np.count_nonzero(~labels & alarms)),
        missed=int(np.count_nonzero(labels & ~alarms)),
    )


def false_alarm_rate(labels: ArrayLike, alarms: ArrayLike) -> float:
    """Return the share of normal rows that are flagged.

    >>> false_alarm_rate([0, 1, 1, 1, 0], [1, 1, 0, 0, 0])
    0.5
    """
    labels, alarms = with_alarms(labels, alarms)
    return NO_NORMAL if labels.all() else float(alarms[~labels].mean())


def point_adjust(labels: ArrayLike, alarms: ArrayLike) -> NDArray[np.int64]:
    """Use the labels to flag the whole of every anomaly in which any row is flagged.

    >>> point_adjust([0, 1, 1, 1, 0], [1, 1, 0, 0, 0]).tolist()
    [1, 1, 1, 1, 0]
    """
    labels, alarms = with_alarms(labels, alarms)
    anomalies = runs(labels)
    found = overlaps(anomalies, runs(alarms)) > 0
    adjusted = alarms.astype(np.int64)
    adjusted[labels] = np.repeat(found, anomalies[:, 1] - anomalies[:, 0])
    return adjusted


def point_adjusted_f1(labels: ArrayLike, alarms: ArrayLike) -> float:
    """Return the point F1 after :func:`point_adjust`, which flatters even random alarms.

    >>> round(point_adjusted_f1([0, 1, 1, 1, 0], [1, 1, 0, 0, 0]), 3)
    0.857
    """
    return point_counts(labels, point_adjust(labels, alarms)).f1


def overlaps(ranges: Rows, others: Rows) -> Rows:
    """Return how many of ``others`` share a row with each range. Neither need be sorted."""
    begun = np.searchsorted(np.sort(others[:, 0]), ranges[:, 1], side="left")
    already_over = np.searchsorted(np.sort(others[:, 1]), ranges[:, 0], side="right")
    return begun - already_over


def event_counts(labels: Ranges, alarms: Ranges) -> Counts:
    """Count events, as Hundman et al. (2018) do.

    A labelled range that any alarm overlaps is found once. An alarm that overlaps no labelled
    range is one false alarm, however long it is. Each input is a series of 0 and 1, a list of
    ``Event``, or ``[start, stop)`` pairs.

    >>> event_counts([0, 1, 1, 1, 0, 0, 1], [0, 1, 0, 1, 0, 1, 0])
    Counts(found=1, false_alarms=1, missed=1)
    >>> event_counts([(1, 4), (6, 7)], [Event(0, 7)])
    Counts(found=2, false_alarms=0, missed=0)
    """
    if _is_series(labels) and _is_series(alarms):
        with_alarms(np.asarray(labels), np.asarray(alarms))
    anomalies, raised = as_ranges(labels, "labels"), as_ranges(alarms, "alarms")
    if "f" in (anomalies.dtype.kind, raised.dtype.kind):
        raise ValueError("Ranges count rows, so they must be pairs of whole numbers.")
    found = int(np.count_nonzero(overlaps(anomalies, raised)))
    false_alarms = int(np.count_nonzero(overlaps(raised, anomalies) == 0))
    return Counts(found, false_alarms, missed=len(anomalies) - found)


def _is_series(values: Ranges) -> bool:
    array = np.asarray(values)
    return array.ndim == 1 and array.size > 0 and not isinstance(array[0], Event)
