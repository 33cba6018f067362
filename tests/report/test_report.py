"""What the report says, the numbers in its page, and its still figures."""

import json
import re
import zlib
from base64 import b64decode
from dataclasses import dataclass, field, replace
from html import unescape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Report, baselines
from tsadlib.report import packing
from tsadlib.saving.atomic import kind_of
from tsadlib.steps import Evidence, Matrix, per_channel

NAMES = ["</script><script>alert(1)</script>", r"$\frac$ 温度", "_level"]
TIMES = pd.date_range("2027-03-14", periods=1000, freq="min")
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), TIMES, NAMES)
ROWS.iloc[850:870, 1] += 30
NORMAL, TODAY = ROWS[:600], ROWS[600:]
SHUFFLED = TODAY[[NAMES[2], NAMES[0], NAMES[1]]]


def worst(report):
    return max(range(len(report.events)), key=lambda number: report.events[number].severity)


def line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_data()


def title(ax):
    return ax.get_title("left")


def words(report):
    """The page's text, without its scripts and tags."""
    body = report.html().split("<body>")[1].split("</footer>")[0]
    return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())


def numbers(page):
    return json.loads(re.search('id="numbers">(.*?)</script>', page)[1])


def unpack(packed):
    planes = np.frombuffer(zlib.decompress(b64decode(packed[1])), np.uint8).reshape(8, -1)
    return planes.T.copy().view("<f8").ravel() / 10.0 ** packed[0]


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_a_report_replaces_a_report(tmp_path):
    model, settings = baselines.ZScore().fit(NORMAL), dict(plt.rcParams)
    report, path = (
        Report(model, TODAY, baseline=baselines.OutOfLimits().fit(NORMAL)),
        tmp_path / "r",
    )
    report.save(path)
    report.save(path)
    page = path.read_text(encoding="utf-8")
    assert (kind_of(path), "<script>alert" in page) == ("report", False)
    assert [trace["title"] for trace in numbers(page)["traces"]] == [*NAMES, "Score"]
    assert all(text in words(report) for text in [*NAMES, "The baseline alarms too"])
    assert (plt.get_fignums(), dict(plt.rcParams)) == ([], settings)


def test_a_quiet_baseline_and_a_quiet_model():
    model, deaf = baselines.ZScore().fit(NORMAL), baselines.ZScore(sensitivity=0.01).fit(NORMAL)
    assert "The baseline stays quiet" in words(Report(model, TODAY, baseline=deaf))
    quiet = Report(deaf, TODAY.to_numpy(), baseline=model)
    assert "1 place where ZScore does not" in words(quiet)
    assert re.search(r"rows 250-2\d\d Only the baseline alarms.*\$ 温度", words(quiet))
    assert "blamed" not in words(quiet)
    with pytest.raises(ValueError, match="no event"):
        quiet.plot_event(0)


def test_a_model_from_a_file_is_set_beside_its_own_baseline(tmp_path):
    baselines.ZScore().fit(NORMAL).save(tmp_path / "model")
    report = Report(tsadlib.load(tmp_path / "model"), TODAY)
    (event,) = report.baseline_findings.spans
    assert (event.start, event.details["raised_by"]) == (250, ["score"])
    scores = baselines.Mahalanobis().fit(NORMAL).decision_function(TODAY)
    np.testing.assert_allclose(report.baseline_findings.scores, scores)
    assert "The baseline alarms too" in report.html()


def test_rows_above_the_level_and_in_no_event_are_owned_up_to():
    report = Report(baselines.ZScore(checks=False).fit(NORMAL), TODAY)
    assert "outside any event" not in words(report)
    report = Report(report.model, TODAY)
    report.spans = [replace(span, stop=span.stop - 7) for span in report.spans]
    assert "on 7 rows outside any event" in words(report)


@pytest.mark.parametrize(
    "values",
    [
        [0.383011, 0.25, 0.0, 1.0],
        [1e12 + 1, 1e12 + 3, 2e12 + 7, 3e12],
        [101325.001, 101325.002, 101325.004],
        [1.5e-9, 2.25e-9, -3e-9],
        [20.5, 20.75, 20.25, 20.5, 3.4e38, 21.0, 21.25, 21.0],
        [0.123456] * 3,
    ],
)
def test_the_page_holds_the_files_own_readings(values):
    page = Report(baselines.ZScore(preparation=False).fit(NORMAL.iloc[:, 0]), values).html()
    readings = unpack(numbers(page)["traces"][0]["columns"]["reading"])
    np.testing.assert_allclose(readings, values, rtol=3e-16)


