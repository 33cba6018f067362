"""What OracleAD adds to the shared contract."""

import pickle
from copy import deepcopy
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch

import tsadlib
from tsadlib import OracleAD, datasets, oraclead
from tsadlib.oraclead import detector, equations
from tsadlib.steps import Scored, Training

DATA = datasets.make_two_events()
NAMES = list("abcdef")
TINY = {"hidden_size": 4, "heads": 2, "epochs": 2, "steps": 2, "batch_size": 16}


@pytest.fixture(scope="module")
def model():
    return OracleAD().fit(pd.DataFrame(DATA.train, columns=NAMES))


def tiny(**settings):
    return OracleAD(**TINY | settings).fit(DATA.train[:200])


def test_the_published_recipe():
    published = {
        "window": 10,
        "layers": 2,
        "batch_size": 1024,
        "learning_rate": 5e-4,
        "reconstruction_weight": 0.1,
        "structure_weight": 3,
        "distance": "l2",
        "fusion": "product",
        "causes": "structure",
        "autoregressive": True,
    }
    chosen = {"hidden_size": 64, "heads": 4, "epochs": 20, "smoothing": 1, "persistence": 0}
    off = dict.fromkeys(["residual", "same_start", "forecast_first", "balance", "anneal"], False)
    unset = dict.fromkeys(["steps", "clip", "patience"])
    assert OracleAD.paper().get_params().items() >= (published | chosen | off | unset).items()


def test_the_published_score_is_the_bare_product():
    model = OracleAD.paper(epochs=2).fit(DATA.train[:100])
    signals = model.signals(DATA.test[:50])
    product = signals.prediction * signals.structure
    np.testing.assert_allclose(model.decision_function(DATA.test[:50]), product, rtol=1e-3)
    np.testing.assert_allclose(model.channel_scores(DATA.test[:50]), signals.row_sums, rtol=1e-2)


def test_the_default_balances_both_signals_on_held_out_rows():
    model = tiny(smoothing=1)
    held_out = DATA.train[151:200]
    assert model.decision_function(held_out)[9:].mean() == pytest.approx(2)
    assert model.channel_scores(held_out)[9:].mean() == pytest.approx(1.5)


def test_the_structure_loss_is_off_in_the_first_epoch_then_uses_the_latest_sls(monkeypatch):
    seen, loss = [], equations.three_term_loss

    def spy(window, decoded, matrix, sls, *weights):
        if torch.is_grad_enabled():
            seen.append(None if sls is None else sls.numpy().copy())
        return loss(window, decoded, matrix, sls, *weights)

    monkeypatch.setattr(equations, "three_term_loss", spy)
    history = tiny(epochs=3).sls_history_
    assert seen[:2] == [None, None]
    np.testing.assert_array_equal(seen[2:], history[[0, 0, 1, 1]])
    assert not np.allclose(history[0], history[1])


def test_the_sls_belongs_to_the_weights_kept_after_early_stopping():
    model = tiny(epochs=30, patience=1, learning_rate=0.5, anneal=False)
    assert model.history_.best_epoch < len(model.sls_history_) - 1
    matrices = model.explain(DATA.train, slice(9, 160)).dissimilarity
    np.testing.assert_allclose(model.sls_, np.mean(matrices, axis=0), rtol=1e-3, atol=1e-4)
    np.testing.assert_array_equal(model.sls_, model.sls_history_[model.history_.best_epoch])
    assert not np.allclose(model.sls_, model.sls_history_[-1], rtol=1e-2)


@pytest.mark.parametrize("row", [9, 500, 799])
def test_explain_agrees_with_the_signals(model, row):
    signals, why = model.signals(DATA.test), model.explain(DATA.test, row)
    errors = (DATA.test[row] - why.decoded[-1]) / DATA.train.std(axis=0)
    np.testing.assert_allclose(signals.errors[row], errors, atol=1e-4)
    np.testing.assert_allclose(signals.row_sums[row], why.deviation.sum(1), atol=1e-3)
    assert signals.prediction[row] == pytest.approx(np.abs(errors).mean(), abs=1e-4)
    assert signals.structure[row] == pytest.approx(np.linalg.norm(why.deviation), abs=1e-3)
    assert not signals.structure[:9].any()


