"""The page in Chromium, with no network."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import tsadlib
from tsadlib import Report, baselines

NAMES = ['<img src=x onerror=alert(1)> "it\'s" </script>', "$$x^2$$ @{x} $x 第一ポンプ温度", "flow"]
TIMES = pd.date_range("2027-03-14", periods=1000, freq="min", name="time")
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), TIMES, NAMES)
TABLE.iloc[850:870, 1] += 30
TABLE.iloc[700, 2] += 12
TABLE = (TABLE + [0, 1e7, 0]).round(3)
METHODS = {
    "MAFLSTM": {"batches_per_epoch": 5},
    "Telemanom": {"steps": 5, "n_jobs": 1},
    "MSCRED": {"steps": 5},
    "OracleAD": {"steps": 5},
}
PATIENCE = 60_000  # milliseconds


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page, which must neither fail nor ask for anything."""
    problems = []

    def open_page(html, width=1280, **options):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))
        page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(path.as_uri())
        return page

    expect.set_options(timeout=PATIENCE)
    yield open_page
    for context in browser.contexts:
        context.close()
    assert problems == []


def recording(table, folder):
    table.to_csv(folder / "today.csv")
    return tsadlib.read(folder / "today.csv")


def panel(page, name):
    return page.locator("#panels figure:visible", has=page.get_by_text(name, exact=True))


def point(figure, share):
    """Point at a share of a panel's width, and return the time and the values that it shows."""
    chart, readout = figure.locator(".bk-events"), figure.locator("output")
    readout.evaluate("output => output.textContent = ''")
    chart.scroll_into_view_if_needed()
    margins = "Math.max(...Bokeh.documents.map(d => d.roots()[0].min_border_left))"
    box, left = chart.bounding_box(), figure.evaluate(margins)
    x = box["x"] + left + share * (box["width"] - left - 8)
    figure.page.mouse.move(x, box["y"] + 50, steps=2)  # one jump would not count as a drag
    expect(readout).not_to_be_empty()
    when, values = readout.inner_text().split(": ")
    return pd.Timestamp(when), {k: float(v) for k, v in re.findall(r"(\w+) (-?[\d.]+)", values)}


@pytest.mark.parametrize("name", METHODS)
def test_zooming_to_an_event_shows_the_files_values_and_the_methods_evidence(name, visit, tmp_path):
    model = getattr(tsadlib, name)(epochs=1, **METHODS[name]).fit(TABLE[:600])
    today = TABLE[600:][NAMES[::-1]]
    report = Report(model, recording(today, tmp_path))
    page = visit(report.html())
    page.locator("body[data-ready] .worst a").first.click()
    expect(page.locator("#panels figure:visible figcaption").nth(1)).to_have_text(NAMES[1])
    event = max(report.events, key=lambda event: event.severity)
    for _ in range(5):
        page.get_by_text("Zoom in").click()
    (before, _), (when, shown) = (point(panel(page, NAMES[1]), n / 12) for n in (5, 7))
    row = today.index.get_loc(when)
    assert (event.start <= row < event.stop, when - before) == (True, pd.Timedelta("1min"))
    assert shown["reading"] == today.loc[when, NAMES[1]]
    assert point(panel(page, "Score"), 7 / 12)[1]["score"] == pytest.approx(
        report.scores[row], rel=0.006
    )
    if name in ("MAFLSTM", "Telemanom"):
        assert shown["forecast"] == pytest.approx(model.explain(today, row).forecast[1], abs=0.01)
    else:
        assert ("usual" in shown, "forecast" in shown) == (True, False)
        rows = [text.split("\t") for text in page.locator("#more tr").all_inner_texts()[1:]]
        assert max(rows, key=lambda cells: sum(map(int, cells[1:])))[0] == f"1. {NAMES[1]}"


@pytest.fixture(scope="module")
def model():
    return baselines.ZScore().fit(TABLE[:600])


def test_sorting_dragging_and_choosing_a_sensor_in_a_notebooks_frame(model, visit):
    page = visit(Report(model, TABLE[600:])._repr_html_())
    frame = page.frames[1]
    numbers = frame.locator("body[data-ready] #events a")
    expect(numbers).to_have_text(["0", "1"])
    frame.get_by_role("button", name="severity").click()
    expect(numbers).to_have_text(["1", "0"])
    numbers.last.click()
    expect(frame.locator("#chosen")).to_contain_text("row")
    frame.locator("summary").click()
    frame.get_by_label(NAMES[0]).uncheck()
    expect(panel(frame, NAMES[0])).to_have_count(0)
    frame.get_by_label(NAMES[0]).check()
    when, shown = point(panel(frame, NAMES[0]), 0.5)
    assert abs(when - TIMES[700]) < pd.Timedelta("10min")
    assert shown["reading"] == TABLE.loc[when, NAMES[0]]

    # On a busy machine, Bokeh's timer would take the drag for a long press.
    frame.evaluate("window.setTimeout = () => 1; null")
    page.mouse.down()
    later, _ = point(panel(frame, NAMES[0]), 0.7)
    page.mouse.up()
    assert abs(point(panel(frame, "flow"), 0.99)[0] - later) <= pd.Timedelta("1min")


def test_a_relation_a_gap_and_filled_cells_on_a_phone(model, visit, tmp_path):
    today = TABLE[600:].drop(TIMES[900:950])
    today.iloc[258:262, 2] = np.nan
    report = Report(model, recording(today, tmp_path))
    (fault,) = (span for span in report.spans if span.causes[:1] == [NAMES[1]])
    fault.details.update(kind="relation", partner="flow")
    report.spans[number := report.spans.index(fault)] = replace(fault, start=250, stop=270)
    page = visit(report.html(), width=390)
    page.locator(f"body[data-ready] #event-{number}").click()
    expect(page.locator("#more .pair figcaption")).to_have_text(
        f"{NAMES[1]} (up) against flow (across)"
    )
    sources = "Bokeh.documents.at(-1).roots()[0].renderers.map(r => r.data_source.data.y)"
    normal, event = page.evaluate(sources)
    assert (max(normal) < 1e7 + 5, event) == (True, today[NAMES[1]][250:270].tolist())
    assert "reading" not in point(panel(page, "flow"), 0.5)[1]
    expect(panel(page, "flow")).to_contain_text("filled in")
    expect(page.locator(".key").last).to_contain_text("gap in time")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    cells = [cell.bounding_box() for cell in page.locator("#events td").all()]
    assert max(box["x"] + box["width"] for box in cells) <= 390


def test_each_gap_is_drawn_and_two_sensors_that_share_the_blame_are_paired(model, visit):
    today = TABLE[600:].drop([*TIMES[640:650], *TIMES[900:950]]).tz_localize("Asia/Tokyo")
    today.iloc[240:260, 0] += 30
    page = visit(Report(model, today).html())
    expect(page.locator("body[data-ready] .worst .pair")).to_have_count(1)
    gaps = "Bokeh.documents.at(-1).roots()[0].renderers[0].data_source.data.x"
    assert page.evaluate(gaps) == [39.5, 289.5]
    assert page.evaluate("timeOf(0)") == "2027-03-14\n10:00:00"


def test_the_words_need_no_script(model, visit):
    page = visit(Report(model, TABLE[600:]).html(), java_script_enabled=False)
    assert NAMES[1] in page.locator("#event-1").inner_text()
    assert page.locator(".seen:visible").count() == 2
    assert page.locator("button:visible, .scripted:visible").count() == 0
