"""The report and its figures."""

import re
from base64 import b64decode
from dataclasses import dataclass, field
from html import unescape
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tsadlib
from tsadlib import Report, baselines
from tsadlib.report import page as page_module
from tsadlib.steps import Evidence, Matrix, per_channel

NAMES = ["<script>alert(1)</script>", r"$\frac$ 温度", "_level"]
TIMES = pd.date_range("2027-03-14", periods=1000, freq="min")
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), TIMES, NAMES)
ROWS.iloc[850:870, 1] += 30
NORMAL, TODAY = ROWS[:600], ROWS[600:]
SHUFFLED = TODAY[[NAMES[2], NAMES[0], NAMES[1]]]


def worst(report):
    return max(range(len(report.events)), key=lambda number: report.events[number].severity)


def line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_data()


@pytest.mark.filterwarnings("error")
def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    model, settings = baselines.ZScore().fit(NORMAL), dict(plt.rcParams)
    report = Report(model, TODAY, baseline=baselines.OutOfLimits().fit(NORMAL))
    report.save(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert NAMES[0] in unescape(page)
    assert all(link.startswith(("data:", "#")) for link in re.findall('(?:src|href)="(.*?)"', page))
    figures = [ElementTree.fromstring(b64decode(svg)) for svg in re.findall('base64,(.*?)"', page)]
    assert len(figures) == 2
    assert all(NAMES[1] in figure.itertext() for figure in figures)
    assert "The baseline alarms too" in page
    assert (plt.get_fignums(), dict(plt.rcParams)) == ([], settings)


def test_a_quiet_baseline_and_a_quiet_model():
    model, deaf = baselines.ZScore().fit(NORMAL), baselines.ZScore(sensitivity=0.01).fit(NORMAL)
    assert "The baseline stays quiet" in Report(model, TODAY, baseline=deaf).html()
    quiet = Report(deaf, TODAY.to_numpy(), baseline=model)
    assert "1 place where ZScore does not" in unescape(quiet._repr_html_())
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


def test_a_long_wide_series_with_many_events_stays_small(monkeypatch):
    monkeypatch.setattr(page_module, "MOST_DRAWN", 2)
    rows = np.random.default_rng(0).normal(size=(200_000, 20))
    rows[5000::600, 17] += 200
    report = Report(baselines.ZScore().fit(rows[:4000]), rows)
    page = report.html()
    assert (len(report.events) > 300, page.count("<img"), len(page) < 850_000) == (True, 3, True)
    (blamed,) = (ax for ax in report.plot().axes if ax.get_ylabel() == "column 17")
    assert np.sum(line(blamed, "signal")[1] > 100) == len(rows[5000::600])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("MAFLSTM", {"batches_per_epoch": 5}), ("Telemanom", {"steps": 5, "n_jobs": 1})],
)
def test_forecasters_show_their_forecast(name, settings):
    model = getattr(tsadlib, name)(epochs=1, **settings).fit(NORMAL)
    report = Report(model, SHUFFLED)
    top = report.plot_event(worst(report)).axes[0]
    forecast = model.forecast(TODAY) if name == "Telemanom" else model.explain(TODAY).forecast
    rows, drawn = line(top, "forecast")
    assert top.get_ylabel() == NAMES[1]
    np.testing.assert_allclose(drawn, forecast[rows, 1], atol=1e-4)
    np.testing.assert_array_equal(
        line(top, "signal")[1], TODAY.to_numpy()[line(top, "signal")[0], 1]
    )


@pytest.mark.parametrize("name", ["MSCRED", "OracleAD"])
def test_matrix_methods_show_their_matrix_under_the_right_names(name):
    report = Report(getattr(tsadlib, name)(epochs=1, steps=5).fit(NORMAL), SHUFFLED)
    (ax,) = (ax for ax in report.plot_event(worst(report)).axes if ax.images)
    brightest = ax.images[0].get_array().sum(axis=1).argmax()
    assert ax.get_yticklabels()[brightest].get_text() == NAMES[1]


def test_overlapping_events_of_sensor_checks_are_told_apart():
    today = NORMAL[:400].copy()
    today.iloc[100:300, 0], today.iloc[200:300, 2] = 0.1, -0.1
    today.iloc[200, 2] = 30
    report = Report(baselines.ZScore().fit(NORMAL), today)
    first, second = report.events
    assert (first.causes, first.stop > second.start) == ([NAMES[0]], True)
    axes = report.plot().axes
    for ax, event in [(axes[0], first), (axes[2], second)]:
        assert line(ax, "event, at its first cause")[0][0] == event.start - 0.5
    top, score, _, bars = report.plot_event(0).axes
    assert (top.get_ylabel()[:8], score.get_ylabel(), len(bars.patches)) == ("<script>", "score", 3)
    page = " ".join(report.html().split())
    assert "Kind: frozen." in page
    assert "A sensor check raised it, and the score did not" in page
    assert "sensor check," not in Report(baselines.ZScore(checks=False).fit(NORMAL), today).html()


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
    axes = {ax.get_ylabel(): ax for ax in report.plot_event(0).axes}
    for name, expected in [("disk", disk), ("meter\n(rise)", rate)]:
        drawn, forecast = line(axes[name], "forecast")
        assert np.median(np.abs(forecast - expected[report.data.rows[drawn]])) < 0.1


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
    assert top.get_ylabel() == NAMES[1]
    if kind is Forecast:
        np.testing.assert_allclose(line(top, "forecast"), line(top, "signal"))
    elif kind is Products:
        (ax,) = (ax for ax in axes if ax.images)
        assert (ax.get_title(), ax.images[0].get_array().argmax()) == ("Products", 0)
    else:
        assert bottom.get_yticklabels()[0].get_text() == NAMES[1]
        assert bottom.patches[0].get_width() > 20
    assert (kind.how_to_read if kind else "The bars show") in report.html()
