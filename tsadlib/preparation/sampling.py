"""A long history is learned from ten stretches of it, so that a fit's time and memory level off."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsadlib.inputs import Array
from tsadlib.preparation.treatments import Asked, Preparation

STRETCHES = 10
SHORTEST = 10_080  # rows: whole weeks at any interval of whole minutes, so with or without times


def sample(values: Array, index: Any, asked: Asked) -> NDArray[np.intp]:
    """Return the rows to learn from: all, or stretches that are spread evenly up to the last row.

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
    firsts = np.linspace(0, n_rows // length - 1, STRETCHES).round().astype(np.intp) * length
    return (n_rows % length + firsts[:, None] + np.arange(length)).ravel()
