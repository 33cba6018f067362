import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch

import tsadlib
from benchmarks.mscred_baselines import PreviousMatrix
from tsadlib import MSCRED, datasets, metrics, mscred
from tsadlib.alarms import Calibration
from tsadlib.mscred import scoring
from tsadlib.steps import Training

DATA = datasets.make_six_sensors()
TINY = {"hidden_sizes": (2, 2, 2, 2), "epochs": 1, "steps": 2, "device": "cpu"}


@pytest.fixture(scope="module")
def model():
    return MSCRED(device="cpu").fit(DATA.train)


@pytest.mark.parametrize(("length", "duration"), [(12, "short"), (30, "medium"), (120, "long")])
def test_a_change_of_group_is_diagnosed(model, length, duration):
    (event,) = model.detect(datasets.make_six_sensors(fault_length=length).test)
    assert 300 <= event.start < 315
    assert event.stop <= 300 + length + 100
    assert (event.causes[0], event.details["duration"]) == (4, duration)


@pytest.mark.parametrize("size", [3, 10])
@pytest.mark.parametrize(("length", "duration"), [(5, "short"), (30, "medium"), (80, "long")])
def test_a_jump_and_its_echo_are_one_event_of_the_right_duration(model, size, length, duration):
    rows = DATA.train[:700].copy()
    rows[300 : 300 + length, 1] += size
    (event,) = model.detect(rows)
    assert (event.causes[0], event.details["duration"]) == (1, duration)


def test_the_residual_shows_the_ten_cells_of_sensor_4(model):
    view = model.explain(DATA.test, 344)
    cross = np.not_equal.outer(np.arange(6) == 4, np.arange(6) == 4)
    np.testing.assert_array_equal(view.residual[1] > 0.5, cross)
    assert (view.residual[1] > view.theta[1])[cross].all()
    assert view.attention.shape == (3, 4, 5)
    np.testing.assert_allclose(view.attention.sum(axis=-1), 1, rtol=1e-5)


