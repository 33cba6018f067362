"""Every detector is a scikit-learn estimator."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tsadlib import catalogue
from tsadlib.contract import normal, shifted

ROWS = shifted(normal(600, seed=0), slice(500, 530))
LABELS = (ROWS[:, 1] > 4).astype(int)
TRAIN, TEST = np.arange(400), np.arange(400, 600)

CHEAP = {
    "epochs": 1,
    "steps": 1,
    "batches_per_epoch": 1,
    "batch_size": 4,
    "run_length": 1,
    "n_jobs": 1,
}
SMALL = {
    "MAFLSTM": {"windows": (2,), "hidden_size": 2},
    "Telemanom": {"window": 2, "burn_in": 1, "hidden": 2},
    "MSCRED": {
        "windows": (1, 2),
        "history": 1,
        "forecast": False,
        "stride": 1,
        "hidden_sizes": (1,) * 4,
    },
    "OracleAD": {"window": 2, "hidden_size": 4},
}
CANNOT_APPLY = {
    "check_methods_sample_order_invariance": "A row's score depends on the rows before it.",
    "check_methods_subset_invariance": "A row's score depends on the rows before it.",
    "check_fit1d": "A 1-D array is a series of one channel.",
    "check_dtype_object": "A cell that is no number is a ValueError, as all wrong input is.",
}


@pytest.fixture(params=catalogue.DETECTORS)
def model(request):
    model = catalogue.find(request.param)()
    cheap = CHEAP | {"random_state": 0, "device": "cpu"}
    known = {name: cheap[name] for name in model.get_params() if name in cheap}
    return model.set_params(**known, **SMALL.get(request.param, {}))


def test_a_pipeline_ends_with_a_detector(model):
    pipeline = make_pipeline(StandardScaler(), model)
    alarms = pipeline.fit_predict(ROWS[TRAIN])
    np.testing.assert_array_equal(alarms, pipeline.predict(ROWS[TRAIN]))
    scores = pipeline.fit(ROWS[TRAIN]).decision_function(ROWS)
    unscaled = model.fit(ROWS[TRAIN]).decision_function(ROWS)  # units do not matter
    np.testing.assert_allclose(scores, unscaled, rtol=1e-3, atol=1e-5)


def test_a_grid_search_scores_alarms_and_scores(model):
    setting = "random_state" if "random_state" in model.get_params() else "smoothing"
    scoring = ["f1", "average_precision", "roc_auc"]
    search = GridSearchCV(
        model,
        {setting: [1, 2]},
        scoring=scoring,
        refit="f1",
        cv=[(TRAIN, TEST)],
        error_score="raise",
    ).fit(ROWS, LABELS)
    assert search.predict(ROWS).shape == LABELS.shape
    model.set_params(**{setting: 2}).fit(ROWS[TRAIN])
    truth, scores = LABELS[TEST], model.decision_function(ROWS[TEST])
    assert [search.cv_results_[f"mean_test_{name}"][1] for name in scoring] == [
        f1_score(truth, model.predict(ROWS[TEST])),
        average_precision_score(truth, scores),
        roc_auc_score(truth, scores),
    ]


def test_the_estimator_checks(model, monkeypatch):
    # Their data sets have 10 to 200 rows, which is too few to set an alarm level worth having.
    monkeypatch.setattr(type(model), "rows_needed", lambda self: 10)
    results = check_estimator(
        model, expected_failed_checks=CANNOT_APPLY, on_fail=None, on_skip=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 30
