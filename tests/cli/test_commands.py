"""The command line, run in this process, and with a baseline wherever the model does not matter."""

import csv
import errno
import io
import json
import os
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer

import tsadlib
from tsadlib import Event, baselines, catalogue
from tsadlib.cli import app, main, models, options

ROOT = Path(__file__).parents[2]
TIMES = pd.date_range("2027-03-14", periods=900, freq="min", name="time")
ROWS = pd.DataFrame(
    np.random.default_rng(0).normal(size=(900, 3)), TIMES, ["flow", "温度", "level"]
)
ROWS.iloc[700:705, 1] += 30
NORMAL, TODAY = ROWS[:600], ROWS[600:].assign(truth=(ROWS["温度"][600:] > 15).astype(int))
FILES = "detect today.csv --train normal.csv"
DETECT = f"{FILES} --model zscore"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NORMAL.to_csv("normal.csv")
    TODAY.to_csv("today.csv")

    def command(line, status=0):
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err, events=json.loads(out) if "json" in line else None)

    return command


def test_the_table_has_the_files_times_and_names(run):
    lines = run(f"{DETECT} --labels truth --set checks=False").out.splitlines()
    assert lines[2].split()[:5] == ["2027-03-14", "11:40:00", "2027-03-14", "11:44:00", "100-104"]
    assert lines[2].split()[6:8] == ["score", "温度"]
    assert "," not in lines[2], "no innocent channel is listed"
    assert lines[3].startswith("    温度 raised the score most for 5 minutes (5 rows)")
    assert "1 event in 300 rows of today.csv" in lines[4]
    assert ["F1", "(rows)", "1.000"] in [line.split() for line in lines]


def test_programs_get_the_librarys_events_and_nothing_else(run):
    (expected,) = baselines.ZScore().fit(NORMAL).detect(ROWS[600:])
    result = run(f"{DETECT} --labels truth --format json")
    assert result.events == [
        vars(expected)
        | {"start_time": "2027-03-14 11:40:00", "end_time": str(expected.end_time)}
        | {"severity": pytest.approx(expected.severity)}
    ]
    assert "VUS-PR" in result.err
    (row,) = csv.DictReader(io.StringIO(run(f"{DETECT} --labels truth --format csv").out))
    assert list(row) == [field.name for field in fields(Event)] + ["kind", "summary"]
    assert row["summary"] == expected.details["summary"]
    assert row["kind"] == expected.details["kind"] != "score"
    assert (row["start"], row["stop"], row["causes"].split(" | ")) == (
        "100",
        str(expected.stop),
        expected.causes,
    )


def test_no_events_is_still_valid_output(run):
    quiet = f"{DETECT} --sensitivity 0.01"
    assert run(f"{quiet} --format json").events == []
    assert len(run(f"{quiet} --format csv").out.splitlines()) == 1
    assert run(quiet).out.startswith("ZScore found no events")


def test_names_stay_text(run):
    names = ["a", "=1+2 [bold]:smile:", "b;@c"]
    ROWS.set_axis(names, axis=1).to_csv("odd.csv")
    line = "detect odd.csv --train-rows 600 --model zscore"
    assert f"{names[1]} 100%" in run(line).out
    (row,) = csv.DictReader(io.StringIO(run(f"{line} --format csv").out))
    assert sorted(row["causes"].split(" | ")) == [f"'{names[1]}", "a", "b;'@c"]
    assert row["summary"].startswith("'=1+2 ")
    assert run(f"{line} --format json").events[0]["causes"][0] == names[1]


@pytest.mark.parametrize(("step", "rows"), [(1, (700, 705)), (-1, (195, 200))])
def test_train_rows_keeps_the_files_row_numbers(run, step, rows):
    ROWS[::step].to_csv("all.csv")
    result = run("detect all.csv --train-rows 600 --model zscore --set checks=False --format json")
    (event,) = result.events
    assert (event["start"], event["stop"], event["start_time"]) == (*rows, "2027-03-14 11:40:00")
    assert "first 600 rows were for training" in result.err


