"""The recorded results are those of today's code. ``python -m benchmarks`` mends a failure."""

import pytest

from benchmarks import record
from tools.notebooks import ROOT

EXPERIMENTS = record.experiments()
RECORDED = [name for name, each in EXPERIMENTS.items() if each.needs != "gpu" or each.rows()]
DEFAULTS = {name.lower(): name for name in ["MAFLSTM", "Telemanom", "MSCRED", "OracleAD"]}
SLICES = DEFAULTS | {"baselines": "Mahalanobis, smoothed"}
# Another processor rounds differently, and training can magnify that. Alarms then move by rows.
TOLERANCES = {"vus_pr": 0.002, "auc_pr": 0.002, "auc_roc": 0.001, "f1": 0.02}


@pytest.mark.parametrize("name", RECORDED)
def test_every_case_is_recorded_from_a_clean_commit_with_the_codes_settings(name):
    experiment, rows = EXPERIMENTS[name], EXPERIMENTS[name].rows()
    faults = [(case, record.fault(experiment, case, rows)) for case in experiment.cases]
    assert [f"{case}: {why}" for case, why in faults if why] == []


@pytest.mark.parametrize("name", RECORDED)
def test_no_row_is_left_over(name):
    cases, rows = EXPERIMENTS[name].cases, EXPERIMENTS[name].rows()
    assert [row for row in rows if not any(record.belongs(row, case) for case in cases)] == []


def test_no_file_is_left_over():
    # A name with a dot is a reader's own detector's.
    names = {path.stem for path in record.RESULTS.glob("*.csv") if "." not in path.stem}
    assert names - set(EXPERIMENTS) == set()


def test_a_page_shows_every_experiment_and_names_its_command():
    book = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("book/*.md"))
    commands = [name for name in EXPERIMENTS if not name.startswith("smd_")] + ["smd_METHOD"]
    assert [name for name in commands if f"`python -m benchmarks {name}`" not in book] == []


@pytest.mark.public_data
@pytest.mark.parametrize("method", SLICES)
def test_a_default_still_gives_its_results_on_one_server(method):
    experiment = EXPERIMENTS[f"smd_{method}"]
    case = {"machine": "2-7", "detector": SLICES[method], "seed": 0}
    (recorded,) = (row for row in experiment.rows() if record.belongs(row, case))
    now = experiment.trial(**case)
    expected = {key: pytest.approx(float(recorded[key]), abs=by) for key, by in TOLERANCES.items()}
    assert {key: now[key] for key in TOLERANCES} == expected
