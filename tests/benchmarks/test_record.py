import json
import subprocess
from dataclasses import replace
from pkgutil import resolve_name

import pandas as pd
import pytest

from benchmarks import alarms, smd
from benchmarks import record as recording
from benchmarks.__main__ import main
from benchmarks.record import Experiment, grid, record, stale
from tsadlib.metrics import Undefined

HALVES = Experiment("a", lambda n: {"half": n / 2}, grid(n=[1, 3]), lambda n: {"buffer": 5})


@pytest.fixture(autouse=True)
def edit(tmp_path, monkeypatch):
    """Record in a repository of the test's own; give a function that changes a file in it."""

    def git(*arguments):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=0"]
        command = ["git", "-C", tmp_path, *author, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    def edit(name, commit=True):
        path = tmp_path / "tsadlib" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write("more\n")
        if commit:
            git("add", path)
            git("commit", "-m", "Edit")
        return git("rev-parse", "HEAD").stdout.strip()

    git("init")
    edit("detector.py")
    monkeypatch.setattr(recording, "_git", git)
    monkeypatch.setattr(recording, "RESULTS", tmp_path)
    return edit


def reasons(experiment, since=None):
    return [why for _, why in stale(experiment, since)]


def test_rows_carry_case_measurements_and_provenance(edit):
    commit = edit("detector.py")
    assert record(HALVES).to_dict("list") == {"n": [1, 3], "half": [0.5, 1.5]}
    row = HALVES.rows()[0]
    assert json.loads(row["settings"]) == {"buffer": 5}
    assert "numpy" in row["versions"]
    assert "cores" in row["hardware"]
    assert commit.startswith(row["commit"])


def test_an_interrupted_run_resumes():
    def interrupted(n):
        if n == 2:
            raise KeyboardInterrupt
        return {"run": 1}

    first = Experiment("a", interrupted, grid(n=range(4)))
    with pytest.raises(KeyboardInterrupt):
        record(first)
    assert record(replace(first, trial=lambda n: {"run": 2}))["run"].tolist() == [1, 1, 2, 2]


def test_new_settings_replace_a_case_in_its_place_and_other_cases_are_dropped():
    record(Experiment("a", lambda n: [{"run": 1}] * 2, grid(n=[1, 2, 3]), lambda n: {"width": 2}))
    later = Experiment("a", lambda n: {"run": 2}, grid(n=[1, 2]), lambda n: {"width": n})
    assert reasons(later) == ["settings changed: width"]
    assert record(later).to_dict("list") == {"n": [1, 2, 2], "run": [2, 1, 1]}


def test_a_case_is_stale_when_the_code_that_it_runs_changes(edit):
    experiment, first = replace(HALVES, uses=["mscred"]), edit("mscred/network.py")
    record(experiment)
    edit("oraclead/network.py")
    edit("results/b.csv")
    assert reasons(experiment) == []
    for name in ("mscred/network.py", "detector.py"):
        last = edit(name)
        assert reasons(experiment) == reasons(experiment, since=last) == ["code changed"] * 2
        assert reasons(experiment, since=first) == []
        record(experiment)


def test_a_kept_case_outlives_new_code_and_new_settings_but_not_changed_ones(edit):
    kept = replace(HALVES, kept=HALVES.cases)
    record(kept)
    edit("detector.py")
    assert reasons(replace(kept, settings=lambda n: {"buffer": 5, "new": 1})) == []
    assert reasons(replace(kept, settings=lambda n: {"buffer": 6}))[0] == "settings changed: buffer"


def test_no_row_from_uncommitted_code_stands(edit):
    kept = replace(HALVES, kept=HALVES.cases)
    edit("detector.py", commit=False)
    record(kept)
    assert reasons(kept) == ["recorded from uncommitted code"] * 2


def test_an_undefined_metric_leaves_its_column_numeric():
    values = [Undefined("no anomaly"), 0.5]
    assert record(Experiment("a", lambda n: {"f1": values[n]}, grid(n=[0, 1])))["f1"].mean() == 0.5


def test_the_command_lists_chooses_and_goes_on_after_a_failure(monkeypatch, capsys):
    broken = Experiment("broken", lambda: 1 / 0, [{}])
    known = {"broken": broken, "a": HALVES, "gpu": replace(broken, name="gpu", needs="gpu")}
    monkeypatch.setattr(recording, "experiments", lambda: known)
    assert main(["--list"]) == 0
    assert "a: 2 of 2 cases to run; 2 not recorded" in capsys.readouterr().out
    assert not HALVES.rows()
    assert main(["a", "--only", "n=3"]) == 0
    assert [row["n"] for row in HALVES.rows()] == ["3"]
    assert main([]) == 1
    assert capsys.readouterr().err.endswith("Failed: broken\n")
    assert len(HALVES.rows()) == 2


@pytest.mark.public_data
def test_cases_run_in_parallel():
    """A trial reaches the workers by value, which not every object allows."""
    experiment = smd.experiment("baselines")
    record(experiment, grid(machine=["1-2", "1-3"], detector=["ZScore"], seed=[0]), jobs=2)
    assert pd.read_csv(experiment.path)["split"].tolist() == ["tuning", "held out"]


@pytest.mark.parametrize("rule", alarms.RULES)
def test_each_rule_that_an_ablation_replaces_exists(rule):
    assert resolve_name(f"tsadlib.{alarms.RULES[rule][0]}") != alarms.RULES[rule][1]
