import runpy
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks import record, smd
from tsadlib import Event, baselines, datasets
from tsadlib.datasets import Dataset


def test_detectors_by_machines_by_seeds(tmp_path, monkeypatch):
    train, test = np.random.default_rng(0).standard_normal((2, 400, 5))
    test[100:120, 3] += 100
    data = Dataset("made up", train, test, [Event(100, 120, causes=[3])])
    monkeypatch.setattr(record, "RESULTS", tmp_path)
    monkeypatch.setattr(smd, "load", lambda machine: data)
    models = {"z": baselines.ZScore(), "random": baselines.RandomScore()}

    table = smd.run("example", models, ["1-2", "1-3"], seeds=2)
    assert table["detector"].tolist() == ["z", "random", "random"] * 2  # z has no seed to vary
    assert table["split"].tolist() == ["tuning"] * 3 + ["held out"] * 3
    assert table.loc[1, "auc_roc"] != table.loc[2, "auc_roc"]
    assert smd.summary(table).loc["z", ["best_threshold_f1", "hit_at_3"]].tolist() == [1, 1]
    assert pd.read_csv(tmp_path / "smd_example.csv")["vus_buffer"].eq(100).all()

    table = smd.run("example", {"z": baselines.ZScore(smoothing=30)}, ["1-2"])
    assert len(table) == 6
    assert table.iloc[-1]["best_threshold_f1"] != pytest.approx(1)


@pytest.mark.public_data
def test_the_script_runs_cases_in_parallel(tmp_path, monkeypatch):
    """A script's functions reach the workers by value, which not every object allows."""
    datasets.load_smd("1-2")
    arguments = "smd baselines --detectors ZScore --machines 1-2 1-3 --jobs 2"
    monkeypatch.setattr(record, "RESULTS", tmp_path)
    monkeypatch.setattr(sys, "argv", arguments.split())
    runpy.run_path(smd.__file__, run_name="__main__")
    assert pd.read_csv(tmp_path / "smd_baselines.csv")["machine"].tolist() == ["1-2", "1-3"]


@pytest.mark.parametrize("method", ["telemanom", "maflstm", "baselines"])
def test_the_recorded_detectors_are_those_that_the_runner_makes(method):
    recorded = pd.read_csv(record.RESULTS / f"smd_{method}.csv")["detector"]
    assert set(recorded) == set(smd.detectors(method))


def test_the_script_runs_a_readers_class_afresh_each_time(tmp_path, monkeypatch, capsys):
    train, test = np.random.default_rng(0).standard_normal((2, 400, 5))
    data = Dataset("made up", train, test, [Event(100, 120, causes=[3])])
    (tmp_path / "plant.py").write_text("import tsadlib\nclass Mine(tsadlib.baselines.ZScore): ...")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(record, "RESULTS", tmp_path)
    monkeypatch.setattr(datasets, "load_smd", lambda machine: data)
    monkeypatch.setattr(sys, "argv", ["smd", "plant:Mine", "--machines", "1-2"])
    for _ in range(2):
        runpy.run_path(smd.__file__, run_name="__main__")
        assert "1/1" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "smd_plant.Mine.csv")["detector"].tolist() == ["Mine"]
    for wrong, words in [("lstm", "Choose from"), ("plant:Yours", "Yours"), ("os:sep", "subclass")]:
        monkeypatch.setattr(sys, "argv", ["smd", wrong])
        with pytest.raises(SystemExit):
            runpy.run_path(smd.__file__, run_name="__main__")
        assert words in capsys.readouterr().err