def test_a_row_is_explained_by_the_nine_before_it(model):
    changed = DATA.test.copy()
    changed[100] += 1
    moved = model.signals(changed).structure != model.signals(DATA.test).structure
    assert np.flatnonzero(moved).tolist() == list(range(101, 110))


def test_evidence_follows_the_callers_column_order(model):
    order = [4, 2, 0, 1, 5, 3]
    frame = pd.DataFrame(DATA.test, columns=NAMES).iloc[:, order]
    why, again = model.explain(DATA.test, 500), model.explain(frame, 500)
    for name, expected in asdict(why).items():
        for axis in np.flatnonzero(np.array(expected.shape) == 6):
            expected = expected.take(order, axis)
        np.testing.assert_allclose(getattr(again, name), expected, atol=1e-6)
    signals, shuffled = model.signals(DATA.test), model.signals(frame)
    np.testing.assert_array_equal(shuffled.row_sums, signals.row_sums[:, order])
    np.testing.assert_array_equal(shuffled.errors, signals.errors[:, order])


def test_a_slice_is_explained_as_its_rows_are(model):
    together = asdict(model.explain(DATA.test, slice(5, 300)))
    for row in (5, 299):
        for name, expected in asdict(model.explain(DATA.test, row)).items():
            np.testing.assert_allclose(together[name][row - 5], expected, atol=1e-4)


def test_the_matrix_of_a_spike_is_that_of_the_next_row(model):
    spiked = DATA.test.copy()
    spiked[100, 4] += 8
    matrix = model.explain(spiked, slice(100, 102)).matrix().values
    np.testing.assert_allclose(matrix, model.explain(spiked, 101).matrix().values, atol=1e-5)
    assert matrix.sum(1).argmax() == 4


def test_signals_carry_on_from_chunk_to_chunk(model):
    long = np.tile(DATA.test, (6, 1))
    for name, expected in asdict(model.signals(long[4000:4200])).items():
        whole = getattr(model.signals(long), name)
        np.testing.assert_allclose(whole[4009:4200], expected[9:], atol=1e-4)


def test_held_out_rows_may_lie_anywhere(monkeypatch):
    held_out = np.isin(np.arange(300), np.r_[:30, 100:130, 250:270])
    rows, trained_on, cut = DATA.train[:300], set(), detector.windows

    def spy(series, ends, length):
        trained_on.update(ends.tolist() if torch.is_grad_enabled() else [])
        return cut(series, ends, length)

    monkeypatch.setattr(detector, "windows", spy)
    learner = OracleAD(**TINY | {"steps": None})
    learner.n_features_in_ = 6
    scored = learner.learn(Training(rows, held_out))
    assert trained_on == set(np.r_[30:100, 130:250, 270:300])
    stretches = rows[:30], rows[91:130], rows[241:270]
    again = Scored.join([learner.score_rows(part, learner.new_memory()) for part in stretches])
    np.testing.assert_array_equal(scored.scores, again.scores)
    assert scored.channel_scores.mean() == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("n_channels", "settings", "expected"),
    [
        (8, {}, [64] * 40),
        (32, {}, [32] * 20),
        (60, {}, [26] * 16),
        (32, {"steps": 3}, [32] * 3),
        (32, {"batch_size": 5}, [5] * 20),
    ],
)
def test_more_channels_get_a_shorter_schedule(monkeypatch, n_channels, settings, expected):
    sizes, cut = [], detector.windows

    def spy(series, ends, length):
        sizes.extend([len(ends)] if torch.is_grad_enabled() else [])
        return cut(series, ends, length)

    monkeypatch.setattr(detector, "windows", spy)
    rows = np.random.default_rng(0).normal(size=(60, n_channels))
    OracleAD(window=2, hidden_size=2, epochs=1, **settings).fit(rows)
    assert sizes == expected


