"""Signals, scores and ranges of rows on a shared time axis."""

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from tsadlib.events import Ranges, as_ranges
from tsadlib.plots.style import COLOURS, LINES

_SPANS: dict[str, dict[str, Any]] = {
    # The edge keeps a range of one row visible in a long series.
    "anomaly": {
        "label": "true anomaly",
        "facecolor": to_rgba(COLOURS["anomaly"], 0.16),
        "edgecolor": to_rgba(COLOURS["anomaly"], 0.4),
        "zorder": 0,
    },
    "alarm": {
        "label": "alarm",
        "facecolor": to_rgba(COLOURS["alarm"], 0.45),
        "edgecolor": COLOURS["alarm"],
        "hatch": "////",
        "ymin": 0.9,
    },
}


def shade(
    ax: Axes, ranges: Ranges, role: Literal["anomaly", "alarm"] = "anomaly", **style: Any
) -> None:
    """Mark rows: true anomalies as a tinted band, alarms as a hatched strip along the top.

    The x axis counts rows. ``ranges`` are Events, ``[start, stop)`` pairs, or a flag for each row,
    and ``role`` says which of the two they are. ``style``, such as another ``label``, goes to
    ``ax.axvspan``.

    >>> fig, ax = plt.subplots()
    >>> shade(ax, [(10, 20), (50, 55)], "alarm")
    >>> len(ax.patches)
    2
    """
    if role not in _SPANS:
        raise ValueError(f"role must be 'anomaly' or 'alarm', not {role!r}.")
    style = {"linewidth": 0.8} | _SPANS[role] | style
    for start, stop in as_ranges(ranges):
        ax.axvspan(start - 0.5, stop - 0.5, **style)
        style["label"] = None


def legend(fig: Figure, columns: int = 5) -> None:
    """Put one legend above a figure, with each label of its axes once.

    >>> fig, axes = plt.subplots(2, layout="constrained")
    >>> lines = [ax.plot([1, 2], label="signal") for ax in axes]
    >>> legend(fig)
    >>> len(fig.legends[0].texts)
    1
    """
    entries = {}
    for ax in fig.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries[label] = handle
    if entries:
        fig.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)


def overview(
    signal: ArrayLike,
    scores: ArrayLike | None = None,
    level: ArrayLike | None = None,
    *,
    prediction: ArrayLike | None = None,
    anomalies: Ranges = (),
    alarms: Ranges = (),
    names: Sequence[str] | None = None,
    rows: slice = slice(None),
) -> tuple[Figure, list[Axes]]:
    """Stack one panel per channel above a panel of scores and their alarm level; return them all.

    Parameters
    ----------
    signal : array of shape (time,) or (time, channels)
        At most 12 channels.
    scores : array of shape (time,), optional
        Drawn in a last panel of their own.
    level : float or array of shape (time,), optional
        The alarm level, drawn over the scores.
    prediction : array shaped like ``signal``, optional
        Drawn over each channel.
    anomalies, alarms
        As for :func:`shade`. Alarms are marked on the last panel.
    names : list of str, optional
        The channels' axis labels.
    rows : slice
        The rows to draw. They keep their numbers.

    Examples
    --------
    >>> fig, axes = overview([1, 1, 9, 1], scores=[0, 0, 8, 0], level=3, alarms=[(2, 3)])
    >>> [ax.get_ylabel() for ax in axes]
    ['value', 'score']
    """
    values = np.asarray(signal, dtype=float)
    values = values.reshape(len(values), -1)
    n_rows, n_channels = values.shape
    if n_channels > 12:
        raise ValueError(f"{n_channels} channels are too many to read; choose at most 12.")
    for name, series in [("scores", scores), ("prediction", prediction)]:
        if series is not None and len(np.asarray(series)) != n_rows:
            raise ValueError(f"{name} must have one row for each of the signal's {n_rows}.")
    if names is None:
        names = ["value"] if n_channels == 1 else [f"channel {i}" for i in range(n_channels)]

    t = np.arange(n_rows)[rows]
    heights = [1.5 if n_channels == 1 else 0.95] * n_channels + [1.3] * (scores is not None)
    fig, grid = plt.subplots(
        len(heights),
        sharex=True,
        squeeze=False,
        figsize=(7, sum(heights) + 0.8),
        height_ratios=heights,
        layout="constrained",
    )
    axes = list(grid[:, 0])
    for i, (ax, name) in enumerate(zip(axes[:n_channels], names, strict=True)):
        ax.plot(t, values[t, i], label="signal", **LINES["signal"])
        if prediction is not None:
            predicted = np.reshape(prediction, values.shape)[t, i]
            ax.plot(t, predicted, label="prediction", **LINES["prediction"])
        ax.set_ylabel(name, parse_math=False)
    if scores is not None:
        axes[-1].plot(t, np.asarray(scores)[t], label="score", **LINES["score"])
        axes[-1].set_ylabel("score")
    if level is not None:
        levels = np.broadcast_to(level, n_rows)[t]
        axes[-1].plot(t, levels, label="alarm level", **LINES["threshold"])
    for ax in axes:
        shade(ax, anomalies)
    shade(axes[-1], alarms, "alarm")
    axes[-1].margins(y=0.15)
    axes[-1].set(xlabel="row $t$", xlim=(t[0] - 0.5, t[-1] + 0.5))
    fig.align_ylabels()
    legend(fig, columns=6)
    return fig, axes
