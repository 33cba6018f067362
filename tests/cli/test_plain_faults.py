"""Small files with a fault that anyone would see, and what the command says that it decided."""

import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib.cli import main

TAIL = 50  # rows for which an event may outlast its fault


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, table=None):
        if table is not None:
            table.round(3).to_csv("data.csv", index=table.index.name is not None)
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert code == 0, err
        return SimpleNamespace(out=out, err=err, events=json.loads(out) if "json" in line else None)

    return command


def plant(seed=0):
    """Return 1,600 normal rows, one every 15 minutes."""
    rng, rows = np.random.default_rng(seed), np.arange(1600)
    day, noise = np.sin(2 * np.pi * rows / 96), rng.normal(size=(5, len(rows)))
    columns = {
        "temp": 20 + 3 * day + 0.2 * noise[0],
        "flow": 5 + day + 0.1 * noise[1],
        "pressure": 3 + 0.1 * noise[2],
        "energy_kwh": 1000 + np.cumsum(1 + 0.3 * day + 0.1 * noise[3]),
        "requests_total": 5000 + rng.poisson(1.5 + 1.4 * day).cumsum(),
        "disk_gb": 100 + 0.05 * rows + day + 0.3 * noise[4],
    }
    return pd.DataFrame(
        columns, pd.date_range("2025-03-03", periods=1600, freq="15min", name="time")
    )


def raised(table, column, start, stop, by):
    return table.assign(
        **{column: table[column] + by * np.isin(range(len(table)), range(start, stop))}
    )


def cases(seed):
    """Return each kind of file: its table, its training rows, and its fault's rows and column."""
    rng, normal = np.random.default_rng(seed), plant(seed)
    three, hot = normal[["temp", "flow", "pressure"]], (1300, 1340, "temp")
    control, stuck = raised(three, "temp", 1300, 1340, 6), three.copy()
    stuck.iloc[1200:1500, 2] = stuck.iloc[1200, 2]
    idle = raised(normal[["temp", "requests_total"]], "temp", 1400, 1421, 6)
    meter = normal[["temp", "energy_kwh"]] + np.outer((np.arange(1600) - 1299).clip(0, 40), [0, 4])
    resets = meter.assign(energy_kwh=meter["energy_kwh"] % 330)

    hours = pd.date_range("2025-01-06", periods=2688, freq="h", name="time")
    working = (hours.day_of_week < 5) & (hours.normalize() != "2025-04-09")
    cars = 30 + np.where(working, 400, 160) * np.sin(np.pi * hours.hour / 24) ** 4
    weekly = pd.DataFrame({"cars": rng.poisson(cars)}, hours)
    months = pd.date_range("2006-01-01", periods=168, freq="MS", name="month")
    sales = 100 + 20 * np.sin(2 * np.pi * np.arange(168) / 12) + 2 * rng.normal(size=168)
    monthly = raised(pd.DataFrame({"sales": sales}, months), "sales", 150, 151, 40)
    return {
        "control": (control, 1000, hot),
        "late glitch": (raised(control, "temp", 900, 901, 65), 1000, hot),
        "early sentinel": (raised(control, "temp", 300, 301, -10_000), 1000, hot),
        "fault in training": (raised(control, "temp", 880, 900, 6), 1000, hot),
        "stuck": (stuck, 1000, (1200, 1500, "pressure")),
        "idle counter": (idle, 1000, (1400, 1421, "temp")),
        "meter": (meter, 1000, (1300, 1340, "energy_kwh")),
        "meter that resets": (resets, 1000, (1300, 1340, "energy_kwh")),
        "trend": (
            raised(normal[["disk_gb"]], "disk_gb", 1400, 1411, -15),
            1000,
            (1400, 1411, "disk_gb"),
        ),
        "weekly": (weekly, 1680, (2232, 2256, "cars")),
        "monthly": (monthly, 120, (150, 151, "sales")),
    }


CASES = cases(0)


def assert_one_event(run, name, table, n_rows, fault, options=""):
    (event,) = run(f"detect data.csv --train-rows {n_rows} --format json {options}", table).events
    start, stop, cause = fault
    assert start <= event["start"] < min(stop, start + 15)
    assert (event["stop"] <= stop + TAIL, event["causes"][0]) == (True, cause)
    assert (event["details"]["kind"] == "frozen") == (name == "stuck")


@pytest.mark.parametrize("name", CASES)
def test_the_default_model_gives_one_event(run, name):
    assert_one_event(run, name, *CASES[name])


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_so_does_a_baseline_on_other_readings_in_other_units(run, name, timed):
    table, n_rows, fault = cases(1)[name]
    table = 1000 * (table if timed else table.reset_index(drop=True)) + 273
    assert_one_event(run, name, table, n_rows, fault, "--model mahalanobis")