def test_a_large_batch_trains_alike_in_pieces(monkeypatch):
    whole = tiny(batch_size=300)
    monkeypatch.setattr(detector, "windows_at_once", lambda *_: 1)
    torch.testing.assert_close(
        tiny(batch_size=300).network_.state_dict(), whole.network_.state_dict()
    )


def test_a_stream_resumes_in_the_middle_of_an_event(model, tmp_path):
    stream = model.stream()
    for rows in np.split(DATA.test[:520], [519]):
        stream.update(rows)
    assert stream.ongoing
    stream.save(tmp_path / "stream")
    copies = tsadlib.load(tmp_path / "stream"), pickle.loads(pickle.dumps(stream)), deepcopy(stream)
    *resumed, expected = (
        ([each.update(rows).tolist() for rows in np.split(DATA.test[520:], [1])], each.close())
        for each in (*copies, stream)
    )
    assert resumed == [expected] * 3


def test_a_refit_leaves_no_stacked_weights_of_the_last_fit():
    model, short = tiny(random_state=1), DATA.test[:12]
    model.decision_function(short)
    model.set_params(random_state=0).fit(DATA.train[:200])
    np.testing.assert_array_equal(model.decision_function(short), tiny().decision_function(short))


def test_the_demo(model):
    alarms = model.predict(DATA.test)
    assert alarms[200:260].mean() > 0.8
    assert alarms[450:600].mean() > 0.8
    assert not alarms[np.r_[:200, 310:450, 680:800]].any()  # a check lingers after a fault
    assert max(model.detect(DATA.test), key=lambda e: e.stop - e.start).causes[0] == 2
    assert oraclead.root_cause_scores(model.explain(DATA.test, 520).deviation).argmax() == 2


@pytest.mark.parametrize(
    "ablation",
    [
        {"reconstruction_weight": 0},
        {"structure_weight": 0},
        {"fusion": "prediction"},
        {"fusion": "structure"},
        {"fusion": "product"},
        {"balance": False},
        {"persistence": 2},
        {"window": 2},
        {"distance": "l1"},
        {"distance": "cosine"},
        {"residual": False},
        {"same_start": False},
        {"forecast_first": False},
        {"autoregressive": True},
        {"clip": None},
    ],
    ids=str,
)
def test_each_ablation_changes_the_scores(ablation):
    full, ablated = (m.decision_function(DATA.test[:60]) for m in (tiny(), tiny(**ablation)))
    assert np.isfinite(ablated).all()
    assert not np.allclose(full[9:], ablated[9:])


@pytest.mark.parametrize(
    "setting",
    [
        {"window": 1},
        {"hidden_size": 5},
        {"heads": 0},
        {"layers": 0},
        {"epochs": 0},
        {"steps": 0},
        {"steps": "all"},
        {"clip": -1},
        {"persistence": -1},
        {"structure_weight": float("nan")},
        {"residual": "no"},
        {"distance": "l3"},
        {"fusion": "max"},
        {"causes": "errors"},
    ],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        tiny(**setting)


def test_the_generator():
    calm, clean = (datasets.make_two_events(noise=0, burst=0, slip=slip) for slip in (0, 0.5))
    np.testing.assert_allclose(calm.test[40:, :3], calm.test[:-40, [1, 2, 0]], atol=1e-9)
    np.testing.assert_allclose(calm.test[27:, 3:], calm.test[:-27, [4, 5, 3]], atol=1e-9)
    rows, channels = np.nonzero(clean.test != calm.test)
    assert (rows.min(), rows.max(), set(channels)) == (450, 599, {2})
    np.testing.assert_allclose(clean.test[464:586, 2], -clean.test[464:586, 0], atol=1e-9)
    burst = datasets.make_two_events(noise=0).test - clean.test
    assert np.flatnonzero(burst[:, 0]).tolist() == list(range(200, 260))
    np.testing.assert_allclose(np.ptp(burst, axis=1), 0, atol=1e-9)
    with pytest.raises(ValueError, match="slip"):
        datasets.make_two_events(slip=2)
