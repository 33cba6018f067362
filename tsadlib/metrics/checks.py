"""Input checks for the metrics, and the value of a metric that has none."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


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


def one_class(labels: NDArray[np.bool_]) -> Undefined | None:
    """Return why these labels cannot judge a detector, or None if they can."""
    return NO_ANOMALY if not labels.any() else NO_NORMAL if labels.all() else None


def _as_series(values: ArrayLike, name: str) -> NDArray[Any]:
    series = np.asarray(values)
    if series.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers, one per row; got values of type {series.dtype}.")
    if series.ndim != 1 or not len(series):
        raise ValueError(f"{name} must have shape (time,), not empty; got {series.shape}.")
    return series


def _refuse(wrong: NDArray[np.bool_], series: NDArray[Any], rule: str) -> None:
    if wrong.any():
        raise ValueError(f"{rule}; row {wrong.argmax()} is {series[wrong.argmax()]}.")


def as_flags(values: ArrayLike, name: str = "labels") -> NDArray[np.bool_]:
    """Return a series of 0 and 1 as booleans."""
    series = _as_series(values, name)
    if series.dtype != bool:
        _refuse((series != 0) & (series != 1), series, f"{name} must be 0 or 1")
    return series.astype(bool, copy=False)


def _same_length(labels: NDArray[Any], other: NDArray[Any], name: str) -> None:
    if len(labels) != len(other):
        raise ValueError(f"Lengths differ: {len(labels)} labels and {len(other)} {name}.")


def with_alarms(
    labels: ArrayLike, alarms: ArrayLike
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return labels and alarms as booleans of one length."""
    labels, alarms = as_flags(labels), as_flags(alarms, "alarms")
    _same_length(labels, alarms, "alarms")
    return labels, alarms


def with_scores(
    labels: ArrayLike, scores: ArrayLike
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Return boolean labels and finite scores of one length."""
    labels, scores = as_flags(labels), _as_series(scores, "scores")
    _refuse(~np.isfinite(scores), scores, "scores must be finite, with no NaN or inf")
    _same_length(labels, scores, "scores")
    return labels, scores.astype(np.float64, copy=False)