def test_a_file_with_its_columns_in_another_order_keeps_each_sensors_range(tmp_path):
    table = ROWS * [1, 100, 1]
    table["_level"] = (10 + table["_level"]).cumsum()
    model = baselines.ZScore().fit(table[:600])
    table[600:][SHUFFLED.columns].to_csv(tmp_path / "today.csv")
    traces = numbers(Report(model, tsadlib.read(tmp_path / "today.csv")).html())["traces"]
    reach = {trace["title"]: unpack(trace["columns"]["reach"])[0] for trace in traces[:-1]}
    expected = {NAMES[0]: 3.5, NAMES[1]: 350, "_level (rise since the row before)": 3.5}
    assert reach == pytest.approx(expected, rel=0.2)


def test_a_counters_rise_over_a_silence_is_no_spike_and_silences_crowd_out_no_fault():
    table = ROWS.assign(_level=(10 + ROWS["_level"]).cumsum())
    today = table[600:].drop([*TIMES[620:660], *TIMES[680:720], *TIMES[740:780]])
    today.loc[TIMES[900:950], "_level"] = np.nan
    report = Report(baselines.ZScore(sensitivity=0.3).fit(table[:600]), today)
    page = report.html()
    assert np.nanmax(unpack(numbers(page)["traces"][2]["columns"]["reading"])) < 15
    cards = [report.events[int(n)] for n in re.findall(r'data-event="(\d+)"', page)]
    assert [event.details["kind"] for event in cards] == ["shift", "missing"]
    assert f"rows run from {TIMES[600]} to {TIMES[-1]}." in words(report)
    assert "on 1 row outside any event" in words(report)  # where the counter catches up
    assert "that a silent sensor causes" in words(report)


def test_a_history_has_each_parts_forecast_and_tells_of_silences():
    table = ROWS.drop(TIMES[300:340])
    table.iloc[500:560, 2] = np.nan
    model = tsadlib.MAFLSTM(epochs=1, batches_per_epoch=2)
    report = Report(model, table, cross_fit=True)
    text, columns = words(report), numbers(report.html())["traces"][2]["columns"]
    assert all(event.details["summary"] in text for event in report.events)
    assert {"missing", "no_data"} < {event.details["kind"] for event in report.events}
    assert "before row 300" in text
    assert (report.trained_on in text, text.count(" 0%")) == (True, 0)
    assert np.flatnonzero(np.isnan(unpack(columns["reading"]))).tolist() == list(range(500, 560))
    for rows, own in report.parts:
        row = rows.stop - 1
        forecast = own.explain(report.data.sensors, row).forecast[2]
        assert unpack(columns["forecast"])[row] == pytest.approx(forecast, abs=0.01)
        assert unpack(columns["reach"])[row] == pytest.approx(own.expected_band_[2], abs=0.01)
    assert all(report.plot_event(number).axes for number in range(len(report.events)))


def test_a_thinned_series_keeps_every_spike_and_all_rows_around_its_events(monkeypatch):
    monkeypatch.setattr(packing, "MOST_POINTS", 21 * 6000)
    rows = np.random.default_rng(0).normal(size=(60_000, 20))
    spikes = np.arange(5000, 60_000, 600)
    rows[spikes, 17] += 200
    rows[40_100:40_120, 18] += 1000
    report = Report(baselines.ZScore().fit(rows[:4000]), rows)
    page = report.html()
    kept = [set(unpack(trace["columns"]["row"])) for trace in numbers(page)["traces"]]
    assert max(map(len, kept)) < 6010
    assert len(page) < 1_600_000 + 11 * packing.MOST_POINTS
    assert kept[17] >= set(spikes)
    assert all(each >= set(range(40_070, 40_150)) for each in kept)
    (blamed,) = (ax for ax in report.plot().axes if title(ax) == "column 17")
    assert np.sum(line(blamed, "reading")[1] > 100) == len(spikes)


