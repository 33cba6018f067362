import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
from safetensors import safe_open
from sklearn.exceptions import NotFittedError

import tsadlib
from tsadlib import Telemanom, baselines, catalogue, saving
from tsadlib.telemanom import Rules

ROWS = np.random.default_rng(0).normal(size=(300, 2))
TINY = {"hidden": 4, "epochs": 1, "steps": 2, "n_jobs": 1}


@pytest.fixture
def path(tmp_path):
    baselines.Mahalanobis().fit(ROWS).save(tmp_path / "pump.tsad")
    return tmp_path / "pump.tsad"


def rewrite(path, **changes):
    with safe_open(path, "numpy") as file:
        header = file.metadata() | changes
    arrays = safetensors.numpy.load(path.read_bytes())
    header["sha256"] = saving._digest(header["model"], arrays)
    path.write_bytes(safetensors.numpy.save(arrays, header))


def test_a_new_process_gives_the_same_scores_without_torch(path):
    code = (
        "import sys, tsadlib; print(tsadlib.load(sys.argv[1]).decision_function([[3, 4]]).item());"
        "sys.exit('torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True)
    assert float(result.stdout) == baselines.Mahalanobis().fit(ROWS).decision_function([[3, 4]])


@pytest.mark.parametrize("names", [["温度", 'a\n"b'], [7, 2.5], [("pump", 1), ("pump", 2)]])
def test_column_names_keep_their_type(tmp_path, names):
    baselines.ZScore().fit(pd.DataFrame(ROWS, columns=names)).save(tmp_path / "model")
    assert tsadlib.load(tmp_path / "model").columns_ == names


def test_settings_commands_and_history_survive(tmp_path):
    model = Telemanom(
        value_range=np.array([[-3, -4], [3, 4]]), rules=Rules(batch=10), p=np.float32(0.5), **TINY
    )
    commands = pd.DataFrame({"heater": ROWS[:, 0] > 1, "unused": False})
    model.fit(ROWS, commands=commands).save(tmp_path / "model")
    opened = tsadlib.load(tmp_path / "model")
    assert (opened.rules, opened.p, opened.history_) == (model.rules, 0.5, model.history_)
    np.testing.assert_array_equal(
        opened.thresholds(ROWS, commands=commands.iloc[:, ::-1]),
        model.thresholds(ROWS, commands=commands),
    )


def test_a_model_brings_its_baseline_and_its_interval(tmp_path):
    table = pd.DataFrame(ROWS, pd.date_range("2024", periods=300, freq="5min"))
    Telemanom(**TINY).fit(table).save(tmp_path / "model")
    opened, simple = tsadlib.load(tmp_path / "model"), baselines.Mahalanobis().fit(ROWS)
    assert opened.interval_ == 300
    np.testing.assert_array_equal(opened.baseline_.judge(ROWS).scores, simple.judge(ROWS).scores)


def test_a_model_from_a_gpu_opens_without_one(tmp_path):
    model = Telemanom(**TINY).fit(ROWS)
    model.set_params(device=torch.device("cuda:7")).save(tmp_path / "model")
    opened = tsadlib.load(tmp_path / "model")
    np.testing.assert_allclose(opened.decision_function(ROWS), model.decision_function(ROWS))
    with pytest.raises(ValueError, match="not available"):
        tsadlib.load(tmp_path / "model", device="cuda:7")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "cut short"),
        (lambda content: content[:100], "cut short"),
        (lambda content: content[:-1], "cut short"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
        (lambda content: content.replace(b"10", b"11"), "damaged|cut short"),
        (lambda content: b"time,flow\n0,1\n" * 20, "not a tsadlib model"),
        (lambda content: pickle.dumps(baselines.ZScore()), "not a tsadlib model"),
        (lambda content: safetensors.numpy.save({"weights": ROWS}), "not a tsadlib model"),
    ],
)
def test_a_bad_file_is_named(path, spoil, message):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=f"pump.tsad.*({message})"):
        tsadlib.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, version=str(saving.FORMAT_VERSION + 1))
    with pytest.raises(ValueError, match=f"version {saving.FORMAT_VERSION + 1}.*Upgrade"):
        tsadlib.load(path)


