"""A setting that is changed after fit either takes effect, or is refused at the next use."""

import numpy as np
import pytest

import tsadlib
from tsadlib import MAFLSTM, Report, baselines
from tsadlib.contract import normal, shifted

TRAIN, TEST = normal(600, seed=0), shifted(normal(300, seed=1), slice(200, 210))
CALLS = ["decision_function", "channel_scores", "thresholds", "predict", "detect", "explain"]


@pytest.fixture(params=[baselines.Mahalanobis(), MAFLSTM(epochs=1, batches_per_epoch=5)], ids=str)
def model(request):
    return request.param.set_params(smoothing=10, sensitivity=1.0).fit(TRAIN)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"smoothing": 1}, "smoothing changed from 10 to 1 after fit. Call fit again"),
        ({"sensitivity": 0}, "sensitivity must be a number from 0.01 to 100, not 0"),
        ({"sensitivity": -1}, "sensitivity must be a number from 0.01 to 100, not -1"),
    ],
)
def test_every_use_refuses_it_until_it_is_set_back(model, setting, message, tmp_path):
    before, events = model.get_params(), model.detect(TEST)
    model.set_params(**setting)
    for use in (
        *(lambda call=call: getattr(model, call)(TEST) for call in CALLS),
        model.stream,
        lambda: model.save(tmp_path / "model"),
        lambda: Report(model, TEST),
    ):
        with pytest.raises(ValueError, match=message):
            use()
    assert not list(tmp_path.iterdir())
    assert model.set_params(**before).detect(TEST) == events


def test_a_loaded_model_refuses_it_too_and_a_new_fit_takes_it(model, tmp_path):
    model.save(tmp_path / "model")
    opened = tsadlib.load(tmp_path / "model")
    opened.smoothing = 1
    with pytest.raises(ValueError, match="smoothing changed"):
        opened.predict(TEST)
    assert opened.fit(TRAIN).detect(TEST) == model.set_params(smoothing=1).fit(TRAIN).detect(TEST)


def test_a_new_sensitivity_acts_as_if_it_had_been_fitted_with(model, tmp_path):
    usual = model.thresholds(TEST)
    levels = model.set_params(sensitivity=2).thresholds(TEST)
    model.save(tmp_path / "model")
    assert levels[0] < usual[0]
    for other in (tsadlib.load(tmp_path / "model"), model.fit(TRAIN)):
        np.testing.assert_array_equal(other.thresholds(TEST), levels)


def test_a_running_stream_keeps_the_settings_that_it_began_with(model, tmp_path):
    stream, events = model.stream(), model.detect(TEST)
    model.set_params(smoothing=1, sensitivity=0)
    stream.save(tmp_path / "stream")
    for each in (stream, tsadlib.load(tmp_path / "stream")):
        each.update(TEST)
        assert each.close() == events != []
