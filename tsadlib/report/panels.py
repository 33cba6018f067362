"""A detector's findings over a whole series, and the panels that its evidence shares."""

import textwrap
from collections import Counter
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from tsadlib.events import event_rows, runs
from tsadlib.files.notes import channel_name
from tsadlib.inputs import Array
from tsadlib.plots.series import legend
from tsadlib.plots.style import COLOURS, LINES, STYLE

if TYPE_CHECKING:
    from tsadlib.findings import Findings

BINS = 500  # across a panel; more would be finer than a line is wide
MOST_CHANNELS = 8
JAPANESE_FONTS = ("Hiragino Sans", "Yu Gothic", "Meiryo", "Noto Sans CJK JP", "IPAexGothic")


def own_style() -> AbstractContextManager[None]:
    """Use the book's style for a while, with any installed font that has Japanese letters."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["sans-serif", *(name for name in JAPANESE_FONTS if name in installed)]
    own: dict[Any, Any] = {"font.family": fonts, "text.parse_math": False, "lines.linewidth": 1}
    return matplotlib.style.context(["default", STYLE, own])


def extremes(values: Array, bins: int = BINS) -> NDArray[np.intp]:
    """Return the rows to draw: each bin's lowest and highest, so that no spike is lost.

    >>> extremes(np.array([0, 1, 9, 2, 3, 3, -4, 5]), bins=2).tolist()
    [0, 2, 6, 7]
    """
    size = -(-len(values) // bins)
    blocks = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    chosen = np.stack([blocks.argmin(axis=1), blocks.argmax(axis=1)]) + size * np.arange(
        len(blocks)
    )
    return np.unique(chosen)


def trace(ax: Axes, values: Array, first: int, role: str, label: str) -> None:
    """Draw values whose first row is ``first``."""
    rows = extremes(values)
    ax.plot(first + rows, values[rows], label=label, **LINES[role])


def short(column: object, width: int = 14, lines: int = 3) -> str:
    """Return a column's name in a few short lines, cut in the middle if it must be."""
    name = channel_name(column)
    if not name.isascii() and len(name.encode()) > 2 * len(name):
        width = width * 2 // 3  # Japanese letters are wide
    if len(name) > (room := width * lines):
        name = f"{name[: room // 2 - 1]}…{name[-room // 2 :]}"
    return name if lines == 1 else textwrap.fill(name, width)


def draw_signal(ax: Axes, values: Array, first: int, name: str) -> None:
    """Draw one channel."""
    trace(ax, values, first, "signal", "signal")
    ax.set_ylabel(name, rotation=0, ha="right", va="center", size="small", parse_math=False)
    ax.ticklabel_format(axis="y", useOffset=False)


def draw_score(ax: Axes, found: "Findings", rows: slice) -> None:
    """Draw the score and its alarm level, on a scale that keeps the level in sight."""
    judged = slice(max(rows.start, found.model.warmup_), rows.stop)
    scores, levels = found.scores[judged], found.levels[judged]
    trace(ax, scores, judged.start, "score", "score")
    trace(ax, levels, judged.start, "threshold", "alarm level")
    ax.set_ylabel("score", rotation=0, ha="right", va="center", size="small")
    if scores.max() > 10 * (usual := float(np.median(levels))) > 0:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(usual)), linscale=2)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.get_major_locator().set_params(numticks=5)  # type: ignore[call-arg]
    ax.set_ylim(bottom=0)


