"""What MAFLSTM adds to the contract."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from tsadlib import MAFLSTM
from tsadlib.alarms.calibration import Calibration, hold_out
from tsadlib.datasets import TRANSFORMER_CHANNELS, make_transformer
from tsadlib.learning import SHORTEST_SECTION
from tsadlib.maflstm import adapting, follow
from tsadlib.mahalanobis import Gaussian
from tsadlib.metrics import event_counts, false_alarm_rate

DATA = make_transformer()
AGEING = make_transformer(n_test=20_000, rounds=2, ageing=1.0)
QUICK = {"epochs": 1, "batches_per_epoch": 10}


def frame(rows):
    return pd.DataFrame(rows, columns=TRANSFORMER_CHANNELS)


def validation_residuals(model, rows):
    held_out = hold_out(model.scaler_(rows), np.ones(len(rows), dtype=bool), SHORTEST_SECTION)
    return model.explain(rows).residuals[held_out]


@pytest.fixture(scope="module")
def model():
    return MAFLSTM().fit(frame(DATA.train))


def test_paper_is_the_summary_without_our_additions():
    assert MAFLSTM.paper(epochs=9).get_params() == MAFLSTM().get_params() | {
        "branch_steps": None,
        "shrinkage": 0.0,
        "drift_memory": None,
        "smoothing": 1,
        "preparation": False,
        "checks": False,
        "epochs": 9,
    }
    assert MAFLSTM.paper().attention
    assert MAFLSTM.paper().distance == "mahalanobis"
    assert len(MAFLSTM.paper().windows) > 1


def test_the_level_comes_from_residuals_that_their_covariance_has_not_seen():
    model = MAFLSTM.paper(**QUICK).fit(DATA.train)
    fifths = np.split(validation_residuals(model, DATA.train), 5)
    scores = [
        Gaussian.fit(np.vstack(fifths[:k] + fifths[k + 1 :]), 0).distance(fifths[k])
        for k in range(5)
    ]
    start = Calibration.of(np.concatenate(scores))
    np.testing.assert_allclose(model.thresholds(DATA.test), start.typical + start.gap, rtol=1e-4)


def test_a_hundred_rows_are_enough_with_the_default_windows_cut():
    assert MAFLSTM(**QUICK).fit(DATA.train[:100]).windows_ == [4, 16, 20]
    with pytest.raises(ValueError, match="needs 100"):
        MAFLSTM().fit(DATA.train[:99])
    with pytest.raises(ValueError, match="needs 228"):
        MAFLSTM(windows=[64]).fit(DATA.train[:100])


def test_the_loss_is_the_mean_absolute_error_of_the_next_row():
    model = MAFLSTM(**QUICK).fit(DATA.train[:1000])
    residuals = validation_residuals(model, DATA.train[:1000])
    assert model.history_.validation_loss == [pytest.approx(residuals.mean(), rel=1e-5)]


def test_a_forecast_uses_the_longest_window_before_its_row_and_no_more(model):
    def forecast(changed_row):
        rows = DATA.test.copy()
        rows[changed_row] += 1
        return model.explain(rows, 200).forecast.tolist()

    assert forecast(200) == forecast(135) == model.explain(DATA.test, 200).forecast.tolist()
    assert forecast(199) != forecast(200) != forecast(136)


def test_each_planted_fault_is_found_and_blamed(model):
    alarms, blame = model.predict(DATA.test), model.channel_scores(DATA.test)
    for event in DATA.events:
        rows = slice(event.start, event.stop)
        assert alarms[rows].any()
        # Nothing says which of two channels that disagree is the wrong one.
        suspects = [0, 1] if event.details["kind"] == "logical" else event.causes
        assert blame[rows].sum(axis=0).argmax() in suspects


def test_channel_scores_add_up_to_the_score(model):
    parts = model.channel_scores(DATA.test)
    assert (parts >= 0).all()
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(DATA.test))


def test_one_row_is_explained_as_in_the_whole_series(model):
    whole = model.explain(DATA.test)
    np.testing.assert_allclose(whole.attention.sum(axis=1), 1, rtol=1e-5)
    assert whole.attention.std(axis=0).max() > 0.01
    errors = abs(DATA.test - whole.forecast) / DATA.train.std(axis=0)
    np.testing.assert_allclose(whole.residuals, errors, atol=1e-9)
    for row in (0, 70, -1):
        one = model.explain(DATA.test, row)
        np.testing.assert_allclose(one.attention, whole.attention[row], atol=1e-5)
        np.testing.assert_allclose(one.forecast, whole.forecast[row], atol=1e-5)


def test_an_explanation_keeps_the_callers_columns(model):
    plain, turned = model.explain(DATA.test, 99), model.explain(frame(DATA.test).iloc[:, ::-1], 99)
    np.testing.assert_allclose(turned.forecast, plain.forecast[::-1])
    np.testing.assert_allclose(turned.residuals, plain.residuals[::-1])


@pytest.mark.parametrize("row", [2000, -2001, 1.5, slice(5, 5), slice(0, 9, 2)])
def test_rows_that_cannot_be_explained(model, row):
    with pytest.raises(ValueError, match="row must be"):
        model.explain(DATA.test, row)


@pytest.mark.parametrize(
    ("settings", "weights"), [({"attention": False}, [1 / 3] * 3), ({"windows": [16]}, [1])]
)
def test_ablations_fix_the_weights(settings, weights):
    attention = MAFLSTM(**settings, **QUICK).fit(DATA.train).explain(DATA.test).attention
    np.testing.assert_allclose(attention, np.tile(weights, (2000, 1)), rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "windows"),
    [
        (DATA.train[:3840], [4, 28, 96]),
        (np.sin(np.arange(1000) * 2 * np.pi / 40), [4, 16, 40]),
        (np.sin(np.arange(1600) * 2 * np.pi / 16), [4, 16, 64]),
        (np.random.default_rng(0).standard_normal(1000), [4, 16, 64]),
    ],
)
def test_windows_from_periods(rows, windows):
    model = MAFLSTM(windows="periods", **QUICK).fit(rows)
    assert (model.windows_, model.warmup_) == (windows, windows[-1])


def test_following_drift_cuts_false_alarms_and_keeps_the_faults():
    model = MAFLSTM(preparation=False, checks=False).fit(DATA.train)
    fixed = deepcopy(model).set_params(drift_memory=None)
    rates = [false_alarm_rate(AGEING.labels, each.predict(AGEING.test)) for each in (model, fixed)]
    assert 3 * rates[0] < rates[1]
    assert event_counts(AGEING.labels, model.predict(AGEING.test)).missed == 0


def test_a_calm_spell_does_not_make_ordinary_rows_alarm():
    rows = np.random.default_rng(0).standard_normal(14_000)
    rows[2000:12_000] *= 0.1
    model = MAFLSTM(**QUICK).fit(rows[:2000])
    assert model.predict(rows[2000:])[-2000:].mean() < 0.02


def test_exactly_the_ordinary_rows_are_learned(monkeypatch):
    model = MAFLSTM(smoothing=1, **QUICK).fit(DATA.train)
    rows, learned = DATA.test[: 64 + 1900].copy(), []
    rows[500:700, 2] += 20
    quiet = model.decision_function(rows) <= model.ordinary_distance_
    quiet[:64] = False

    def spy(normal, residuals, *settings):
        learned.append(residuals)
        return follow(normal, residuals, *settings)

    monkeypatch.setattr(adapting, "follow", spy)
    model.decision_function(rows)
    assert 1000 < quiet.sum() < 1800
    np.testing.assert_allclose(np.vstack(learned), model.explain(rows).residuals[quiet], atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"windows": 8},
        {"windows": []},
        {"windows": [4, 0]},
        {"windows": [2.5]},
        {"windows": "auto"},
        {"branch_steps": 0},
        {"hidden_size": 0},
        {"attention": "no"},
        {"distance": "cosine"},
        {"shrinkage": 1.5},
        {"drift_memory": 10},
        {"batches_per_epoch": 0},
        {"learning_rate": -1},
        {"device": "abacus"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        MAFLSTM(**settings).fit(DATA.train)


def test_steps_is_refused_with_the_two_settings_that_it_could_mean():
    for call in (MAFLSTM, MAFLSTM.paper, MAFLSTM().set_params):
        with pytest.raises(ValueError, match="no setting 'steps'.*batches_per_epoch.*branch_steps"):
            call(steps=200)
    assert MAFLSTM(branch_steps=3, **QUICK).fit(DATA.train).network_.steps == 3


def test_the_network_is_rebuilt_from_its_weights(model):
    copy = deepcopy(model)
    copy.network_ = copy.make_network()
    copy.network_.load_state_dict(model.network_.state_dict())
    assert copy.decision_function(DATA.test).tolist() == model.decision_function(DATA.test).tolist()


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu():
    model = MAFLSTM(device="cuda", drift_memory=None).fit(DATA.train)
    on_gpu = model.decision_function(DATA.test)
    model.network_.cpu()
    np.testing.assert_allclose(model.decision_function(DATA.test), on_gpu, rtol=1e-3)