def exports():
    """Return files whose faults no model can see in them as they are, and the one right event."""
    table, hot = CASES["control"][0], ("shift", "2025-03-16 13:00", ["temp"])
    normal, rng = plant()[table.columns], np.random.default_rng(0)
    dead = normal.assign(flow=normal["flow"].mask(np.isin(range(1600), range(1200, 1500))))
    long = table.melt(ignore_index=False, var_name="_field", value_name="_value")
    early = pd.to_timedelta(rng.integers(0, 800, len(long)), "s")
    home = long.set_axis(["entity_id", "state"], axis=1).set_axis(long.index - early)
    sizes = [f"{x:.0f} MiB" if x < 1024 else f"{x / 1024:.2f} GiB" for x in table["temp"] * 42]
    return {
        "dead": (dead, ("missing", "2025-03-15 12:00", ["flow"])),
        "outage": (normal.drop(normal.index[1248:1440]), ("no_data", "2025-03-15 23:45", [])),
        "long": (long, hot),
        "own clocks": (home[:-15].rename_axis("last_changed"), hot),
        "units": (table.assign(temp=sizes), hot),
    }


@pytest.mark.parametrize("name", exports())
def test_an_export_gives_its_one_event_in_every_format(run, name):
    table, (kind, start, causes) = exports()[name]
    (event,) = run(f"detect {QUICK} --format json", table).events
    assert (event["details"]["kind"], event["start_time"][:16]) == (kind, start)
    assert (event["causes"][:1], event["start"] == event["stop"]) == (causes, name == "outage")
    for form in ("table", "csv"):
        assert event["details"]["summary"] in run(f"detect {QUICK} --format {form}").out


def test_the_demos_four_faults_are_four_events(run):
    lines = [line.split() for line in run("demo").out.splitlines()]
    assert lines[10][:4] == ["MAFLSTM", "found", "4", "events"]
    assert ["Labelled", "events", "found", "4"] in lines
    assert ["False", "alarms", "(events)", "0"] in lines


QUICK = "data.csv --train-rows 1000 --model zscore"


@pytest.mark.parametrize(("column", "by"), [("pressure", 2), ("energy_kwh", 5), ("disk_gb", -9)])
def test_the_first_row_after_training_is_judged(run, column, by):
    table = raised(plant(), column, 1000, 1010, by)
    (event,) = run(f"detect {QUICK} --format json", table).events
    assert (event["start"], event["causes"][0]) == (1000, column)
    assert event["stop"] <= 1010 + TAIL


@pytest.mark.parametrize(
    ("column", "start", "stop", "by"),
    [("pressure", 997, 998, 80), ("pressure", 970, 998, 2), ("disk_gb", 0, 1, -9999)],
)
@pytest.mark.parametrize("model", ["zscore", "maflstm --set epochs=1"])
def test_a_fault_in_training_has_no_event_and_no_echo(run, model, column, start, stop, by):
    table = raised(plant(), column, start, stop, by)
    result = run(f"detect data.csv --train-rows 1000 --model {model} --format json", table)
    assert (result.events, f"of {column!r}" in result.err) == ([], True)


@pytest.mark.parametrize("source", ["--train-rows 1000", "--train normal.csv", "--load a.tsad"])
def test_the_notes_and_the_report_say_what_was_decided(run, source):
    table = raised(plant(), "temp", 900, 901, 65)
    # A row that is sent twice is skipped, so the model's row 900 is the file's 901.
    table = table.iloc[np.r_[:6, 5:1600]]
    table[:1001].to_csv("normal.csv")
    run(f"fit {QUICK} --output a.tsad", table)
    notes = run(f"detect data.csv {source} --model zscore --report r.html").err
    page = Path("r.html").read_text(encoding="utf-8").replace("&#39;", "'")
    for note in [
        "Set aside as a fault: training row 901 (2025-03-12 09:00:00) of 'temp'.",
        "Judged as a counter, by the rate: 'energy_kwh', 'requests_total'.",
        "Judged by the departures from a trend: 'disk_gb'.",
        "Judged against a daily season: 'temp', 'flow', ",
    ]:
        assert (notes.count(note), page.count(note)) == (1, 1), note


def test_a_treatment_can_be_overruled(run):
    table = raised(plant()[["temp", "energy_kwh", "disk_gb"]], "temp", 900, 901, 65)
    wishes = "--treat Temp=plain --treat energy_kwh=season+trend"
    assert "Set aside" not in run(f"fit {QUICK} {wishes} -o a.tsad", table).err
    assert list(tsadlib.load("a.tsad").treatments_.values())[:2] == [
        "plain",
        "daily season + trend",
    ]
    run(f"fit {QUICK} --set preparation=False --treat energy_kwh=counter -o a.tsad")
    assert list(tsadlib.load("a.tsad").treatments_.values()) == ["plain", "counter", "plain"]


def test_a_numbered_column_keeps_its_number_in_the_file(run):
    raised(plant()[["pressure", "energy_kwh"]], "pressure", 900, 901, 65).to_csv(
        "data.csv", header=False
    )
    notes = run(f"detect {QUICK} --treat 2=trend").err
    assert "trend: 'column 2'" in notes
    assert "09:00:00) of 'column 1'" in notes


def test_the_preparation_and_the_checks_can_be_turned_off(run):
    line = f"detect {QUICK} --format json"
    assert run(f"{line} --set checks=False", CASES["stuck"][0]).events == []
    result = run(f"{line} --set preparation=false", CASES["stuck"][0])
    assert ("Judged" in result.err, len(result.events)) == (False, 1)
