"""One event close up, with what its method saw: a forecast, a matrix, or each channel's part."""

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

if TYPE_CHECKING:
    from tsadlib.findings import Findings

CAUSES, MATRIX_SIZE = 3, 10
MARGIN = 100  # rows on each side of an event
HOW_TO_READ = {
    "Telemanom": "The dashed line is each channel's forecast. The score is the smoothed distance "
    "between the two lines.",
    "MAFLSTM": "The dashed line is the forecast. The score measures how unusual the forecast "
    "errors are together, so errors that are small but disagree can raise it too.",
    "MSCRED": "The residual matrix shows how far each pair of channels was from moving together "
    "as expected. A bright row and column point to one channel.",
    "OracleAD": "The deviation matrix shows how far the distance between each pair of channels "
    "was from its usual value. A bright row and column point to one channel.",
    None: "The bars show each channel's part in the score during the event.",
}


def method_of(model: object) -> str | None:
    """Return the name of a model's method, or None for a baseline. This does not load torch."""
    return next(
        (kind.__name__ for kind in type(model).__mro__ if kind.__name__ in HOW_TO_READ), None
    )


def evidence(found: "Findings", event: Event) -> Figure:
    """Draw one of ``found.spans``: its likely causes, the score, and the method's evidence."""
    method, names = method_of(found.model), found.data.sensors.columns
    ranked = [names.tolist().index(name) for name in event.causes[:MATRIX_SIZE]]
    channels, margin = ranked[:CAUSES], max(MARGIN, (event.stop - event.start) // 2)
    rows = slice(max(event.start - margin, 0), min(event.stop + margin, len(found.data)))
    heights, forecasts = (
        panels.panel_heights(found, len(channels)),
        method in ("Telemanom", "MAFLSTM"),
    )
    below = 0.0 if forecasts else 0.9 + 0.2 * len(ranked) + 1.3 * (method is not None)
    with panels.own_style():
        above = sum(heights) + 1.2
        fig = plt.figure(figsize=(7, above + below))
        parts: Any = [fig] if forecasts else fig.subfigures(2, height_ratios=[above, below])
        axes = list(parts[0].subplots(len(heights), sharex=True, height_ratios=heights))
        panels.draw_channels(axes[:-2], found, channels, rows)
        panels.draw_score(axes[-2], found, rows)
        panels.draw_alarms(axes[-1], found, rows)
        for ax in axes[:-1]:
            tint = {
                "facecolor": to_rgba(COLOURS["alarm"], 0.2),
                "edgecolor": to_rgba(COLOURS["alarm"], 0.5),
            }
            shade(ax, [event], "anomaly", label="this event", **tint)
        if forecasts:
            _draw_forecasts(axes[:-2], found, channels, rows)
        elif method is None:
            _draw_parts(parts[1].subplots(), found, event, ranked)
        else:
            _draw_matrix(parts[1].subplots(), found, event, ranked)
        for ax in fig.axes:
            ax.tick_params(labelsize="small")
        legend(fig)
    return fig


def _draw_forecasts(axes: list[Axes], found: Any, channels: list[int], rows: slice) -> None:
    rows = slice(max(rows.start, found.model.warmup_), rows.stop)
    if method_of(found.model) == "MAFLSTM":
        forecasts = found.model.explain(found.data.sensors, rows).forecast
    else:
        forecasts = found.per_channel("forecast")[rows]
    for ax, channel in zip(axes, channels, strict=True):
        panels.trace(ax, forecasts[:, channel], rows.start, "prediction", "forecast")


def _draw_parts(ax: Axes, found: "Findings", event: Event, ranked: list[int]) -> None:
    parts = found.per_channel("channel_scores")[event.start : event.stop, ranked].mean(axis=0)
    ax.barh(range(len(ranked)), parts, color=COLOURS["score"])
    ax.set_yticks(range(len(ranked)), _labels(found, ranked), parse_math=False)
    ax.set_xlabel("mean channel score during the event")
    ax.invert_yaxis()


def _draw_matrix(ax: Axes, found: Any, event: Event, ranked: list[int]) -> None:
    peak = event.start + int(found.scores[event.start : event.stop].argmax())
    matrix, title, label = _matrix(found.model, found.data.sensors, peak)
    names = _labels(found, ranked)
    heatmap(ax, matrix[np.ix_(ranked, ranked)], label=label, rows=names, columns=names)
    plt.setp(ax.get_xticklabels(), rotation=35, ha="right", rotation_mode="anchor")
    if len(ranked) < len(matrix):
        title += f"\n{len(ranked)} likeliest of {len(matrix)} channels"
    ax.set_title(title, loc="center", size="small")


def _matrix(model: Any, X: Any, peak: int) -> tuple[Array, str, str]:
    if method_of(model) == "MSCRED":
        seen = model.explain(X, peak)
        scale = (seen.residual / seen.theta).sum(axis=(1, 2))[: model.scored_scales].argmax()
        title = f"Residual matrix at the peak, {model.windows[scale]}-row window"
        return seen.residual[scale], title, "residual"
    # The matrix is made from the rows before its own, so a spike shows in the next one.
    deviations = [model.explain(X, row).deviation for row in {peak, min(peak + 1, len(X) - 1)}]
    return max(deviations, key=np.sum), "Deviation matrix at the peak", "deviation"


def _labels(found: "Findings", channels: list[int]) -> list[str]:
    return [panels.short(found.data.sensors.columns[channel], 22, 1) for channel in channels]
