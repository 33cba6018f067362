"""Checks on settings."""

from math import inf
from numbers import Integral, Real
from typing import Any


def check_number(
    name: str, value: Any, low: float, high: float = inf, *, whole: bool = False
) -> None:
    """Refuse a setting that is not a finite number from ``low`` to ``high``, both included.

    >>> check_number("window", 2.5, 1, whole=True)
    Traceback (most recent call last):
    ValueError: window must be a whole number of at least 1, not 2.5.
    """
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and abs(value) < inf):
        limits = f"of at least {low:g}" if high == inf else f"from {low:g} to {high:g}"
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} {limits}, not {value!r}.")


def check_choice(name: str, value: Any, *choices: Any) -> None:
    """Refuse a setting that is not one of the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")
