"""Ways to judge a detector against labels, on NumPy arrays.

A name says if the labels chose the threshold (``best_threshold``) or changed the alarms
(``point_adjusted``). A metric that has no value is :class:`Undefined`, a NaN with a reason.
"""

from tsadlib.metrics.causes import hit_at_k, rank_causes, recall_at_k
from tsadlib.metrics.checks import Undefined
from tsadlib.metrics.counts import (
    Counts,
    event_counts,
    f_beta,
    false_alarm_rate,
    point_adjust,
    point_adjusted_f1,
    point_counts,
)
from tsadlib.metrics.curves import (
    auc_pr,
    auc_roc,
    best_threshold_f1,
    best_threshold_point_adjusted_f1,
)
from tsadlib.metrics.faults import fault_failures
from tsadlib.metrics.nab import nab_score
from tsadlib.metrics.proximity import affiliation
from tsadlib.metrics.ranges import range_f1, range_precision, range_recall
from tsadlib.metrics.summary import evaluate
from tsadlib.metrics.volume import soft_labels, vus

__all__ = [
    "Counts",
    "Undefined",
    "affiliation",
    "auc_pr",
    "auc_roc",
    "best_threshold_f1",
    "best_threshold_point_adjusted_f1",
    "evaluate",
    "event_counts",
    "f_beta",
    "false_alarm_rate",
    "fault_failures",
    "hit_at_k",
    "nab_score",
    "point_adjust",
    "point_adjusted_f1",
    "point_counts",
    "range_f1",
    "range_precision",
    "range_recall",
    "rank_causes",
    "recall_at_k",
    "soft_labels",
    "vus",
]
