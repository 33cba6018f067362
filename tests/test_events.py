"""The one parser of ranges, which metrics and figures share."""

import numpy as np
import pandas as pd
import pytest

from tsadlib import metrics
from tsadlib.events import Event, as_ranges

FLAGS, PAIRS = [0, 1, 1, 0, 1], [[1, 3], [4, 5]]


@pytest.mark.parametrize(
    "given",
    [
        FLAGS,
        np.array(FLAGS, dtype=float),
        pd.Series(FLAGS, index=list("abcde"), dtype=bool),
        PAIRS,
        pd.DataFrame(PAIRS),
        [Event(1, 3), (4, 5)],
        {"spike": Event(1, 3), "dip": Event(4, 5)}.values(),
    ],
)
def test_every_form_gives_the_same_pairs(given):
    assert as_ranges(given).tolist() == PAIRS


@pytest.mark.parametrize("given", [[], [0, 0], np.empty((0, 2))])
def test_no_range_is_an_empty_table_of_whole_numbers(given):
    assert (as_ranges(given).shape, as_ranges(given).dtype) == ((0, 2), np.intp)


@pytest.mark.parametrize(
    "given", [3, (10, 20), [0, np.nan], list("01"), [(1, 2, 3)], [(3, 3)], [(1, np.nan)]]
)
def test_anything_else_is_refused(given):
    with pytest.raises(ValueError, match="alarms must be 0 or 1|stop after it starts"):
        as_ranges(given, "alarms")


def test_a_figure_may_shade_between_rows_but_a_count_may_not():
    assert as_ranges([(2.5, 6.5)]).tolist() == [[2.5, 6.5]]
    with pytest.raises(ValueError, match="whole numbers"):
        metrics.event_counts([(2.5, 6.5)], [])
