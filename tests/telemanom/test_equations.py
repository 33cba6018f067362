import numpy as np
import pytest

from tsadlib import telemanom as tm

Z = np.arange(2.5, 12.5, 0.5)


@pytest.mark.parametrize("level", [0.0, 0.3])
def test_constant_errors_flag_nothing(level):
    errors = np.full(500, level)
    assert tm.dynamic_threshold(errors, Z) >= level


def test_figure_2():
    assert tm.relative_drops([0.01396, 0.01072, 0.00994]).round(3).tolist() == [0.232, 0.073]
    assert tm.prune([0.01072, 0.01396], 0.00994, p=0.1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("peaks", "normal", "p", "kept"),
    [
        ([1.0, 0.95], 0.5, 0.13, [True, True]),  # a small first drop does not stop the search
        ([1.0, 0.95], 0.9, 0.13, [False, False]),
        ([0.5, 1.0, 0.5], 0.49, 0.13, [False, True, False]),
        ([1.0], 0.75, 0.25, [True]),
        ([1.0, 1.0], 0.99, 0.0, [True, True]),
        ([], 0.5, 0.13, []),
    ],
)
def test_pruning(peaks, normal, p, kept):
    assert tm.prune(peaks, normal, p).tolist() == kept


def test_severity_is_free_of_units():
    errors = np.array([1.0, 5.0])
    assert tm.severity(20, 10, errors) == tm.severity(200, 100, 10 * errors) == 2


def test_the_gaussian_tail():
    errors = np.array([9.0, 1.0, 1.0, 3.0, 3.0, 2.0])
    # The last five have mean 2 and deviation 1; the last two have mean 2.5; Phi(0.5) = 0.6915.
    assert tm.anomaly_likelihood(errors, window=5, short=2)[-1] == pytest.approx(0.6915, abs=1e-4)
    assert (tm.anomaly_likelihood(np.ones(30)) == 0.5).all()


def test_the_gaussian_tail_is_pruned_like_the_dynamic_threshold():
    errors = np.tile([0.1, 0.2], 1000)
    errors[500:510], errors[1500:1510], errors[1000] = 0.5, 2.0, 0.48
    starts = [
        [e.start for e in tm.gaussian_tail_events(errors, errors, 0.01, p)] for p in (0, 0.13)
    ]
    assert np.round(starts[0], -2).tolist() == [400, 1400]
    assert starts[1] == starts[0][1:]


def test_the_normality_test_accepts_a_gaussian():
    assert tm.normality_p_value(np.random.default_rng(0).normal(size=500)) > 0.05