def test_files_without_names_or_times(run):
    np.save("normal.npy", NORMAL)
    np.savetxt("today.txt", ROWS[600:])
    line = "--train normal.npy --model zscore --format json"
    (event,) = run(f"detect today.txt {line}").events
    assert (event["start"], event["causes"][0], event["start_time"]) == (100, 1, None)
    assert run(f"detect today.csv {line} --ignore truth").events[0]["causes"][0] == "温度"


def test_ignored_columns_and_labels_never_reach_the_model(run):
    run("fit today.csv --model zscore --output a.tsad --ignore flow --labels truth")
    assert tsadlib.load("a.tsad").columns_ == ["温度", "level"]


def test_every_training_file_is_used_and_a_short_one_is_named(run):
    (NORMAL[:300] + [50, 0, 0]).to_csv("high.csv")
    NORMAL[:20].to_csv("short.csv")
    (ROWS[300:600] + [50, 0, 0]).to_csv("high too.csv")
    more = "--train short.csv --train high.csv --model nearest --set checks=False --format json"
    for file, n_events in [("today.csv", 1), ("'high too.csv'", 0)]:
        result = run(f"detect {file} --train normal.csv {more} --sensitivity 0.3")
        assert len(result.events) == n_events
    assert "Skipped short.csv: it has 20 rows" in result.err
    assert "on 900 rows" in run("fit normal.csv high.csv --model zscore -o a.tsad").err


def test_a_file_by_itself_is_a_history_and_events_can_fail_a_job(run):
    ROWS.to_csv("all.csv")
    result = run("detect all.csv --model zscore --format json --fail-on-events --report r.html", 3)
    assert [(event["start"], event["causes"][0]) for event in result.events] == [(700, "温度")]
    run(f"{DETECT} --sensitivity 0.01 --fail-on-events", 0)


def test_compare_prints_a_command_that_works(run):
    out = run("compare today.csv --train normal.csv --labels truth --model pca --model zscore").out
    command = out.splitlines()[-1].removeprefix("  tsadlib ")
    assert "too few" in out
    assert command.endswith("--labels truth --model zscore")
    assert "Labelled events found   1" in run(command).out


def test_a_saved_model_gives_the_same_events_and_brings_its_baseline(run):
    run("fit normal.csv --model zscore --output pump.tsad")
    loaded = "detect today.csv --load pump.tsad --format json"
    assert run(f"{loaded} --report r.html").events == run(f"{DETECT} --format json").events
    assert "The baseline alarms too" in Path("r.html").read_text(encoding="utf-8")
    assert run(f"{loaded} --sensitivity 0.01 --model ZScore").events == []


def test_a_model_saved_from_python_brings_its_interval_and_its_baseline(run):
    baselines.ZScore().fit(NORMAL).save("pump.tsad")
    TODAY[::5].to_csv("slow.csv")
    assert "in training was 60 s" in run("detect slow.csv --load pump.tsad", 1).err
    run("detect today.csv --load pump.tsad --report r.html")
    assert "The baseline alarms too" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("source", ["--train normal.csv --model zscore", "--load pump.tsad"])
def test_another_sampling_interval_is_refused(run, source):
    run("fit normal.csv --model zscore --output pump.tsad")
    TODAY[::5].to_csv("slow.csv")
    assert "every 300 s" in run(f"detect slow.csv {source}", 1).err
    assert "1 event" in run(f"detect slow.csv {source} --any-interval").out


