import joblib
import numpy as np
import pandas as pd
import pytest
import torch

from tsadlib import Telemanom, baselines
from tsadlib.datasets import SPACECRAFT_COMMANDS, make_spacecraft
from tsadlib.telemanom import Rules, forecasting
from tsadlib.telemanom.forecasting import forecast_by_windows
from tsadlib.telemanom.network import Forecaster
from tsadlib.telemanom.one_pass import StackedForecasters, forecast_in_one_pass
from tsadlib.telemanom.shared_start import pool
from tsadlib.training import History, workers
from tsadlib.training.devices import seeded

DATA = make_spacecraft()
QUICK = {"epochs": 1, "steps": 5, "hidden": 8, "n_jobs": 1}
COMMANDS = pd.DataFrame(DATA.test_commands, columns=SPACECRAFT_COMMANDS)


@pytest.fixture(scope="module")
def model():
    commands = pd.DataFrame(DATA.train_commands, columns=SPACECRAFT_COMMANDS)
    return Telemanom().fit(DATA.train, commands=commands)


@pytest.mark.parametrize("seed", range(5))
def test_the_simulated_contextual_anomaly_is_within_limits(seed):
    data = make_spacecraft(seed)
    point, contextual = (slice(event.start, event.stop) for event in data.events)
    assert data.test[point].min() > data.train.max()
    assert data.train.min() <= data.test[contextual].min()
    assert 25 < data.test[contextual].max() <= data.train.max()
    assert not data.test_commands[contextual].any()


def test_commands_reveal_the_contextual_anomaly(model):
    events = model.detect(DATA.test, commands=COMMANDS)
    assert len(events) == 2
    assert all(a.start <= e.start < a.stop for e, a in zip(events, DATA.events, strict=True))
    assert [event.start for event in Telemanom().fit(DATA.train).detect(DATA.test)] == [800]


def test_the_score_is_the_smoothed_error_of_the_forecast(model):
    forecast = model.forecast(DATA.test, commands=COMMANDS)
    scores = model.decision_function(DATA.test, commands=COMMANDS)
    errors = 2 * np.abs(DATA.test - forecast)[:, 0] / np.ptp(DATA.train)
    assert np.isnan(forecast).sum() == model.warmup_ == 20
    np.testing.assert_allclose(scores[21:], (2 * errors[21:] + 104 * scores[20:-1]) / 106)


def test_a_forecast_does_not_see_its_own_row(model):
    changed = DATA.test.copy()
    changed[500] += 3
    before, after = (model.forecast(rows, commands=COMMANDS) for rows in (DATA.test, changed))
    np.testing.assert_array_equal(before[:501], after[:501])
    assert before[501] != after[501]


@pytest.mark.parametrize("stateful", [True, False])
def test_explain_gives_the_forecast_and_the_errors_in_the_callers_order(stateful):
    train, test = (pd.DataFrame(x * [1, -50], columns=["a", "b"]) for x in (DATA.train, DATA.test))
    model = Telemanom(**QUICK, stateful=stateful).fit(train)
    test = pd.concat([test, test], ignore_index=True)[["b", "a"]]  # more than one chunk
    seen, judged = model.explain(test), slice(model.warmup_, None)
    np.testing.assert_array_equal(seen.forecast[judged], model.forecast(test)[judged])
    ranges = np.ptp(train[["b", "a"]].to_numpy(), axis=0)
    np.testing.assert_allclose(seen.errors, 2 * abs(test - seen.forecast) / ranges, atol=1e-12)
    np.testing.assert_allclose(seen.smoothed_errors, model.channel_scores(test), atol=1e-6)
    for row in (0, 900):
        for name, part in vars(model.explain(test, row)).items():
            np.testing.assert_allclose(part, getattr(seen, name)[row], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "change", [{"p": 0.99}, {"s_min": 1e3}, {"rules": Rules(trim=False, batch=10)}], ids=str
)
def test_an_alarm_setting_changed_after_fit_acts_as_in_a_new_fit(change):
    quick = QUICK | {"steps": 60, "p": 0.0, "rules": Rules(spike=0)}
    model = Telemanom(**quick).fit(DATA.train)
    before = model.detect(DATA.test)
    after = model.set_params(**change).detect(DATA.test)
    assert before != after == Telemanom(**quick | change).fit(DATA.train).detect(DATA.test)


@pytest.mark.parametrize(
    ("fitted", "changed", "allowed"),
    [
        (Rules(), Rules.published(), True),
        (Rules(), Rules(window=500), True),
        (Rules(window=9000), Rules(window=10_000), True),  # all the training rows were kept
        (Rules(window=500), Rules(window=501), False),
        (Rules.published(), None, False),
    ],
)
def test_rules_that_need_more_history_need_a_new_fit(fitted, changed, allowed):
    model = Telemanom(**QUICK, rules=fitted).fit(DATA.train)
    scores = model.decision_function(DATA.test)
    model.set_params(rules=changed)
    if allowed:
        np.testing.assert_array_equal(model.judge(DATA.test).scores, scores)
    else:
        with pytest.raises(ValueError, match="rules changed after fit.*Call fit again"):
            model.detect(DATA.test)
        assert len(model.fit(DATA.train).thresholds(DATA.test)) == len(scores)


