"""Each baseline against a plain form of its score. The contract suite covers the rest."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from tsadlib import baselines
from tsadlib.alarms.calibration import hold_out

RNG = np.random.default_rng(0)
MIXING = RNG.standard_normal((4, 4))
TRAIN, TEST = (RNG.standard_normal((n, 4)) @ MIXING + 5 for n in (500, 60))
# Every baseline scales with all the training rows, and learns from those not held out.
FITTING = TRAIN[~hold_out((TRAIN - TRAIN.mean(0)) / TRAIN.std(0), np.ones(500, bool), least=160)]
KNOWN, NEW = ((rows - TRAIN.mean(0)) / TRAIN.std(0) for rows in (FITTING, TEST))


def scores_of(model):
    return model.fit(TRAIN).decision_function(TEST)


def test_out_of_limits():
    middle, half = (TRAIN.max(0) + TRAIN.min(0)) / 2, np.ptp(TRAIN, axis=0) / 2
    assert scores_of(baselines.OutOfLimits()) == pytest.approx(np.max(abs(TEST - middle) / half, 1))


def test_no_alarm_starts_within_the_limits():
    train = np.r_[-10, 10, RNG.uniform(-1, 1, 500)]
    model = baselines.OutOfLimits(preparation=False, checks=False)
    assert model.fit(train).predict([9.9, -9.9, 10.5]).tolist() == [0, 0, 1]


def test_z_score():
    assert scores_of(baselines.ZScore()) == pytest.approx(abs(NEW).mean(1))


def test_mahalanobis():
    covariance = np.cov(KNOWN.T, ddof=0)
    inverse = np.linalg.inv(0.7 * covariance + 0.3 * np.trace(covariance) / 4 * np.eye(4))
    expected = cdist(NEW, [KNOWN.mean(0)], "mahalanobis", VI=inverse)[:, 0]
    model = baselines.Mahalanobis(smoothing=1)
    assert scores_of(model) == pytest.approx(expected)
    assert model.channel_scores(TEST).sum(1) == pytest.approx(expected)


@pytest.mark.parametrize("shrinkage", [0, None, 1])
def test_mahalanobis_takes_constant_and_duplicated_channels(shrinkage):
    model = baselines.Mahalanobis(shrinkage=shrinkage)
    for train in (np.c_[TRAIN[:, [0, 0, 1]], np.ones(500)], np.ones((500, 4))):
        assert np.isfinite(model.fit(train).channel_scores(TEST)).all()


@pytest.mark.parametrize("kept", [0, 1, 2, 3])
def test_pca_error(kept):
    variances, axes = np.linalg.eigh(np.cov(KNOWN.T))
    share = variances[4 - kept :].sum() / variances.sum() * 0.999 if kept < 3 else 1
    expected = np.linalg.norm((KNOWN - KNOWN.mean(0)) @ axes[:, : 4 - kept], axis=1)
    model = baselines.PCAError(variance=share).fit(TRAIN)
    assert model.decision_function(FITTING) == pytest.approx(expected)


def test_nearest_neighbour():
    assert scores_of(baselines.NearestNeighbour()) == pytest.approx(cdist(NEW, KNOWN).min(1))


def test_random_scores_depend_on_the_seed_alone():
    model = baselines.RandomScore(random_state=1).fit(TRAIN)
    assert model.decision_function(TEST).tolist() == model.decision_function(-TEST).tolist()
    assert not np.allclose(scores_of(model), scores_of(baselines.RandomScore(random_state=2)))


def test_smoothing_is_an_ewma_that_starts_at_the_typical_score():
    model = baselines.ZScore(smoothing=7).fit(TRAIN)
    raw = pd.Series([model.typical_score_, *scores_of(baselines.ZScore())])
    assert scores_of(model) == pytest.approx(raw.ewm(span=7, adjust=False).mean()[1:].tolist())


@pytest.mark.parametrize("name", ["OutOfLimits", "ZScore", "Mahalanobis", "PCAError"])
def test_the_shortest_training_set_keeps_normal_rows_quiet(name):
    for seed in range(5):
        rows = np.random.default_rng(seed).standard_normal((2200, 4))
        assert getattr(baselines, name)().fit(rows[:200]).predict(rows[200:]).mean() <= 0.01


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (baselines.ZScore(smoothing=0), "smoothing"),
        (baselines.ZScore(sensitivity=0), "sensitivity"),
        (baselines.Mahalanobis(shrinkage=2), "shrinkage"),
        (baselines.PCAError(variance=90), "variance"),
        (baselines.RandomScore(random_state="a"), "random_state"),
    ],
)
def test_bad_settings(model, setting):
    with pytest.raises(ValueError, match=setting):
        model.fit(TRAIN)
