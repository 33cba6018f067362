"""Still pictures of some findings, for a notebook or a paper."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator

from tsadlib.events import Event, runs
from tsadlib.plots.matrices import heatmap
from tsadlib.plots.series import legend, shade
from tsadlib.plots.style import COLOURS, LINES, STYLE
from tsadlib.report.evidence import Exhibits, Seen, extremes

BINS = 500  # across a panel; more would be finer than a line is wide
JAPANESE_FONTS = {"Hiragino Sans", "Yu Gothic", "Meiryo", "Noto Sans CJK JP", "IPAexGothic"}
ROLES = {"reading": "signal", "forecast": "prediction", "score": "score", "level": "threshold"}
STRIPS = {"events": "alarm", "baseline": "muted", "labels": "anomaly"}


def draw(shown: Exhibits, event: Event | None = None) -> Figure:
    """Draw the whole series, or one event with its method's evidence."""
    rows = shown.around(event) if event else slice(0, len(shown.data))
    channels = shown.channels(event) if event else shown.overview()
    seen, strips = event and shown.seen(event), shown.strips()
    heights = [1.05] * (len(channels) + 1) + [0.2 * len(strips)]
    parts = [sum(heights) + 1] + ([1.6 + 0.25 * len(seen.names)] if seen else [])
    fonts = ["sans-serif", *sorted(JAPANESE_FONTS & {font.name for font in fontManager.ttflist})]
    own: Any = {"font.family": fonts, "font.size": 9, "text.parse_math": False}
    own["lines.linewidth"] = 1
    with matplotlib.style.context(["default", STYLE, own]):
        fig = plt.figure(figsize=(7, sum(parts)))
        above, *below = fig.subfigures(len(parts), height_ratios=parts, squeeze=False)[:, 0]
        *panels, bottom = above.subplots(len(heights), sharex=True, height_ratios=heights)
        for ax, i in zip(panels, [*channels, None], strict=True):
            _draw_lines(ax, shown, i, rows, close=event is not None)
            marked = [e for e in shown.found.spans if i is None or [i] == shown.channels(e)[:1]]
            spans = [(e.start, max(e.stop, e.start + 1)) for e in ([event] if event else marked)]
            tint: Any = {"facecolor": COLOURS["alarm"], "edgecolor": COLOURS["alarm"], "alpha": 0.3}
            shade(ax, spans, label="event", **tint)
        for place, (name, flags) in enumerate(strips.items()):
            bars = [(start - 0.5, stop - start) for start, stop in runs(flags).tolist()]
            bottom.broken_barh(bars, (-place - 0.35, 0.7), color=COLOURS[STRIPS[name]])
        bottom.set_yticks(-np.arange(len(strips)), list(strips))
        _label_times(bottom, shown, rows)
        if seen:
            _draw_seen(below[0].subplots(), seen)
        legend(fig)
    return fig


def _draw_lines(ax: Axes, shown: Exhibits, channel: int | None, rows: slice, close: bool) -> None:
    lines = shown.lines(channel)
    x = rows.start + extremes(next(iter(lines.values()))[rows], BINS)
    for role, line in lines.items():
        if role == "expected" and close:
            band: Any = {"color": COLOURS["muted"], "alpha": 0.25, "linewidth": 0}
            reach = lines["reach"][x]
            ax.fill_between(x, line[x] - reach, line[x] + reach, label="usual range", **band)
        elif role in ROLES and (close or role != "forecast"):
            label = role.replace("level", "alarm level")
            ax.plot(x, line[x], label=label, **LINES[ROLES[role]])
    ax.set_title("score" if channel is None else textwrap.fill(shown.titles[channel], 50), pad=3)
    ax.ticklabel_format(axis="y", useOffset=False)


def _label_times(ax: Axes, shown: Exhibits, rows: slice) -> None:
    """Rows are evenly spaced, as the model saw them, and carry the file's own times."""
    index: Any = shown.data.sensors.index if shown.data.timed else shown.data.rows
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter(
        lambda row, _: str(index[int(row)]).replace(" ", "\n") if 0 <= row < len(index) else ""
    )
    ax.set(xlim=(rows.start - 0.5, rows.stop - 0.5), xlabel="time" if shown.data.timed else "row")


def _draw_seen(ax: Axes, seen: Seen) -> None:
    numbers = range(1, len(seen.names) + 1)
    names = [textwrap.fill(f"{n}. {name}", 40) for n, name in zip(numbers, seen.names, strict=True)]
    if seen.values.ndim == 2:
        heatmap(ax, seen.values, label=seen.label, rows=names, columns=numbers)
    else:
        ax.barh(names, seen.values, color=COLOURS["score"])
        ax.set_xlabel(seen.label)
        ax.invert_yaxis()
    ax.set_title(seen.title, loc="center")