def test_a_new_fit_drops_the_stacked_weights():
    rows = np.resize(DATA.train, (4097, 2))  # the last chunk is one row
    model = Telemanom(**QUICK).fit(rows)
    model.forecast(rows)
    again = model.set_params(random_state=1).fit(rows).forecast(rows)
    np.testing.assert_array_equal(
        again, Telemanom(**QUICK, random_state=1).fit(rows).forecast(rows)
    )


def test_the_window_option_keeps_the_burn_in_a_third():
    assert Telemanom.window_settings(30) == {"window": 30, "burn_in": 10}
    assert Telemanom.window_settings(1) == {"window": 1, "burn_in": 1}


def test_command_columns_are_matched_by_name(model):
    np.testing.assert_array_equal(
        model.decision_function(DATA.test, commands=COMMANDS.iloc[:, ::-1]),
        model.decision_function(DATA.test, commands=DATA.test_commands),
    )


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        (None, "trained with commands"),
        (COMMANDS[1:], "2399 rows, but X has 2400"),
        (DATA.test_commands[:, :3], "commands has 3 features, but .* 4"),
        (COMMANDS.replace(1.0, np.nan), "commands has NaN"),
        (COMMANDS[::-1], "different indexes"),
    ],
)
def test_bad_commands_are_refused(model, commands, message):
    with pytest.raises(ValueError, match=message):
        model.detect(pd.DataFrame(DATA.test), commands=commands)


def test_other_detectors_refuse_commands():
    with pytest.raises(ValueError, match="takes no commands"):
        baselines.ZScore().fit(DATA.train, commands=DATA.train_commands)


def test_a_command_unseen_in_training_has_no_effect():
    model = Telemanom(**QUICK).fit(DATA.train, commands=np.zeros(len(DATA.train)))
    sent, not_sent = (
        model.forecast(DATA.test, commands=k * COMMANDS["heater sent"]) for k in (1, 0)
    )
    np.testing.assert_array_equal(sent, not_sent)


def test_the_paper_recipe():
    model = Telemanom.paper(epochs=1, steps=1, batch_size=2).fit(DATA.train[:300])
    published = Telemanom.paper().get_params()
    assert published == published | {
        **{"layers": 2, "hidden": 80, "window": 250, "burn_in": 250, "dropout": 0.3, "horizon": 10},
        **{"epochs": 35, "steps": None, "batch_size": 64, "learning_rate": 0.001, "anneal": False},
        **{"patience": 10, "min_gain": 0.0003, "smoothing": 105, "p": 0.13, "stateful": False},
        "rules": Rules.published(),
    }
    assert model.warmup_ == 250
    assert model.detect(DATA.test[:252]) == []


def test_keras_initialisation():
    lstm = Forecaster(3, 4, 1, 0.0, 1).lstm
    assert (lstm.bias_ih_l0 + lstm.bias_hh_l0).tolist() == [0] * 4 + [1] * 4 + [0] * 8
    torch.testing.assert_close(lstm.weight_hh_l0.T @ lstm.weight_hh_l0, torch.eye(4))


@pytest.mark.parametrize("hidden", [8, 256])  # the second is large enough to be given threads
def test_parallel_training_equals_serial_training(hidden):
    rows = np.hstack([DATA.train, DATA.train[::-1]])[:200]
    models = (Telemanom(epochs=1, steps=2, hidden=hidden, n_jobs=n) for n in (1, 2))
    one, two = (model.fit(rows).channel_scores(rows) for model in models)
    np.testing.assert_array_equal(one, two)


def test_threads_do_not_mix_their_random_numbers():
    rows = np.hstack([DATA.train, DATA.train[::-1]])
    with joblib.parallel_config("threading"):
        threaded = Telemanom(**QUICK | {"n_jobs": 2}).fit(rows).channel_scores(rows)
    np.testing.assert_array_equal(threaded, Telemanom(**QUICK).fit(rows).channel_scores(rows))


@pytest.mark.parametrize(
    ("model", "channels", "device", "expected"),
    [
        *[(Telemanom(), channels, "cpu", 1) for channels in (2, 4, 8, 38)],
        (Telemanom(), 400, "cpu", 5),
        (Telemanom(steps=2000), 400, "cpu", 16),
        (Telemanom(), 400, "cuda", 4),
        (Telemanom(), 400, "mps", 1),
        (Telemanom(n_jobs=8), 3, "cpu", 3),
        (Telemanom.paper(), 3, "cpu", 3),
        (Telemanom.paper(epochs=1, steps=1), 3, "cpu", 1),
    ],
)
def test_how_many_processes_train(monkeypatch, model, channels, device, expected):
    counts, count_workers = [], workers.count_workers

    def count(n_jobs, n_channels, _, work):
        counts.append(count_workers(n_jobs, n_channels, torch.device(device), work))
        if n_channels == channels:
            raise InterruptedError
        return 1

    monkeypatch.setattr(workers, "effective_n_jobs", lambda n: n if n > 0 else 16)
    monkeypatch.setattr(workers, "count_workers", count)
    monkeypatch.setattr(forecasting, "train", lambda *_, progress: History())
    with pytest.raises(InterruptedError):
        model.set_params(preparation=False, checks=False).fit(np.tile(DATA.train[:900], channels))
    assert counts[-1] == expected


