"""What there is to show of some findings: lines over time, and what the method saw in an event."""

from dataclasses import fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib.events import Event, event_rows
from tsadlib.findings import Findings
from tsadlib.findings.absences import KINDS as ABSENCES
from tsadlib.findings.absences import OWN_SHARE
from tsadlib.inputs import Array, channel_name
from tsadlib.steps import chunks

MOST_CHANNELS, MATRIX_SIZE = 6, 10
AT_A_TIME = 2**24  # readings, which keeps within the limit of `explain`
MARGIN = 100  # rows on each side of an event


class Seen(NamedTuple):
    """A method's evidence on some channels: a matrix of their pairs, or one value for each."""

    values: Array
    title: str
    label: str
    names: list[str]


def extremes(values: NDArray[Any], bins: int) -> NDArray[np.intp]:
    """Return the rows to draw: each bin's lowest and highest, so that no spike is lost.

    >>> extremes(np.array([0, 1, 9, 2, 3, 3, -4, 5]), bins=2).tolist()
    [0, 2, 6, 7]
    """
    size = -(-len(values) // bins)
    blocks = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    chosen = np.stack([np.fmin(blocks, np.inf).argmin(1), np.fmax(blocks, -np.inf).argmax(1)])
    return np.unique(chosen + size * np.arange(len(blocks)))


class Exhibits:
    """What the page and the figures both show. A channel is its place among the sensors."""

    def __init__(self, found: Findings) -> None:
        self.found, self.model, self.data = found, found.model, found.data
        self.places = {name: place for place, name in enumerate(self.data.sensors)}
        self.trained_places = self.model.callers_order(self.data.sensors)
        treatments = list(self.model.treatments_.values())
        self.counters = ["counter" in treatments[place] for place in self.trained_places]
        self.names = [channel_name(name) for name in self.places]
        self.titles = [
            name + " (rise since the row before)" * counter
            for name, counter in zip(self.names, self.counters, strict=True)
        ]
        self.worst = sorted(range(len(found.spans)), key=lambda n: -(found.spans[n].severity or 0))
        self.alarms, kind = found.alarms, self.model.evidence
        self.forecasts = kind is not None and "forecast" in [part.name for part in fields(kind)]

    def channels(self, event: Event) -> list[int]:
        """Return an event's first cause, its partner if any, and two more that share the blame."""
        others = zip(event.causes[1:3], event.details["shares"][1:3], strict=True)
        names = [*event.causes[:1], event.details.get("partner")]
        names += [name for name, share in others if share >= OWN_SHARE]
        return [self.places[name] for name in dict.fromkeys(names) if name in self.places]

    def overview(self) -> list[int]:
        """Return the first causes of the worst events, and then the first of the other channels."""
        blamed = [i for n in self.worst for i in self.channels(self.found.spans[n])[:1]]
        return sorted(list(dict.fromkeys([*blamed, *self.places.values()]))[:MOST_CHANNELS])

    def around(self, event: Event) -> slice:
        """Return an event's rows, with enough on each side to show what is usual."""
        margin = min(max(3 * (event.stop - event.start), 30), MARGIN)
        return slice(max(event.start - margin, 0), min(event.stop + margin, len(self.data)))

    def strips(self) -> dict[str, NDArray[Any]]:
        """Flag the rows in events, in the baseline's, and in labelled faults."""
        other = self.found.baseline_findings
        flags = {
            "events": event_rows(self.found.spans, len(self.data)),
            "baseline": other.alarms if other else None,
            "labels": self.data.labels,
        }
        return {name: rows for name, rows in flags.items() if rows is not None}

    def lines(self, channel: int | None) -> dict[str, Array]:
        """Return a channel's lines, or for None the score's. NaN leaves a hole.

        The usual range is ``expected`` give or take ``reach``. A counter is given by its rise:
        beside its total, or its rise over a silence, no fault of its rate could be seen.
        """
        if channel is None:
            found = self.found
            return {"score": self._judged(found.scores), "level": self._judged(found.levels)}
        values = np.where(self.data.filled[:, channel], np.nan, self.found.values[:, channel])
        last = np.where(self.data.after_gap, np.nan, np.r_[np.nan, values[:-1]])
        before = last if self.counters[channel] else 0.0
        lines = {"reading": values - before}
        for role, table in self._guesses.items():
            lines[role] = self._judged(table[:, channel] - before)
        if "expected" in lines:
            lines["reach"] = np.empty(len(values))
            for rows, model in self.found.parts:
                assert model.expected_band_ is not None
                lines["reach"][rows] = model.expected_band_[self.trained_places[channel]]
            return lines
        low, high = pd.Series(lines["reading"][self.alarms == 0]).quantile([0.01, 0.99])
        usual = {"expected": (low + high) / 2, "reach": (high - low) / 2}
        return lines | {role: np.full(len(values), value) for role, value in usual.items()}

    def seen(self, event: Event) -> Seen | None:
        """Return a method's matrix at an event's peak, or else each channel's part in its score."""
        rows = slice(event.start, event.stop)
        if self.forecasts or event.details["kind"] in ABSENCES:
            return None
        peak = rows.start + int(self.found.scores[rows].argmax())
        # A matrix that is made from the rows before its own shows a spike in the next row.
        matrix = self.found.explain(slice(peak, peak + 2)).matrix() if self.model.evidence else None
        values, title, label = matrix or (
            self.found.per_channel("channel_scores")[rows].mean(axis=0),
            "Each sensor's part in the score",
            "mean during the event",
        )
        strongest = np.argsort(-np.abs(values).reshape(len(values), -1).sum(axis=1)).tolist()
        shown = list(dict.fromkeys(self.channels(event) + strongest))[:MATRIX_SIZE]
        if len(shown) < len(values):
            title += f" ({len(shown)} of {len(values)} sensors)"
        cells = values[np.ix_(*[shown] * values.ndim)]
        return Seen(cells, title, label, [self.names[i] for i in shown])

    @cached_property
    def _guesses(self) -> dict[str, Array]:
        guesses = {}
        if self.model.checks_:
            guesses["expected"] = self.found.per_channel("expected")
        if self.forecasts:
            forecast = guesses["forecast"] = np.empty(self.found.values.shape)
            for part, _ in self.found.parts:
                for piece in chunks(part.stop - part.start, AT_A_TIME // len(self.names)):
                    rows = slice(part.start + piece.start, part.start + piece.stop)
                    forecast[rows] = self.found.explain(rows).forecast
        return guesses

    def _judged(self, line: Array) -> Array:
        return np.where(np.arange(len(line)) < self.model.warmup_, np.nan, line)
