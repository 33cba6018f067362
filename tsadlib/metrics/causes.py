"""Root cause: does a detector blame the channels that the labels name?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.events import Event
from tsadlib.metrics.checks import Undefined
from tsadlib.settings import check_number

Channels = Sequence[Sequence[Any]]


def rank_causes(channel_scores: ArrayLike, events: Sequence[Event]) -> list[list[int]]:
    """Rank the channels by their mean score over each event, most suspect first.

    ``channel_scores`` has shape ``(time, channels)``. Given labelled events, this judges the
    diagnosis apart from the detection.

    >>> rank_causes([[0, 0, 0], [1, 5, 2], [1, 3, 2]], [Event(1, 3)])
    [[1, 2, 0]]
    """
    blame = np.asarray(channel_scores, dtype=float)
    if blame.ndim != 2 or not np.isfinite(blame).all():
        raise ValueError("channel_scores must be finite, with shape (time, channels).")
    if not all(0 <= event.start < event.stop <= len(blame) for event in events):
        raise ValueError(f"Every event must lie within the {len(blame)} rows of channel_scores.")
    means = [blame[event.start : event.stop].mean(axis=0) for event in events]
    return [np.argsort(-mean, kind="stable").tolist() for mean in means]


def hit_at_k(causes: Channels, rankings: Channels, k: int = 3) -> float:
    """Return the share of events with a true cause among the top ``k`` of their ranking.

    ``causes`` and ``rankings`` hold a list of channels for each event. Events whose causes are
    not known are left out.

    >>> hit_at_k([[0, 1], [2]], [[1, 2, 0], [0, 1, 2]], k=2)
    0.5
    """
    return _mean([share > 0 for share in _shares_named(causes, rankings, k)])


def recall_at_k(causes: Channels, rankings: Channels, k: int = 3) -> float:
    """Return the mean share of an event's true causes that are among its top ``k``.

    An event with more than ``k`` causes cannot reach 1. The inputs are as in :func:`hit_at_k`.

    >>> recall_at_k([[0, 1], [2]], [[1, 2, 0], [0, 1, 2]], k=2)
    0.25
    """
    return _mean(_shares_named(causes, rankings, k))


def _shares_named(causes: Channels, rankings: Channels, k: int) -> list[float]:
    check_number("k", k, 1, whole=True)
    if len(causes) != len(rankings):
        raise ValueError(
            f"Lengths differ: {len(causes)} lists of causes, {len(rankings)} rankings."
        )
    return [
        len(set(true) & set(ranking[:k])) / len(set(true))
        for true, ranking in zip(causes, rankings, strict=True)
        if len(true)
    ]


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else Undefined("no event has a labelled cause")
