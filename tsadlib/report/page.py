"""The report: findings that draw themselves, and fill the page."""

from html import escape
from importlib.resources import files
from os import PathLike
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from bokeh.resources import Resources

from tsadlib import __version__
from tsadlib.events import Event
from tsadlib.files.notes import count
from tsadlib.findings import Findings, in_words
from tsadlib.report.evidence import Exhibits
from tsadlib.report.packing import packed
from tsadlib.saving.atomic import write_atomically
from tsadlib.settings import check_number

if TYPE_CHECKING:  # the page does without matplotlib, which is slow to load
    from matplotlib.figure import Figure

MOST_EXPLAINED, MOST_LISTED = 20, 1000  # events, the most severe first
CHECKS = {
    "spike": "a reading is far from what was expected of it",
    "shift": "a channel stays above or below what was expected of it",
    "variance": "a channel is more restless than usual",
    "collapse": "a channel moves far less than usual",
    "frozen": "a channel repeats one value",
    "relation": "two channels stop moving together",
}
KINDS = CHECKS | {
    "score": "the score passed its level, and no sensor check did",
    "missing": "a sensor sent no readings",
    "no_data": "the file has no rows for a while",
}


class Report(Findings):
    """Signals, scores and events, with each event's evidence and a baseline's verdict.

    As the last line of a notebook's cell it shows the whole page. It takes the arguments of
    :class:`tsadlib.findings.Findings`.

    >>> from tsadlib import baselines
    >>> model = baselines.ZScore().fit(np.tile([-1.0, 1.0], 100))
    >>> report = Report(model, [1.0, -1.0, 9.0, 1.0])
    >>> report.summary()
    'ZScore found 1 event in 4 rows of the series. It has no warm-up, so every row was judged.'
    >>> figure = report.plot_event(0)
    """

    def plot(self) -> "Figure":
        """Draw the whole series: the worst events' sensors, the score and its alarm level."""
        from tsadlib.report.figures import draw

        return draw(self._shown)

    def plot_event(self, number: int) -> "Figure":
        """Draw ``events[number]`` close up, with its method's evidence."""
        from tsadlib.report.figures import draw

        if not self.events:
            raise ValueError("There is no event to draw.")
        check_number("number", number, -len(self.events), len(self.events) - 1, whole=True)
        return draw(self._shown, self.spans[number])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page: one file, which needs no network.

        Only a report or an empty file is replaced; any other raises ``FileExistsError``.
        """
        write_atomically(path, self.html().encode(), "report")

    def html(self) -> str:
        """Return the page."""
        shown, other, folder = self._shown, self.baseline_findings, files("tsadlib.report")
        alarms = other.alarms if other else None
        events = [
            self._row(self.spans[n], alarms) | {"number": n} for n in shown.worst[:MOST_LISTED]
        ]
        for event in events[:MOST_EXPLAINED]:
            event["seen"] = shown.seen(self.spans[event["number"]])
        others = other.spans if other else []
        alone = [span for span in others if not shown.alarms[span.start : span.stop].any()]
        alone.sort(key=lambda span: -(span.severity or 0))
        page = folder.joinpath("report.html").read_text(encoding="utf-8")
        return jinja2.Template(page, autoescape=True, undefined=jinja2.StrictUndefined).render(
            report=self,
            shown=shown,
            count=count,
            judged=self.data.sensors.index[self.model.warmup_ :],
            model=type(self.model).__name__,
            events=events,
            kinds={k: text for k, text in KINDS.items() if any(e["kind"] == k for e in events)},
            most_explained=MOST_EXPLAINED,
            passed_over=np.count_nonzero((self.scores > self.levels) > shown.strips()["events"]),
            baseline=other and type(other.model).__name__,
            n_alone=len(alone),
            alone=[self._row(span) for span in alone[:MOST_LISTED]],
            metrics=self.evaluate(),
            baseline_metrics=self.evaluate(other) if other else {},
            numbers=packed(shown),
            bokeh=Resources("inline", components=["bokeh", "bokeh-api"], log_level="warn").js_raw,
            viewer=folder.joinpath("viewer.js").read_text(encoding="utf-8"),
            version=__version__,
        )

    def _repr_html_(self) -> str:
        page = escape(self.html())
        return f'<iframe title="Report" srcdoc="{page}" style="width:100%;height:80vh"></iframe>'

    @property
    def _shown(self) -> Exhibits:
        return self._computed.get("shown") or self._computed.setdefault("shown", Exhibits(self))

    def _row(self, span: Event, baseline: Any = None) -> dict[str, Any]:
        """Return what the page says of an event, and where its script finds it."""
        rows, channels, raised = self._shown.around(span), self._shown.channels(span), _raised(span)
        return in_words(self.data.locate(span)) | {
            "raised": raised,
            "agrees": raised and baseline is not None and baseline[span.start : span.stop].any(),
            "place": {
                "rows": [int(span.start), int(span.stop)],
                "view": [int(rows.start), int(rows.stop)],
                "channels": channels,
                "paired": len(channels) == 2 or ("partner" in span.details and len(channels) > 1),
                "severity": float(span.severity or 0),
            },
        }


def _raised(event: Event) -> str:
    raised_by = set(event.details["raised_by"])
    who = ["the score"] * ("score" in raised_by) + ["a sensor check"] * bool(raised_by & {*CHECKS})
    return f"Raised by {' and '.join(who)}{' alone' * (len(who) == 1)}." if who else ""