def test_the_synthetic_set():
    data = datasets.make_shocked_waves(n_rows=8000, random_state=7)
    events = MSCRED(preparation=False, checks=False).fit(data.train).detect(data.test)
    with_echoes = [(shock.start, shock.stop + 100) for shock in data.events]
    assert metrics.event_counts(with_echoes, events) == metrics.Counts(found=5)
    named = [next(e.causes for e in events if e.stop > shock.start) for shock in data.events]
    assert metrics.recall_at_k([shock.causes for shock in data.events], named, 3) >= 0.9


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"stride": 1},
        {"stride": 3, "scored_scales": 3},
        {"stride": 4, "windows": [4, 9], "history": 1, "attention": False},
        {"forecast": False, "scaling": "min-max", "recurrent_layers": 0, "run_length": 3},
    ],
)
def test_scores_equal_the_equations_row_by_row(settings, monkeypatch):
    monkeypatch.setattr(scoring, "BATCH_CELLS", 7 * 72)
    model = MSCRED(**TINY | settings).fit(DATA.train)
    blame, rows = model.channel_scores(DATA.test[:330]), model.scaler_(DATA.test)
    spacing = {3: 12}.get(model.stride, model.windows[0])
    for row in (model.warmup_, 250, 329):
        view = model.explain(DATA.test, row)
        assert row - model.stride < view.row <= row
        expected = mscred.signature_matrices(rows, view.row, model.windows)
        np.testing.assert_allclose(view.matrices, expected, atol=1e-5)

        for scale, window in enumerate(model.windows):
            lead = -(-window // model.stride) * model.stride * model.forecast
            ends = view.row - lead - spacing * np.arange(model.history)[::-1]
            read = np.array([mscred.signature_matrices(rows, end, model.windows) for end in ends])
            if model.scaling == "standard":
                read = np.arcsinh((read - model.mean_) / 2)
            output = model.network_(torch.tensor(read[None]).float())[0][0].detach().numpy()
            if model.scaling == "standard":
                output = model.mean_ + 2 * np.sinh(output)
            np.testing.assert_allclose(view.reconstruction[scale], output[scale], atol=1e-4)

        cells = mscred.soft_broken_cells(view.residual, view.theta)[: model.scored_scales]
        expected = mscred.channel_blame(cells.sum(axis=0))
        np.testing.assert_allclose(blame[row], expected, rtol=1e-3, atol=1e-6)


def test_the_loss_is_the_mean_squared_error_a_window_ahead():
    model = PreviousMatrix(epochs=0, scaling="min-max", device="cpu").fit(DATA.train)
    rows = model.scaler_(DATA.test)
    now = mscred.signature_matrices(rows, 200)
    later = [mscred.signature_matrix(rows[201 : 201 + window]) for window in (10, 30, 60)]
    loss = model._rebuilder(rows, torch.device("cpu")).loss(torch.tensor([200]), lag=1)
    assert loss.item() == pytest.approx(np.mean((now - later) ** 2), rel=1e-5)


def test_the_published_recipe_is_pinned():
    published = {
        "windows": (10, 30, 60),
        "history": 5,
        "stride": 10,
        "hidden_sizes": (32, 64, 128, 256),
        "attention": True,
        "recurrent_layers": 4,
        "forecast": False,
        "scaling": "min-max",
        "theta": pytest.approx(0.0707107),
        "soft_count": False,
        "scored_scales": 1,
        "beta": 1.5,
        "smoothing": 1,
        "epochs": 5,
        "steps": None,
        "batch_size": 1,
        "run_length": 1,
        "learning_rate": 2e-4,
    }
    settings = MSCRED.paper().get_params()
    assert {name: settings[name] for name in published} == published
    assert MSCRED.paper(epochs=1).epochs == 1


def test_only_the_default_is_folded_and_a_constant_channel_is_rebuilt_exactly():
    train, test = (np.insert(rows, 2, 7.0, axis=1) for rows in (DATA.train, DATA.test))
    model = MSCRED(**TINY).fit(train)
    drawn = model.explain(test, 344).reconstruction
    np.testing.assert_allclose(drawn, drawn.mT)
    assert drawn[:, 0, 0].all()
    assert not drawn[:, 2].any()
    assert model.network_.memory["0"].peepholes.shape[-1] == 5
    assert MSCRED.paper(**TINY).fit(train).network_.memory["0"].peepholes.shape[-1] == 7


def test_the_papers_level():
    model = MSCRED.paper(hidden_sizes=(2, 2, 2, 2), epochs=1, sensitivity=2).fit(DATA.train[:500])
    largest = model.decision_function(DATA.train[400 - model.warmup_ : 500]).max()
    assert largest > 0
    assert (model.thresholds(DATA.test) == 1.5 * largest / 2).all()


@pytest.mark.parametrize("beta", [None, 1.5])
def test_a_validation_count_of_zero_keeps_the_contract(beta):
    model = MSCRED(soft_count=False, theta=5.0, beta=beta, **TINY).fit(DATA.train)
    assert not model.decision_function(DATA.train).any()
    assert model.detect(DATA.train) == []
    rows = DATA.train[:600].copy()
    rows[300:360, 2] += 20
    (event,) = model.detect(rows)
    assert 300 <= event.start < 305
    assert event.causes[0] == 2
    assert 0 < event.severity < 100


@pytest.mark.parametrize(("checks", "cell"), [(False, 1), (True, np.log2(1 + 3**4))])
def test_the_gap_is_at_least_one_channels_cells(checks, cell):
    model = MSCRED(checks=checks, epochs=1).fit(DATA.train)
    gap = model.thresholds(DATA.test)[0] - model.calibration_.typical
    assert model.calibration_.gap < gap == pytest.approx(2 * 11 * cell)


def test_the_calibrated_gap_is_widened_beside_the_checks(model):
    wide = deepcopy(model)
    wide.calibration_ = Calibration(typical=1.0, gap=1000.0)
    assert wide.thresholds(DATA.test)[0] == 2501


@pytest.mark.parametrize("settings", [{}, {"steps": None, "run_length": 4, "forecast": False}])
def test_the_fewest_rows_suffice(settings):
    model = MSCRED(**TINY | settings)
    model.fit(DATA.train[: model.rows_needed(), :2])
    assert np.isfinite(model.decision_function(DATA.test[:, :2])).all()


@pytest.mark.parametrize(
    "setting",
    [
        {"windows": 10},
        {"windows": (10,)},
        {"windows": (30, 10)},
        {"windows": (10, 20.5)},
        {"hidden_sizes": (4, 4)},
        {"history": 0},
        {"stride": 11},
        {"recurrent_layers": 5},
        {"scored_scales": 4},
        {"run_length": 0},
        {"scaling": "robust"},
        {"attention": "no"},
        {"theta": 0},
        {"beta": -1},
        {"steps": 0},
        {"device": "abacus"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        MSCRED(**setting).fit(DATA.train)


def test_too_many_channels_are_refused():
    with pytest.raises(ValueError, match=r"at most 256 channels.*has 257"):
        MSCRED().fit(np.zeros((500, 257)))


@pytest.mark.parametrize(
    ("window", "windows", "stride"), [(60, (10, 30, 60), 5), (25, (4, 12, 25), 2), (3, (1, 3), 1)]
)
def test_a_window_keeps_the_default_proportions(window, windows, stride):
    assert MSCRED.window_settings(window) == {"windows": windows, "stride": stride}


@pytest.mark.parametrize("settings", [{}, {"stride": 3, "attention": False}, {"forecast": False}])
def test_a_slice_is_explained_as_each_of_its_rows(settings, monkeypatch):
    monkeypatch.setattr(scoring, "BATCH_CELLS", 50 * 72)
    model = MSCRED(**TINY | settings).fit(DATA.train)
    whole = model.explain(DATA.test[:330])
    assert {len(part) for part in vars(whole).values()} == {330}
    for row in (0, 7, model.warmup_, 301, 329):
        for name, part in vars(model.explain(DATA.test, row)).items():
            np.testing.assert_allclose(getattr(whole, name)[row], part, atol=1e-5)


def test_the_first_row_stands_in_for_earlier_ones(model):
    padded = np.vstack([DATA.test[[0] * 200], DATA.test])
    early, late = model.explain(DATA.test, slice(20)), model.explain(padded, slice(200, 220))
    np.testing.assert_allclose(early.residual, late.residual, atol=1e-5)
    assert early.row[:10].tolist() == [0, 0, 0, 0, 4, 4, 4, 4, 4, 9]


def test_an_explanation_is_in_the_callers_order():
    train, test = (pd.DataFrame(rows, columns=list("abcdef")) for rows in (DATA.train, DATA.test))
    model, order = MSCRED(**TINY).fit(train), [2, 0, 1, 5, 3, 4]
    plain, turned = model.explain(test, 344), model.explain(test.iloc[:, order], 344)
    for name in ("matrices", "reconstruction", "residual", "theta"):
        expected = getattr(plain, name)[:, order][:, :, order]
        np.testing.assert_array_equal(getattr(turned, name), expected)


@pytest.mark.parametrize("rows", [309, slice(320, 331), slice(335, 346)])
def test_the_matrix_shown_is_the_worst_that_is_scored(model, rows):
    values, title, _ = model.explain(DATA.test, rows).matrix()
    views = [model.explain(DATA.test, int(row)) for row in np.r_[rows]]
    scored = [(view.residual[scale], scale) for view in views for scale in (0, 1)]
    worst, scale = max(scored, key=lambda pair: (pair[0] / model.theta_[pair[1]]).sum())
    np.testing.assert_allclose(values, worst, atol=1e-5)
    assert title == f"Residual matrix at the peak, {model.windows[scale]}-row window"
    view = model.explain(DATA.test, 359)
    assert (view.residual / view.theta).sum(axis=(1, 2)).argmax() == 2
    assert "60" not in view.matrix().title


@pytest.mark.parametrize("settings", [{}, {"forecast": False}, {"steps": None, "run_length": 3}])
def test_no_held_out_row_is_rebuilt_in_training(settings):
    model = MSCRED(**settings)
    data = Training(np.zeros((2000, 2)), held_out=np.arange(2000) % 500 >= 400)
    fitting, held_out = model._samples(data)
    first, last = (1, 60) if model.forecast else (-59, 0)
    rebuilt = np.arange(first, last + 1 + 10 * (model.run_length - 1))
    assert not data.held_out[fitting[:, None] + rebuilt].any()
    assert data.held_out[held_out[:, None] + rebuilt[rebuilt >= 0]].all()
    assert set(fitting // 500) == set(held_out // 500) == {0, 1, 2, 3}


def test_held_out_stretches_shorter_than_a_window_are_refused():
    with pytest.raises(ValueError, match="too few rows in a stretch"):
        MSCRED()._samples(Training(np.zeros((2000, 2)), held_out=np.arange(2000) % 250 >= 200))


@pytest.mark.parametrize("beta", [None, 1.5])
@pytest.mark.parametrize("cut", [100, 322, 460], ids=["warm-up", "event", "awaiting a join"])
def test_a_copied_stream_goes_on_exactly(model, beta, cut, tmp_path):
    model = model if beta is None else MSCRED(beta=beta, epochs=1, device="cpu").fit(DATA.train)
    stream = model.stream()
    stream.update(DATA.test[:cut])
    assert len(stream.ongoing) == (cut > 300)
    stream.save(tmp_path / "stream")
    loaded = tsadlib.load(tmp_path / "stream", device="cpu")
    results = [
        (each.ongoing, each.update(DATA.test[cut:]).tolist(), each.close())
        for each in [loaded, pickle.loads(pickle.dumps(stream)), deepcopy(stream), stream]
    ]
    assert results == [results[-1]] * 4
    assert [event.details["duration"] for event in stream.events] == ["long"]


def test_every_tensor_is_made_on_the_networks_device(model):
    moved, meta = deepcopy(model), torch.device("meta")
    moved.network_.to(meta)
    ends = torch.arange(100, 120, 5, device=meta)
    assert moved._rebuilder(DATA.test, meta).loss(ends, lag=2).is_meta


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu(model):
    moved = deepcopy(model)
    moved.network_.to("cuda")
    expected = model.decision_function(DATA.test)
    np.testing.assert_allclose(moved.decision_function(DATA.test), expected, rtol=1e-3, atol=1e-4)
    assert MSCRED(device="cuda").fit(DATA.train).detect(DATA.test)[0].causes[0] == 4
