"""The report: findings that draw themselves, and fill the page."""

import io
import warnings
from base64 import b64encode
from html import escape
from importlib.resources import files
from os import PathLike
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from tsadlib import __version__
from tsadlib.events import Event, event_rows
from tsadlib.findings import Findings
from tsadlib.report.evidence import evidence, how_to_read
from tsadlib.report.panels import MOST_CHANNELS, detections
from tsadlib.saving.atomic import write_atomically
from tsadlib.settings import check_number

MOST_DRAWN, MOST_LISTED = 20, 1000  # events, the most severe first
CHECKS = {
    "spike": "a reading is far from what was expected of it",
    "shift": "a channel stays above or below what was expected of it",
    "variance": "a channel is more restless than usual",
    "collapse": "a channel moves far less than usual",
    "frozen": "a channel repeats one value",
    "relation": "a channel strays either way from what was expected of it",
}
KINDS = {"score": "the score passed its level, and no sensor check did"} | CHECKS


class Report(Findings):
    """Signals, scores and events, with each event's evidence and a baseline's verdict.

    As the last line of a notebook's cell it shows the whole page. It takes the arguments of
    :class:`tsadlib.findings.Findings`.

    Examples
    --------
    >>> from tsadlib import baselines
    >>> model = baselines.ZScore().fit(np.tile([-1.0, 1.0], 100))
    >>> report = Report(model, [1.0, -1.0, 9.0, 1.0])
    >>> report.summary()
    'ZScore found 1 event in 4 rows of the series. It has no warm-up, so every row was judged.'
    >>> figure = report.plot_event(0)
    """

    def plot(self) -> Figure:
        """Draw the whole series: channels, score, alarm level and events."""
        return detections(self)

    def plot_event(self, number: int) -> Figure:
        """Draw ``events[number]`` close up, with its method's evidence."""
        if not self.events:
            raise ValueError("There is no event to draw.")
        check_number("number", number, -len(self.events), len(self.events) - 1, whole=True)
        return evidence(self, self.spans[number])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. It has no scripts, and needs no network.

        Only a report or an empty file is replaced; any other raises ``FileExistsError``.
        """
        write_atomically(path, self.html().encode(), "report")

    def html(self) -> str:
        """Return the page."""
        events = self._rows()
        worst = sorted(range(len(events)), key=lambda n: -(self.events[n].severity or 0))
        # The browser draws the text, so it does not matter which letters our fonts lack.
        with warnings.catch_warnings(), plt.ioff():
            warnings.filterwarnings("ignore", "Glyph .* missing|.*does not support .* natively")
            overview = _as_image(self.plot())
            for number in worst[:MOST_DRAWN]:
                events[number]["figure"] = _as_image(self.plot_event(number))
        other = self.baseline_findings
        page = files("tsadlib.report").joinpath("report.html").read_text(encoding="utf-8")
        return jinja2.Template(page, autoescape=True, undefined=jinja2.StrictUndefined).render(
            report=self,
            model=type(self.model).__name__,
            settings=self.model.get_params(),
            baseline=other and type(other.model).__name__,
            baseline_only=self._baseline_only(),
            overview=overview,
            channels=(MOST_CHANNELS, self.data.sensors.shape[1]),
            events=[events[number] for number in sorted(worst[:MOST_LISTED])],
            kinds={k: text for k, text in KINDS.items() if any(e["kind"] == k for e in events)},
            most_drawn=MOST_DRAWN,
            how_to_read=how_to_read(self.model),
            metrics=self.evaluate(),
            baseline_metrics=self.evaluate(other) if other else {},
            version=__version__,
        )

    def _repr_html_(self) -> str:
        page = escape(self.html())
        return f'<iframe title="Report" srcdoc="{page}" style="width:100%;height:80vh"></iframe>'

    def _rows(self) -> list[dict[str, Any]]:
        other = self.baseline_findings
        alarms = event_rows(other.spans if other else [], len(self.data))
        return [
            words
            | {
                "number": number,
                "agrees": bool(alarms[span.start : span.stop].any()),
                "several": len(span.causes) > 1,
                "raised": _raised(span),
                "figure": None,
            }
            for number, (span, words) in enumerate(zip(self.spans, self.described(), strict=True))
        ]

    def _baseline_only(self) -> int:
        other, alarms = self.baseline_findings, event_rows(self.spans, len(self.data))
        return sum(not np.any(alarms[e.start : e.stop]) for e in other.spans) if other else 0


def _raised(event: Event) -> str:
    by_check = [kind in CHECKS for kind in event.details["raised_by"]]
    if all(by_check):
        return "A sensor check raised it, and the score did not: the method may have seen nothing."
    return f"{'Both a sensor check and the' if any(by_check) else 'The'} score raised it."


def _as_image(figure: Figure) -> str:
    image = io.BytesIO()
    try:
        with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tsadlib"}):
            figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    finally:
        plt.close(figure)
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
