import pytest

from tsadlib.events import Event
from tsadlib.metrics import Undefined, nab_score


def total(windows, rows):
    """Return NAB's raw total for one series, by undoing the scaling."""
    score = nab_score([[Event(*w) for w in windows]], [[Event(row, row + 500) for row in rows]])
    return (score / 50 - 1) * sum(stop > 0 for _, stop in windows)


# By hand: s(-1) = 0.98661, s(-0.5) = 0.84828, s(-0.1) = 0.24492, s(1 / 9) = -0.27085.
@pytest.mark.parametrize(
    ("windows", "rows", "expected"),
    [
        ([(100, 110)], [], -1),
        ([(100, 110)], [100], 1),
        ([(100, 110)], [105], 0.84828 / 0.98661),
        ([(100, 110)], [109], 0.24492 / 0.98661),
        ([(100, 110)], [109, 100, 105], 1),
        ([(100, 110)], [99], -1.11),  # an event that starts early covers the window in vain
        ([(100, 110)], [99, 99], -1.11),  # one row is one detection
        ([(100, 110)], [110], -1 - 0.11 * 0.27085),
        ([(100, 110)], [100, 118], 1 - 0.11 * 0.98661),
        ([(100, 110)], [100, 10**6], 0.89),
        ([(200, 210), (0, 100)], [218], -2 - 0.11 * 0.98661),  # the last window sets the scale
        ([(100, 101)], [100, 101], 0.89),
        ([(-5, 5)], [-5, 0], 0.84828 / 0.98661),  # straddles the learning rows
        ([(-10, 0), (100, 110)], [-3, 8, 100], 1 - 0.11 * 0.98661),  # lies in them
    ],
)
def test_totals_worked_by_hand(windows, rows, expected):
    assert total(windows, rows) == pytest.approx(expected, abs=2e-5)


def test_series_are_pooled_not_averaged():
    windows = [[Event(0, 9)], [Event(0, 9), Event(20, 29), Event(40, 49)], []]
    assert nab_score(windows, [[], [], []]) == 0
    assert nab_score(windows, windows) == 100
    assert nab_score(windows, [[Event(0, 1)], [], [Event(9, 10)]]) == pytest.approx(189 / 8)


def test_no_window_and_wrong_input():
    assert isinstance(nab_score([[]], [[Event(1, 2)]]), Undefined)
    with pytest.raises(ValueError, match="one list of events per series"):
        nab_score([Event(1, 2)], [Event(1, 2)])
    with pytest.raises(ValueError, match="Lengths differ"):
        nab_score([[Event(1, 2)]], [[], []])
