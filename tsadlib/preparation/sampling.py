"""A long history is learned from stretches of it, so that a fit's time and memory level off."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsadlib.inputs import Array
from tsadlib.preparation.cleaning import MOST_INCIDENTS
from tsadlib.preparation.treatments import Asked, Preparation

STRETCHES = 10
SHORTEST = 10_080  # rows: whole weeks at any interval of whole minutes, so with or without times


def sample(values: Array, index: Any, asked: Asked) -> NDArray[np.intp]:
    """Return the rows to learn from: all, or ten stretches spread evenly, and a few more.

    Each is a whole number of the longest season, so that the seasons run on across the cuts.

    >>> rows = sample(np.zeros((1_000_000, 1)), None, {})
    >>> len(rows), int(rows[0]), int(rows[-1])
    (100800, 2080, 999999)
    """
    n_rows, length = len(values), SHORTEST
    if n_rows > STRETCHES * length and index is not None:
        every = n_rows // (2 * SHORTEST)
        rough = Preparation.fit(values[::every], index[::every], asked)[0]
        for period in [round(season.period * every) for season in rough.seasons if rough.interval]:
            length = period * ceil(SHORTEST / period)  # the longest comes last
    if n_rows <= STRETCHES * length:
        return np.arange(n_rows)
    firsts = np.arange(n_rows % length, n_rows, length)
    chosen = set(np.linspace(0, len(firsts) - 1, STRETCHES).round().astype(int).tolist())
    swings = np.array([np.ptp(values[first:][:length].astype(float), axis=0) for first in firsts])
    return (firsts[_with_habits(chosen, swings), None] + np.arange(length)).ravel()


def _with_habits(chosen: set[int], swings: Array) -> list[int]:
    """Add stretches with what is rare but recurs, so that it is seen often enough to be usual."""
    widest = np.argsort(-swings, axis=0)[: MOST_INCIDENTS + 1]
    for i, stretches in enumerate(widest.T):
        seen = np.sort(swings[list(chosen), i])[-len(stretches)]
        if swings[stretches[-1], i] > 1.5 * seen and len(chosen) < 2 * STRETCHES:
            chosen.update(stretches.tolist())
    return sorted(chosen)
