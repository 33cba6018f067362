"""Telemanom: forecast each channel from its past and the commands, and threshold the error.

Hundman, Constantinou, Laporte, Colwell and Soderstrom (2018), Detecting spacecraft anomalies
using LSTMs and nonparametric dynamic thresholding, KDD.

In reading order: ``errors``, ``network`` and ``forecasting``; ``threshold``; ``pruning``;
``rules`` and ``channel_alarm``; ``detector``. Our changes are in ``one_pass``, ``shared_start``
and ``our_rules``, and ``alarm`` runs one alarm a channel. ``comparisons`` and ``scorecard`` serve
the paper's experiments. The names here do not load torch.

The defaults depart from the paper: a smaller network learns from every step of a short window and
scores in one pass, pruning asks for a larger drop, and ``Rules`` marks the rules that are ours.
``Telemanom.paper()`` is the published recipe.
"""

from tsadlib.telemanom.alarm import find_events
from tsadlib.telemanom.comparisons import (
    anomaly_likelihood,
    gaussian_tail_events,
    normality_p_value,
    out_of_limits,
)
from tsadlib.telemanom.errors import forecast_errors, input_rows
from tsadlib.telemanom.pruning import prune, relative_drops, severity
from tsadlib.telemanom.rules import Rules
from tsadlib.telemanom.threshold import (
    benefit,
    candidate_thresholds,
    count_flagged,
    dynamic_threshold,
    objective,
    widen,
)

__all__ = [
    "Rules",
    "anomaly_likelihood",
    "benefit",
    "candidate_thresholds",
    "count_flagged",
    "dynamic_threshold",
    "find_events",
    "forecast_errors",
    "gaussian_tail_events",
    "input_rows",
    "normality_p_value",
    "objective",
    "out_of_limits",
    "prune",
    "relative_drops",
    "severity",
    "widen",
]