def draw_alarms(ax: Axes, found: "Findings", rows: slice) -> None:
    """Draw a strip for the model's alarms, and one each for the baseline's and the labels."""
    strips = [(type(found.model).__name__, event_rows(found.spans, len(found.data)), "alarm")]
    if other := found.baseline_findings:
        strips.append(("baseline", event_rows(other.spans, len(found.data)), "muted"))
    if found.data.labels is not None:
        strips.append(("labels", found.data.labels, "anomaly"))
    for place, (_, flags, role) in enumerate(strips):
        bars = [(start - 0.5, stop - start) for start, stop in _stretches(flags, rows).tolist()]
        ax.broken_barh(bars, (place - 0.35, 0.7), color=COLOURS[role], linewidth=0.8)
    ax.set_yticks(range(len(strips)), [name for name, _, _ in strips], size="small")
    ax.set(ylim=(len(strips) - 0.4, -0.6), xlim=(rows.start - 0.5, rows.stop - 0.5))
    ax.tick_params(axis="y", length=0)
    _label_times(ax, found, rows)


def _stretches(flags: NDArray[Any], rows: slice) -> NDArray[np.intp]:
    """Return the runs of flagged rows, joined where they are too close to be told apart."""
    size = -(-(rows.stop - rows.start) // (2 * BINS))
    binned = np.maximum.reduceat(flags[rows], np.arange(0, rows.stop - rows.start, size))
    return rows.start + size * runs(binned)


def _mark(ax: Axes, stretches: NDArray[np.intp]) -> None:
    """Draw bars along the top, as one broken line, which keeps a page with many of them small."""
    x = np.column_stack([stretches - 0.5, np.full(len(stretches), np.nan)]).ravel()
    bar: Any = {"color": COLOURS["alarm"], "linewidth": 2.5, "transform": ax.get_xaxis_transform()}
    ax.plot(x, np.full(len(x), 0.95), label="event, at its first cause", scaley=False, **bar)
    ax.margins(y=0.2)


def _label_times(ax: Axes, found: "Findings", rows: slice) -> None:
    """Rows are evenly spaced, as the model saw them, and carry the file's own times."""
    index = found.data.sensors.index if found.data.timed else pd.Index(found.data.rows)
    form = "%Y-%m-%d\n%H:%M"
    if isinstance(index, pd.DatetimeIndex):
        seconds = (index[rows.stop - 1] - index[rows.start]).total_seconds()
        form += ":%S" * (seconds < 1800) + ".%f" * (seconds < 5)

    def label(row: float, _: int) -> str:
        if not 0 <= row < len(index):
            return ""
        when = index[int(row)]
        return when.strftime(form) if isinstance(when, pd.Timestamp) else str(when)

    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(label))
    ax.set_xlabel(str(index.name or "time") if found.data.timed else "row", parse_math=False)


def panel_heights(found: "Findings", n_channels: int) -> list[float]:
    """Return the inches for the channels, the score and the strips."""
    strips = 1 + (found.baseline is not None) + (found.data.labels is not None)
    return [0.8] * n_channels + [1.0, 0.2 * strips]


def detections(found: "Findings") -> Figure:
    """Draw a whole series: its channels, the score, the alarm level and the events.

    Of many channels, those that are most often blamed are drawn.
    """
    names, blame = found.data.sensors.columns, Counter[Any]()
    for event in found.spans:
        blame.update({name: 0.5**rank for rank, name in enumerate(event.causes[:3])})
    ranked = sorted(range(len(names)), key=lambda channel: -blame[names[channel]])
    channels, rows = sorted(ranked[:MOST_CHANNELS]), slice(0, len(found.data))
    heights = panel_heights(found, len(channels))
    with own_style():
        fig, axes = plt.subplots(
            len(heights), sharex=True, figsize=(7, sum(heights) + 1.2), height_ratios=heights
        )
        for ax, channel in zip(axes, channels, strict=False):
            draw_signal(ax, found.values[:, channel], 0, short(names[channel]))
            if own := [event for event in found.spans if event.causes[0] == names[channel]]:
                _mark(ax, _stretches(event_rows(own, len(found.data)), rows))
        draw_score(axes[-2], found, rows)
        draw_alarms(axes[-1], found, rows)
        for ax in axes:
            ax.tick_params(labelsize="small")
        legend(fig)
    return fig
