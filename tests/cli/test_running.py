"""Rows that keep arriving: detect --state, and watch."""

import io
import json
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Monitor
from tsadlib.cli import main, output

TIMES = pd.date_range("2025-05-13", periods=900, freq="min", name="time")
ROWS = pd.DataFrame(
    np.random.default_rng(0).normal(size=(900, 2)).round(3), TIMES, ["flow", "温度"]
)
ROWS["flow"] += np.arange(900) / 20  # it drifts, which a cold start would not know
TODAY = ROWS[500:].copy()
TODAY.iloc[100:110, 1] += 30
TODAY.iloc[380:, 0] = np.nan
LINES = TODAY.to_csv(lineterminator="\n").splitlines()
GO_ON = "detect new.csv --load a.tsad --state a.state"


class Trickle(io.BytesIO):
    def read1(self, _):
        return self.read(3001)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, rows=None, status=0):
        if isinstance(rows, list):
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Trickle("\n".join(rows).encode())))
        elif rows is not None:
            rows.to_csv("new.csv")
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert code == status, err
        lines = list(map(json.loads, out.splitlines())) if "watch" in line else None
        return SimpleNamespace(
            out=out, err=err, events=json.loads(out) if out[:1] == "[" else lines
        )

    command("fit new.csv --model zscore -o a.tsad", ROWS[:500])
    return command


def brief(events):
    return [(e["status"], e["start"], e["details"]["kind"] == "missing") for e in events]


def test_files_go_on_from_each_other(run):
    whole = run("detect new.csv --load a.tsad --format json", TODAY).events
    calls = [
        run(f"{GO_ON} --format json", TODAY[a:b])
        for a, b in [(0, 1), (0, 100), (100, 101), (95, 120), (120, 395), (395, 400)]
    ]
    fault, silent = ("open", 100, False), ("open", 380, True)
    expected = [[], [], [fault], [fault], [("closed", 100, False), silent], [silent]]
    assert [brief(call.events) for call in calls] == expected
    assert "Skipped 6 rows" in calls[3].err
    for event, same in zip(whole, [calls[4].events[0], calls[5].events[0]], strict=True):
        assert same == event | {
            "status": same["status"],
            "severity": pytest.approx(event["severity"]),
        }
    assert run(f"{GO_ON} --fail-on-events", status=3).out.splitlines()[2].startswith("open ")
    assert run(f"{GO_ON} --format csv", TODAY[:0]).out.splitlines()[1].endswith(",open")


def test_the_state_moves_on_only_when_its_events_are_out(run, monkeypatch):
    run(GO_ON, TODAY[:50])
    with monkeypatch.context() as broken:
        broken.setattr(output, "_as_json", lambda *_, **__: open("no/such/place"))  # noqa: SIM115
        run(f"{GO_ON} --format json", TODAY[50:300], status=1)
    assert brief(run(f"{GO_ON} --format json").events) == [("closed", 100, False)]


def test_a_state_in_use_or_of_another_model_is_refused(run):
    run(GO_ON, TODAY[:50])
    before = Path("a.state").read_bytes()
    with Monitor.resume(tsadlib.load("a.tsad"), "a.state"):
        assert "in use" in run(GO_ON, TODAY, 1).err
    assert "other settings" in run(f"{GO_ON} --sensitivity 2", status=1).err
    run("fit new.csv --model zscore -o a.tsad", ROWS[:499])
    assert "another model" in run(GO_ON, TODAY, 1).err
    assert Path("a.state").read_bytes() == before


STORY = [("open", 100, False), ("closed", 100, False), ("open", 380, True), ("closed", 380, True)]
AS_JSON = [
    json.dumps({"time": str(time)} | row.dropna().to_dict()) for time, row in TODAY.iterrows()
]


@pytest.mark.parametrize(
    "lines",
    [
        LINES,
        LINES[1:],
        AS_JSON,
        TODAY.to_csv(sep=";", decimal=",", lineterminator="\r\n").split("\n"),
    ],
    ids=["csv", "no header", "json", "semicolons"],
)
def test_watch_tells_when_an_event_opens_and_closes(run, lines):
    assert brief(run("watch --load a.tsad", lines).events) == STORY


def test_watch_reports_a_bad_line_and_goes_on(run):
    bad = ["restart", '"open,1,2', "2025-13-45 10:00:00,1,2", "2025-05-13 08:50:30,1..2,3", "{1"]
    result = run("watch --load a.tsad", [*LINES[:31], *bad, *LINES[31:]])
    assert brief(result.events) == STORY
    assert all(f"Skipped line {number}: " in result.err for number in range(32, 37))
    assert "needs '温度'" in run("watch --load a.tsad", ["time,flow,x", *LINES[1:]], 1).err


def test_watch_resumes_from_a_state(run):
    line = "watch --load a.tsad --state a.state"
    assert brief(run(line, LINES[:106]).events) == STORY[:1]
    assert brief(run(f"{line} --fail-on-events", LINES, 3).events) == STORY[1:3]


@pytest.mark.parametrize("first", ["Connected to the logger", LINES[1].rpartition(",")[0]])
def test_a_bad_first_line_is_not_taken_for_the_header(run, first):
    result = run("watch --load a.tsad", [first, *LINES[1:]])
    assert brief(result.events) == STORY
    assert "Skipped line 1: " in result.err


def test_a_file_of_names_alone_is_refused_in_words(run):
    assert "new.csv: It has no rows" in run("detect new.csv --load a.tsad", TODAY[:0], 1).err
