"""Every metric at once."""

from numpy.typing import ArrayLike

from tsadlib.metrics.checks import one_class, with_alarms, with_scores
from tsadlib.metrics.counts import event_counts, false_alarm_rate, point_adjusted_f1, point_counts
from tsadlib.metrics.curves import (
    auc_pr,
    auc_roc,
    best_threshold_f1,
    best_threshold_point_adjusted_f1,
)
from tsadlib.metrics.proximity import affiliation
from tsadlib.metrics.ranges import range_f1, range_precision, range_recall
from tsadlib.metrics.volume import vus


def evaluate(
    labels: ArrayLike, scores: ArrayLike, alarms: ArrayLike | None = None, *, buffer: int
) -> dict[str, float]:
    """Return every metric by name.

    Each input has shape ``(time,)``. ``labels`` are 1 on anomalous rows, and higher ``scores`` are
    more anomalous. ``alarms`` are 0 or 1, chosen without the labels; without them, only the scores
    are judged. ``buffer`` is that of :func:`vus`, and is returned as ``vus_buffer``.

    A name says if the labels chose the threshold (``best_threshold``) or changed the alarms
    (``point_adjusted``). If the labels are all 0 or all 1, the metrics are :class:`Undefined`, and
    false alarms are still counted.

    >>> result = evaluate([0, 0, 1, 1], [1, 3, 2, 4], [0, 0, 0, 1], buffer=0)
    >>> result["recall"], result["point_adjusted_f1"], result["best_threshold_f1"]
    (0.5, 1.0, 0.8)
    >>> result = evaluate([0, 0, 0, 0], [1, 3, 2, 4], [0, 0, 0, 1], buffer=0)
    >>> result["f1"], result["false_alarm_rows"]
    (undefined (the labels have no anomaly), 1)
    """
    labels, scores = with_scores(labels, scores)
    volumes = vus(labels, scores, buffer)
    result = {
        "vus_pr": volumes.pr,
        "vus_roc": volumes.roc,
        "vus_buffer": buffer,
        "auc_pr": auc_pr(labels, scores),
        "auc_roc": auc_roc(labels, scores),
        "best_threshold_f1": best_threshold_f1(labels, scores).f1,
        "best_threshold_f1_grid200": best_threshold_f1(labels, scores, grid=200).f1,
        "best_threshold_point_adjusted_f1": best_threshold_point_adjusted_f1(labels, scores).f1,
    }
    if alarms is None:
        return result

    labels, alarms = with_alarms(labels, alarms)
    rows, events = point_counts(labels, alarms), event_counts(labels, alarms)
    nearness = affiliation(labels, alarms)
    quality = {
        "precision": rows.precision,
        "recall": rows.recall,
        "f1": rows.f1,
        "point_adjusted_f1": point_adjusted_f1(labels, alarms),
        "event_precision": events.precision,
        "event_recall": events.recall,
        "event_f1": events.f1,
        "range_precision": range_precision(labels, alarms),
        "range_recall": range_recall(labels, alarms),
        "range_f1": range_f1(labels, alarms),
        "affiliation_precision": nearness.precision,
        "affiliation_recall": nearness.recall,
        "affiliation_f1": nearness.f1,
    }
    if reason := one_class(labels):
        quality = dict.fromkeys(quality, reason)
    tallies = {
        "events_found": events.found,
        "events_missed": events.missed,
        "false_alarm_events": events.false_alarms,
        "false_alarm_rows": rows.false_alarms,
        "false_alarm_rate": false_alarm_rate(labels, alarms),
    }
    return result | quality | tallies
