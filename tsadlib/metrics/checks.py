"""Input checks for the metrics, and the value of a metric that has none."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


class Undefined(float):
    """A metric that has no value. It computes as NaN, and prints its ``reason``.

    >>> Undefined("the labels have no anomaly")
    undefined (the labels have no anomaly)
    """

    reason: str

    def __new__(cls, reason: str) -> Self:
        value = super().__new__(cls, "nan")
        value.reason = reason
        return value

    def __getnewargs__(self) -> tuple[Any]:
        return (self.reason,)

    def __repr__(self) -> str:
        return f"undefined ({self.reason})"

    def __format__(self, spec: str) -> str:
        return repr(self)


NO_ANOMALY = Undefined("the labels have no anomaly")
NO_NORMAL = Undefined("the labels have no normal row")
NO_ALARM = Undefined("no alarm was raised")


def one_class(labels: Flags) -> Undefined | None:
    """Return why these labels cannot judge a detector, or None if they can."""
    return NO_ANOMALY if not labels.any() else NO_NORMAL if labels.all() else None


def as_flags(values: ArrayLike, name: str = "labels", like: Flags | None = None) -> Flags:
    """Return a series of 0 and 1 as booleans."""
    series = _as_series(values, name, like)
    if series.dtype != bool:
        _refuse((series != 0) & (series != 1), series, f"{name} must be 0 or 1")
    return series.astype(bool, copy=False)


def with_alarms(labels: ArrayLike, alarms: ArrayLike) -> tuple[Flags, Flags]:
    """Return labels and alarms as booleans of one length."""
    labels = as_flags(labels)
    return labels, as_flags(alarms, "alarms", labels)


def with_scores(labels: ArrayLike, scores: ArrayLike) -> tuple[Flags, Floats]:
    """Return boolean labels and finite scores of one length."""
    scores = _as_series(scores, "scores", labels := as_flags(labels))
    _refuse(~np.isfinite(scores), scores, "scores must be finite, with no NaN or inf")
    return labels, scores.astype(np.float64, copy=False)


def _as_series(values: ArrayLike, name: str, labels: Flags | None) -> NDArray[Any]:
    series = np.asarray(values)
    if series.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers, one per row; got values of type {series.dtype}.")
    if series.ndim != 1 or not len(series):
        raise ValueError(f"{name} must have shape (time,), not empty; got {series.shape}.")
    if labels is not None and len(labels) != len(series):
        raise ValueError(f"Lengths differ: {len(labels)} labels and {len(series)} {name}.")
    return series


def _refuse(wrong: Flags, series: NDArray[Any], rule: str) -> None:
    if wrong.any():
        raise ValueError(f"{rule}; row {wrong.argmax()} is {series[wrong.argmax()]}.")