def test_telemanom_takes_commands_and_remembers_them(run):
    ROWS[["温度"]].assign(heater=np.arange(900) // 50 % 2).to_csv("all.csv")
    small = "--model telemanom --set epochs=1 --set steps=5 --window 30"
    run(f"fit all.csv --train-rows 600 --commands heater {small} -o a.tsad")
    assert tsadlib.load("a.tsad").command_names_ == ["heater"]
    result = run("detect all.csv --load a.tsad --set p=0.1 --format json")
    assert [event["causes"] for event in result.events] == [["温度"]]
    assert "first 10 rows could not be judged" in result.err


def test_the_default_model_works_on_one_column_and_warms_up_on_training_rows(run):
    ROWS[["温度"]].to_csv("one.csv", index=False)
    result = run("detect one.csv --train-rows 690 --set epochs=1 --format json")
    assert max(result.events, key=lambda event: event["severity"])["start"] == 700
    assert "in 210 rows" in result.err


def test_the_default_model_measures_best():
    results = pd.concat(map(pd.read_csv, (ROOT / "tsadlib/results").glob("smd_*.csv")))
    offered = {name: kind for kind, name in options.NAMES.items()}
    names = [
        name
        for name in results["detector"].unique()
        if name.removesuffix(", smoothed") in offered.values()
    ]
    best = (
        results.groupby("detector")["vus_pr"]
        .mean()[names]
        .drop(["MSCRED", "OracleAD"], errors="ignore")
    )
    assert best.idxmax() == offered[options.DEFAULT_MODEL]


@pytest.mark.parametrize("kind", catalogue.DETECTORS)
def test_every_model_can_be_named_and_given_a_window(kind):
    for window in (2, 24, 500) if kind in catalogue.METHODS else [None]:
        model = models.make(options.NAMES[kind].upper(), window, seed=3, device="cpu")
        model.check_settings(3)
        settings = model.get_params()
        assert max(settings.get("windows", [settings.get("window")])) == window
        assert settings.get("random_state", 3) == 3


def test_the_demo_ends_with_a_report_and_spares_other_files(run):
    result = run("demo --model zscore")
    assert "Labelled events found" in result.out
    assert result.err.splitlines()[-1] == f"Wrote the report to {Path('tsadlib-demo/report.html')}"
    assert "not the demo's" in run("demo --folder .", 1).err
    assert len(pd.read_csv("normal.csv")) == 600


def run_apart(line, **streams):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tsadlib", *shlex.split(line)]
    return subprocess.run(command, env=environment, **streams)


def test_a_reader_that_leaves_early_does_not_leave_a_stale_report(run):
    run(f"{FILES} --model limits --report r.html")
    reader, pipe = os.pipe()
    os.close(reader)
    done = run_apart(f"{DETECT} --report r.html", stdout=pipe, stderr=pipe)
    os.close(pipe)
    assert done.returncode == 0
    assert "ZScore found 1 event" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_events_that_cannot_be_written_are_an_error(run):
    with open("/dev/full", "wb") as full:
        done = run_apart(f"{DETECT} --format csv", stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == b"error: standard output: No space left on device."


def test_a_failed_write_names_its_file_and_the_events_are_still_printed(run, monkeypatch):
    def disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    result = run(f"{DETECT} --report r.html", 1)
    assert "1 event" in result.out
    assert result.err.splitlines()[-1] == "error: r.html: No space left on device."


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect today.csv --model telemanom --window 250", "to judge each part by the others"),
        ("detect today.csv --train ./today.csv", "Leave out --train"),
        (f"{DETECT} --state s", "--state needs --load"),
        ("detect today.csv --load a.tsad --state s --report r.html", "cannot go with --state"),
        ("detect today.csv --load a.tsad --state normal.csv", "not a tsadlib stream"),
        ("detect today.csv --load a.tsad --state a.tsad", "is a tsadlib model"),
        ("compare today.csv", "needs --labels"),
        (f"{DETECT} --train-rows 300", "at most one of --train"),
        ("detect nothing.csv --train normal.csv --model pca", "no file at nothing.csv"),
        ("detect . --train normal.csv --model pca", "folder"),
        ("detect today.csv --train-rows 300 --model pca", "has 300 rows, and some must be left"),
        ("detect today.csv --train-rows 50 --model pca", "from today.csv has 50 rows"),
        (f"{FILES} --model lstm", "Choose from maflstm"),
        (f"{DETECT} --labels tuth", "no column 'tuth' for --labels"),
        (f"{DETECT} --ignore flo", "Neither normal.csv nor today.csv has a column 'flo'"),
        (f"{DETECT} --commands flow", "--model telemanom"),
        (f"{DETECT} --treat flow", "COLUMN=HOW"),
        (f"{DETECT} --treat flow=meter", "counter, season, trend"),
        (f"{DETECT} --treat flo=plain", "the sensors are 'flow'"),
        (f"{DETECT} --set preparation=no", "preparation must be"),
        ("detect today.csv --load a.tsad --treat flow=plain", "preparation cannot change"),
        (f"{DETECT} --window 10", "no --window"),
        (f"{DETECT} --sensitivity 0", "sensitivity must be"),
        (f"{DETECT} --set smoothing", "NAME=VALUE"),
        (f"{DETECT} --set smoothing=much", "smoothing must be"),
        (f"{FILES} --model maflstm --set steps=200", "batches_per_epoch for the length"),
        (f"{DETECT} --sensitivity -1", "sensitivity must be"),
        (f"{DETECT} --set epochs=1", "no setting 'epochs'"),
        (f"{FILES} --model telemanom --sensitivity 2", "--set p=0.1"),
        (f"{DETECT} --report ./today.csv", "today.csv: it exists and is not a tsadlib report"),
        (f"{DETECT} --report no/r.html", "folder does not exist"),
        (f"{DETECT} --report .", "not an ordinary file"),
        ("fit normal.csv --output link.tsad", "link.tsad: it exists and is not a tsadlib model"),
        ("fit normal.csv --output today.csv", "not a tsadlib model"),
        ("detect today.csv --load normal.csv", "not a tsadlib model"),
        ("detect today.csv --load a.tsad --report a.tsad", "is a tsadlib model"),
        (f"{DETECT} --report a.tsad", "is a tsadlib model"),
        (f"{DETECT} --report link.tsad", "not a tsadlib report"),
        ("detect today.csv --load a.tsad --model pca", "holds a ZScore"),
        ("detect today.csv --load a.tsad --seed 1", "seed cannot change"),
        ("detect today.csv --load a.tsad --set smoothing=9", "smoothing cannot change"),
        ("detect today.csv --load a.tsad --sensitivity 0", "sensitivity must be"),
        ("detect today.csv --load a.tsad --sensitivity -1", "sensitivity must be"),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    baselines.ZScore().fit(NORMAL).save("a.tsad")
    os.link("normal.csv", "link.tsad")
    result = run(line, 1)
    *progress, last = result.err.splitlines()
    assert (result.out, last[:7], message in last) == ("", "error: ", True), last
    assert progress == []


@pytest.mark.parametrize(
    "line",
    [
        "detect",
        "fit normal.csv",
        "detcet",
        f"{DETECT} --format xml",
        f"{DETECT} --model pca",
        "fit normal.csv -o a --output b",
    ],
)
def test_wrong_usage_gets_one_line(run, line):
    assert len(run(line, 2).err.splitlines()) == 1


def test_help_and_version_load_nothing_heavy():
    script = (
        "import sys; from tsadlib.cli import main\n"
        "for line in ([], ['--help'], ['detect', '-h'], ['--version']): assert main(line) == 0\n"
        "assert not {'torch', 'pandas', 'numpy'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.decode().endswith(f"tsadlib {tsadlib.__version__}{os.linesep}")


def test_a_baseline_loads_no_torch(run):
    lines = [
        "fit normal.csv --model pca -o a",
        "detect today.csv --load a --state s",
        FILES + " --model pca",
    ]
    script = (
        "import sys; from tsadlib.cli import main\n"
        f"for line in {lines}: assert main(line.split()) == 0\n"
        "assert not {'torch', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True
    )


def test_the_reference_names_every_option():
    page = (ROOT / "book/command_line.md").read_text(encoding="utf-8")
    for name, command in typer.main.get_command(app).commands.items():
        assert f"tsadlib {name}" in page
        assert all(f"`{p.opts[0]}" in page for p in command.params if p.opts[0].startswith("--"))
