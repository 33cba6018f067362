import numpy as np
import pandas as pd
import pytest

from benchmarks import record, smd
from benchmarks.__main__ import main
from tsadlib import Event, datasets
from tsadlib.datasets import Dataset


@pytest.fixture(autouse=True)
def _made_up(tmp_path, monkeypatch):
    train, test = np.random.default_rng(0).standard_normal((2, 400, 5))
    test[100:120, 3] += 100
    data = Dataset("made up", train, test, [Event(100, 120, causes=[3])])
    monkeypatch.setattr(record, "RESULTS", tmp_path)
    monkeypatch.setattr(datasets, "load_smd", lambda machine: data)


def test_detectors_by_machines():
    cases = record.grid(machine=["1-2", "1-3"], detector=["ZScore", "RandomScore"], seed=[0])
    table = record.record(smd.experiment("baselines"), cases)
    assert table["split"].tolist() == ["tuning"] * 2 + ["held out"] * 2
    assert table["vus_buffer"].eq(100).all()
    means = smd.summary(table).loc["all", "ZScore"]
    assert means[["best_threshold_f1", "hit_at_3", "machines"]].tolist() == [1, 1, 2]


def test_a_readers_class_runs_afresh_each_time(tmp_path, monkeypatch, capsys):
    (tmp_path / "plant.py").write_text("import tsadlib\nclass Mine(tsadlib.baselines.ZScore): ...")
    monkeypatch.syspath_prepend(tmp_path)
    for _ in range(2):
        assert main(["plant:Mine", "--only", "machine=1-2"]) == 0
        assert "1/1" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "smd_plant.Mine.csv")["detector"].tolist() == ["Mine"]
    for wrong, words in [("lstm", "Choose from"), ("plant:Yours", "Yours"), ("os:sep", "subclass")]:
        with pytest.raises(SystemExit):
            main([wrong])
        assert words in capsys.readouterr().err