@pytest.mark.parametrize(
    ("channels", "commands", "shared"), [(4, None, False), (5, None, True), (5, range(200), False)]
)
def test_many_channels_without_commands_start_from_the_same_weights(channels, commands, shared):
    rows = np.random.default_rng(0).normal(size=(200, channels))
    model = Telemanom(**QUICK, learning_rate=0).fit(rows, commands=commands and np.array(commands))
    first, *others = (network.output.weight for network in model.network_)
    assert [torch.equal(first, other) for other in others] == [shared] * (channels - 1)


def test_after_a_shared_start_each_channel_learns_its_own_habits():
    rows = np.sin(np.arange(1000)[:, None] * 2 * np.pi / np.linspace(4.3, 30, 6))
    model = Telemanom(hidden=16, window=24, burn_in=8, steps=50, learning_rate=0.02, checks=False)
    errors = np.nanmean(abs(model.fit(rows).forecast(rows) - rows), axis=0)
    assert np.all(errors < abs(np.diff(rows, axis=0)).mean(axis=0) / 4)


def test_no_pooled_stretch_spans_two_runs_or_two_channels():
    values = np.arange(100)[:, None] + [0, 1000, 2000] + 500 * (np.arange(100)[:, None] >= 43)
    series, stretches = pool(values, [slice(0, 43), slice(43, 100)], length=10, count=60)
    cut = np.array([series[stretch, 0] for stretch in stretches])
    assert np.all(np.diff(cut) == 1)
    assert set(cut[:, 0] // 500) == set(range(6))


@pytest.mark.parametrize(("layers", "n_commands"), [(1, 0), (2, 2)])
@torch.no_grad()
def test_one_pass_equals_a_window_that_holds_every_earlier_row(layers, n_commands):
    with seeded(0, torch.device("cpu")):
        networks = [Forecaster(n_commands + 1, 5, layers, 0.3, 2).eval() for _ in range(3)]
        for weights in torch.nn.ModuleList(networks).parameters():
            torch.nn.init.normal_(weights)
        rows = torch.randn(20, n_commands + 3)
    state, stacked = torch.zeros(2, 3, layers, 1, 5), StackedForecasters(networks)
    # Up to three rows go together and more go a channel at a time, so the state changes hands.
    tuned = [
        forecast_in_one_pass(networks, *part.split([n_commands, 3], 1), state, lambda: stacked)
        for part in rows.split([1, 3, 8, 2, 1, 5])
    ]
    plain = [
        forecast_by_windows(networks, *rows[:count].split([n_commands, 3], 1), window=count)
        for count in range(1, 21)
    ]
    np.testing.assert_allclose(torch.cat(tuned), torch.cat(plain), atol=1e-5)


def test_a_step_that_the_forecast_follows_is_reported():
    noise = np.random.default_rng(0).normal(0, 0.03, 3000)
    wave = np.sin(2 * np.pi * np.arange(3000) / 200) + noise
    train, test = wave[:2000], wave[2000:] + 1.6 * (np.arange(1000) >= 550)
    assert Telemanom().fit(train).detect(test)[0].start == 550


def test_a_known_range_gives_a_flat_channel_its_scale():
    train, test = np.full((500, 2), 0.999), np.full((900, 2), 0.999)
    test[600:] = 1.0
    assert Telemanom(value_range=(-1, 1), checks=False).fit(train[:, 0]).detect(test[:, 0]) == []
    per_channel = Telemanom(value_range=([-1, 0.999], [1, 1]), checks=False, n_jobs=1).fit(train)
    assert [(event.start, event.causes) for event in per_channel.detect(test)][0][1] == [1]


@pytest.mark.parametrize(
    "bad",
    [{"value_range": (1, 1)}, {"value_range": (0, 1, 2)}, {"p": 2}, {"burn_in": 65}, {"rules": {}}]
    + [{"n_jobs": 0}, {"n_jobs": "x"}]
    + [{"device": "abacus"}, {"random_state": -1}, {"s_min": -1}, {"epochs": 1.5}]
    + [{"s_min": [1, 2]}, {"s_min": {"flow": 1}}, {"s_min": {0: -1}}, {"s_min": "high"}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Telemanom(**bad).fit(DATA.train)


def test_a_channel_that_diverges_is_named_and_leaves_no_model():
    model = Telemanom(**QUICK, learning_rate=1e30)
    with pytest.raises(FloatingPointError, match="Channel 'temperature'"):
        model.fit(pd.DataFrame({"temperature": DATA.train[:, 0]}))
    assert not hasattr(model, "scaler_")


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu():
    model = Telemanom(device="cuda").fit(DATA.train)
    on_gpu = model.decision_function(DATA.test)
    model.network_.cpu()
    np.testing.assert_allclose(model.decision_function(DATA.test), on_gpu, atol=1e-4)
