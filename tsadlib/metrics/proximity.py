"""Affiliation (Huet et al., 2022): are alarms nearer to the anomalies than chance would be?

Time is continuous, and row t is the interval [t, t + 1). Each anomaly owns a zone: the times
that are nearer to it than to any other anomaly. Within a zone,

- precision is the chance that a random time lies at least as far from the anomaly as an alarm
  does, averaged over the alarms' times;
- recall is the chance that a random time lies at least as far from a time of the anomaly as the
  nearest alarm does, averaged over the anomaly's times.

Both chances are linear in time between multiples of a quarter of a row, so their means over
the midpoints of those steps are the exact integrals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.events import runs
from tsadlib.metrics.checks import NO_ALARM, NO_ANOMALY, Flags, Floats, Rows, with_alarms
from tsadlib.metrics.counts import f_beta


class Affiliation(NamedTuple):
    """Affiliation precision and recall. Random alarms have a precision of about 0.5."""

    precision: float
    recall: float

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return f_beta(self.precision, self.recall)


def affiliation(labels: ArrayLike, alarms: ArrayLike) -> Affiliation:
    """Return affiliation precision and recall. Both inputs are 0 or 1, with shape ``(time,)``.

    Precision is the mean over the zones that have an alarm; a zone with none has a recall of 0.

    >>> affiliation([0, 0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0, 0])
    Affiliation(precision=0.625, recall=0.75)
    """
    labels, alarms = with_alarms(labels, alarms)
    if not labels.any():
        return Affiliation(NO_ANOMALY, NO_ANOMALY)
    if not alarms.any():
        return Affiliation(NO_ALARM, 0.0)
    start, stop = runs(labels).T
    borders = np.concatenate([[0], (stop[:-1] + start[1:]) / 2, [len(labels)]])

    times, zone = _quarter_rows(alarms, borders)
    low, high = borders[zone], borders[zone + 1]
    distance = np.maximum(start[zone] - times, times - stop[zone])
    chance = _share_outside(start[zone] - distance, stop[zone] + distance, low, high)
    precision = _zone_means(np.where(distance > 0, chance, 1.0), zone)

    times, zone = _quarter_rows(labels, borders)
    low, high = borders[zone], borders[zone + 1]
    distance = _distance_to_alarm(times, runs(alarms), low, high)
    recall = _zone_means(_share_outside(times - distance, times + distance, low, high), zone)
    return Affiliation(precision, recall)


def _quarter_rows(flags: Flags, borders: Floats) -> tuple[Floats, Rows]:
    """Return the midpoints of the quarters of each flagged row, and the zone of each."""
    times = (np.flatnonzero(flags)[:, None] + np.array([1, 3, 5, 7]) / 8).ravel()
    return times, np.searchsorted(borders, times) - 1


def _share_outside(left: Floats, right: Floats, low: Floats, high: Floats) -> Floats:
    """Return the share of the zone [low, high] that lies outside [left, right]."""
    return (np.maximum(left - low, 0) + np.maximum(high - right, 0)) / (high - low)


def _distance_to_alarm(times: Floats, alarms: Rows, low: Floats, high: Floats) -> Floats:
    """Return the distance to the nearest alarm inside [low, high]; infinite if there is none."""
    begun = np.searchsorted(alarms[:, 0], times)
    last_stop = np.concatenate([[-np.inf], alarms[:, 1]])[begun]
    next_start = np.concatenate([alarms[:, 0], [np.inf]])[begun]
    back = np.where(last_stop > low, np.maximum(times - last_stop, 0), np.inf)
    ahead = np.where(next_start < high, next_start - times, np.inf)
    return np.minimum(back, ahead)


def _zone_means(values: Floats, zone: Rows) -> float:
    """Average within each zone that has values, then over those zones."""
    sizes = np.bincount(zone)
    return float(np.mean(np.bincount(zone, values)[sizes > 0] / sizes[sizes > 0]))