@pytest.mark.parametrize(
    "name", ["Popen", "subprocess.Popen", "plant.Intruder", "tsadlib.plant.Mine"]
)
@pytest.mark.parametrize("kind", ["record", "detector"])
def test_loading_never_imports_or_builds_what_a_file_names(path, kind, name, monkeypatch):
    path.with_name("plant.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(path.parent)
    nothing = [{"dict": {}}] * (1 if kind == "record" else 2)
    rewrite(path, model=json.dumps({kind: [name, *nothing]}))
    with pytest.raises(ValueError, match=f"pump.tsad. It needs the class '{name}'"):
        tsadlib.load(path)


def test_a_readers_file_opens_once_its_class_is_defined(tmp_path, monkeypatch):
    source = "from tsadlib.baselines import ZScore\nclass Gauge(ZScore): pass"
    monkeypatch.setattr(catalogue, "_defined", dict(catalogue._defined))
    exec(source, notebook := {"__name__": "notebook"})
    model = notebook["Gauge"](smoothing=3).fit(ROWS)
    model.save(tmp_path / "model"), model.stream().save(tmp_path / "stream")
    del catalogue._defined["notebook.Gauge"]  # as in a new process
    for name in ("model", "stream"):
        with pytest.raises(ValueError, match="class 'notebook.Gauge'. Define or import"):
            tsadlib.load(tmp_path / name)
    exec(source, module := {"__name__": "moved"})
    assert type(tsadlib.load(tmp_path / "model")) is module["Gauge"]
    assert tsadlib.load(tmp_path / "stream").update(ROWS).tolist() == model.judge(ROWS)[0].tolist()


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-03-31", periods=300, freq="min", tz="Europe/Berlin"),
        pd.date_range("2024-03-31 00:00+09:00", periods=300, freq="7ns"),
        pd.date_range("2024", periods=300, freq="s", tz="UTC"),
        pd.date_range("2024", periods=300).date,
        pd.timedelta_range(0, periods=300, freq="1500us"),
        pd.period_range("2000", periods=300, freq="M"),
        pd.MultiIndex.from_product([["a", "b"], range(150)]),
        np.arange(300) / 7,
    ],
    ids=["zone", "offset", "UTC", "dates", "durations", "periods", "pairs", "numbers"],
)
def test_a_stream_keeps_any_kind_of_time(tmp_path, index):
    model, table = baselines.ZScore().fit(ROWS), pd.DataFrame(ROWS, index, copy=True)
    table.iloc[np.r_[10:15, 110:130], 0] += 50
    stream = model.stream()
    stream.update(table.iloc[:120])
    stream.save(tmp_path / "stream")
    resumed = tsadlib.load(tmp_path / "stream")
    resumed.update(table.iloc[120:])
    assert resumed.close() == model.detect(table)
    assert [str(event.start_time) for event in resumed.events] == [
        str(event.start_time) for event in model.detect(table)
    ]
    assert len(resumed.events) == 2


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match="no model file"):
        tsadlib.load(tmp_path)
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        baselines.ZScore().fit(ROWS).save(tmp_path / "nowhere" / "model")


class ZScore(baselines.ZScore):
    """A reader's class with the name of one of ours."""


def test_a_readers_class_and_ours_can_share_a_name(tmp_path):
    for kind in (ZScore, baselines.ZScore):
        kind().fit(ROWS).save(tmp_path / "model")
        assert type(tsadlib.load(tmp_path / "model")) is kind


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    content, binned = path.read_bytes(), pd.DataFrame(ROWS, columns=pd.interval_range(0, 2))
    for model, error, message in [
        (baselines.ZScore(), NotFittedError, "not fitted"),
        (baselines.ZScore().fit(binned), ValueError, "columns_, which holds the type Interval"),
        (
            Telemanom(**TINY).fit(ROWS).set_params(hidden=5),
            ValueError,
            "hidden changed from 4 to 5",
        ),
    ]:
        with pytest.raises(error, match=message):
            model.save(path)

    def disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        baselines.ZScore().fit(ROWS).save(path)
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]
