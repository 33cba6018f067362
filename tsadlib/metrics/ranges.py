"""Range precision and recall (Tatbul et al., 2018), with the settings that TSB-AD uses."""

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.events import runs
from tsadlib.metrics.checks import NO_ALARM, NO_ANOMALY, Flags, with_alarms
from tsadlib.metrics.counts import f_beta, overlaps


def range_reward(targets: Flags, hits: Flags, existence: float) -> float:
    """Return the mean reward of the runs of ``targets`` for being covered by ``hits``."""
    ranges = runs(targets)
    start, stop = ranges.T
    hits_before = np.concatenate([[0], np.cumsum(hits)])
    covered = (hits_before[stop] - hits_before[start]) / (stop - start)
    fragments = np.maximum(overlaps(ranges, runs(hits)), 1)
    return float(np.mean(existence * (covered > 0) + (1 - existence) * covered / fragments))


def range_recall(labels: ArrayLike, alarms: ArrayLike, existence: float = 0.2) -> float:
    """Return the mean reward per anomaly. Both inputs are 0 or 1, with shape ``(time,)``.

    An anomaly earns ``existence`` for being touched at all. It earns the rest by the share of
    its rows that are flagged, divided by the number of separate alarms that flag them.

    >>> round(range_recall([1, 1, 1, 1, 0], [1, 0, 1, 0, 0]), 3)   # 0.2 + 0.8 * (2 / 4) / 2
    0.4
    """
    if not 0 <= existence <= 1:
        raise ValueError(f"existence must be from 0 to 1; got {existence!r}.")
    labels, alarms = with_alarms(labels, alarms)
    return range_reward(labels, alarms, existence) if labels.any() else NO_ANOMALY


def range_precision(labels: ArrayLike, alarms: ArrayLike) -> float:
    """Return the mean share of an alarm that is labelled, divided by the anomalies it spans.

    >>> range_precision([1, 1, 0, 0, 0], [0, 1, 1, 0, 1])   # (1/2 + 0) / 2
    0.25
    """
    labels, alarms = with_alarms(labels, alarms)
    return range_reward(alarms, labels, existence=0) if alarms.any() else NO_ALARM


def range_f1(labels: ArrayLike, alarms: ArrayLike, existence: float = 0.2) -> float:
    """Return the harmonic mean of :func:`range_precision` and :func:`range_recall`.

    >>> round(range_f1([1, 1, 0, 0, 0], [0, 1, 1, 0, 1]), 3)
    0.353
    """
    return f_beta(range_precision(labels, alarms), range_recall(labels, alarms, existence))