def test_the_overview_has_the_worst_event_under_its_whole_name_and_a_plain_axis():
    names = [f"Plant.North.Line_2.Pump_{letter}.Bearing.Temperature_degC" for letter in "ABCDEFGHI"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 9)), columns=names)
    for number, row in enumerate(range(1100, 3500, 100)):
        table.iloc[row, number % 8] += 20
    table.iloc[3800, 8] += 2000
    report = Report(baselines.ZScore().fit(table[:1000]), table[1000:])
    *_, last, score, _ = report.plot().axes
    assert (title(last).replace("\n", ""), numbers(report.html())["overview"][-1]) == (names[8], 8)
    assert (score.get_yscale(), line(score, "score")[1].max()) == ("linear", report.scores.max())


def test_overlapping_events_of_sensor_checks_are_told_apart():
    today = NORMAL[:400].copy()
    today.iloc[100:300, 0], today.iloc[200:300, 2] = 0.1, -0.1
    today.iloc[200, 2] = 30
    report = Report(baselines.ZScore().fit(NORMAL), today)
    first, second = report.events
    assert (first.causes, first.stop > second.start) == ([NAMES[0]], True)
    axes = report.plot().axes
    for ax, event in [(axes[0], first), (axes[2], second)]:
        assert [patch.get_x() for patch in ax.patches] == [event.start - 0.5]
    top, score, _, bars = report.plot_event(0).axes
    assert (title(top), title(score), len(bars.patches)) == (NAMES[0], "score", 3)
    assert re.search("Kind: frozen[.].*Raised by a sensor check alone", words(report))
    assert "sensor check," not in words(Report(baselines.ZScore(checks=False).fit(NORMAL), today))


def test_forecasts_have_their_season_and_trend_and_a_counter_shows_its_rise():
    rng, rows = np.random.default_rng(0), np.arange(1000)
    day, noise = np.sin(2 * np.pi * rows / 96), rng.normal(0, 0.1, (2, 1000))
    disk, rate = 100 + 0.05 * rows + 2 * day, 2 + day
    fault = 5 * ((rows >= 850) & (rows < 860))
    table = pd.DataFrame(
        {"disk": disk + noise[0] - fault, "meter": np.cumsum(rate + noise[1] + fault)},
        pd.date_range("2027-03-14", periods=1000, freq="15min"),
    )
    report = Report(tsadlib.MAFLSTM(epochs=1).fit(table[:700]), table, trained_rows=700)
    axes = {title(ax): ax for ax in report.plot_event(0).axes}
    for name, expected in [("disk", disk), ("meter (rise since the row before)", rate)]:
        drawn, forecast = line(axes[name], "forecast")
        assert np.nanmedian(np.abs(forecast - expected[report.data.rows[drawn]])) < 0.1


@dataclass(frozen=True)
class Rows(Evidence):
    rows: np.ndarray = field(metadata=per_channel(-1))


@dataclass(frozen=True)
class Products(Rows):
    how_to_read = "A bright cell is a large product."

    def matrix(self):
        return Matrix(np.abs(self.rows.T @ self.rows), "Products", "size")


@dataclass(frozen=True)
class Forecast(Evidence):
    how_to_read = "The dashed line repeats the readings."
    forecast: np.ndarray = field(metadata=per_channel(-1, units=True))


@pytest.mark.parametrize("kind", [None, Rows, Products, Forecast])
def test_a_readers_method_gets_the_figure_that_its_evidence_allows(kind):
    class Mine(tsadlib.Detector):
        evidence, takes_commands = kind, True

        def learn(self, data):
            pass

        def score_rows(self, rows, memory):
            return tsadlib.Scored(np.abs(rows[:, :3]).max(axis=1), np.abs(rows[:, :3]))

        def explain_rows(self, rows, start):
            return kind(rows[start:, :3])

    model = Mine().fit(NORMAL, commands=np.arange(600) % 2)
    # The last row is the peak, so there is no row after it to explain.
    report = Report(model, SHUFFLED[:251], commands=np.arange(251) % 2)
    top, *_, bottom = axes = report.plot_event(worst(report)).axes
    assert title(top) == NAMES[1]
    if kind is Forecast:
        np.testing.assert_allclose(line(top, "forecast"), line(top, "reading"))
    elif kind is Products:
        (ax,) = (ax for ax in axes if ax.images)
        assert (ax.get_title(), ax.images[0].get_array().argmax()) == ("Products", 0)
    else:
        assert bottom.get_yticklabels()[0].get_text() == f"1. {NAMES[1]}"
        assert bottom.patches[0].get_width() > 20
    assert (kind.how_to_read if kind else "part in the score") in words(report)
