"""One event close up, with what its method saw: a forecast, a matrix, or each channel's part."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.plots.matrices import heatmap
from tsadlib.plots.series import legend, shade
from tsadlib.plots.style import COLOURS
from tsadlib.report import panels
from tsadlib.steps import Matrix

if TYPE_CHECKING:
    from tsadlib.findings import Findings

CAUSES, MATRIX_SIZE = 3, 10
MARGIN = 100  # rows on each side of an event


def how_to_read(model: Any) -> str:
    """Say what the figures of a model's events show."""
    bars = "The bars show each channel's part in the score during the event."
    rise = " A counter is drawn as its rise since the row before." * any(_counters(model))
    return (model.evidence.how_to_read if model.evidence else bars) + rise


def evidence(found: "Findings", event: Event) -> Figure:
    """Draw one of ``found.spans``: its likely causes, the score, and the method's evidence."""
    kind, names = found.model.evidence, found.data.sensors.columns
    ranked = [names.tolist().index(name) for name in event.causes[:MATRIX_SIZE]]
    channels, margin = ranked[:CAUSES], max(MARGIN, (event.stop - event.start) // 2)
    rows = slice(max(event.start - margin, 0), min(event.stop + margin, len(found.data)))
    heights = panels.panel_heights(found, len(channels))
    forecasts = kind is not None and "forecast" in [field.name for field in fields(kind)]
    if not forecasts and len(ranked) < min(MATRIX_SIZE, len(names)):
        # A sensor check blames one channel, and a matrix or a bar says nothing without others.
        blame = found.per_channel("channel_scores")[event.start : event.stop].mean(axis=0)
        ranked = list(dict.fromkeys(ranked + np.argsort(-blame).tolist()))[:MATRIX_SIZE]
    peak = event.start + int(found.scores[event.start : event.stop].argmax())
    # A matrix that is made from the rows before its own shows a spike in the next row.
    matrix = _explain(found, slice(peak, peak + 2)).matrix() if kind and not forecasts else None
    below = 0.0 if forecasts else 0.9 + 0.2 * len(ranked) + 1.3 * (matrix is not None)
    with panels.own_style():
        above = sum(heights) + 1.2
        fig = plt.figure(figsize=(7, above + below))
        parts: Any = [fig] if forecasts else fig.subfigures(2, height_ratios=[above, below])
        axes = list(parts[0].subplots(len(heights), sharex=True, height_ratios=heights))
        _draw_causes(axes[:-2], found, channels, rows, forecasts)
        panels.draw_score(axes[-2], found, rows)
        panels.draw_alarms(axes[-1], found, rows)
        for ax in axes[:-1]:
            tint = {
                "facecolor": to_rgba(COLOURS["alarm"], 0.2),
                "edgecolor": to_rgba(COLOURS["alarm"], 0.5),
            }
            shade(ax, [event], "anomaly", label="this event", **tint)
        if matrix is not None:
            _draw_matrix(parts[1].subplots(), found, matrix, ranked)
        elif not forecasts:
            _draw_parts(parts[1].subplots(), found, event, ranked)
        for ax in fig.axes:
            ax.tick_params(labelsize="small")
        legend(fig)
    return fig


def _explain(found: "Findings", rows: slice) -> Any:
    return found.model.explain(found.data.sensors, rows, commands=found.data.commands)


def _counters(model: Any) -> list[bool]:
    return ["counter" in treatment for treatment in model.treatments_.values()]


def _forecasts(found: "Findings", rows: slice) -> Array:
    # A method that must read the series from its start has a call that does so once for all events.
    at_once = callable(getattr(found.model, "forecast", None))
    return found.per_channel("forecast")[rows] if at_once else _explain(found, rows).forecast


def _draw_causes(
    axes: list[Axes], found: "Findings", channels: list[int], rows: slice, forecasts: bool
) -> None:
    """Draw a counter by its rise: beside its total, no fault of its rate could be seen."""
    early, counters = max(found.model.warmup_ - rows.start, 0), _counters(found.model)
    before = found.values[np.arange(rows.start - 1, rows.stop - 1).clip(0)] * counters
    signals, judged = found.values[rows] - before, slice(rows.start + early, rows.stop)
    expected = _forecasts(found, judged) - before[early:] if forecasts else None
    for ax, i in zip(axes, channels, strict=True):
        name = panels.short(found.data.sensors.columns[i]) + "\n(rise)" * counters[i]
        panels.draw_signal(ax, signals[:, i], rows.start, name)
        if expected is not None:
            panels.trace(ax, expected[:, i], judged.start, "prediction", "forecast")


def _draw_parts(ax: Axes, found: "Findings", event: Event, ranked: list[int]) -> None:
    parts = found.per_channel("channel_scores")[event.start : event.stop, ranked].mean(axis=0)
    ax.barh(range(len(ranked)), parts, color=COLOURS["score"])
    ax.set_yticks(range(len(ranked)), _labels(found, ranked), parse_math=False)
    ax.set_xlabel("mean channel score during the event")
    ax.invert_yaxis()


def _draw_matrix(ax: Axes, found: "Findings", seen: Matrix, ranked: list[int]) -> None:
    matrix, title, label = seen
    names = _labels(found, ranked)
    heatmap(ax, matrix[np.ix_(ranked, ranked)], label=label, rows=names, columns=names)
    plt.setp(ax.get_xticklabels(), rotation=35, ha="right", rotation_mode="anchor")
    if len(ranked) < len(matrix):
        title += f"\n{len(ranked)} likeliest of {len(matrix)} channels"
    ax.set_title(title, loc="center", size="small")


def _labels(found: "Findings", channels: list[int]) -> list[str]:
    return [panels.short(found.data.sensors.columns[channel], 22, 1) for channel in channels]
