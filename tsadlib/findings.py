"""What a detector makes of a recording, in the file's own terms."""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import detrend

from tsadlib import metrics
from tsadlib.detector import Detector
from tsadlib.events import event_rows
from tsadlib.files.decisions import decisions
from tsadlib.files.notes import channel_name, count, row_range
from tsadlib.files.recording import Recording
from tsadlib.inputs import Array, as_table, match_columns
from tsadlib.steps import chunks

VUS_BUFFER = 100
METRICS = {
    "events_found": "Labelled events found",
    "events_missed": "Labelled events missed",
    "false_alarm_events": "False alarms (events)",
    "precision": "Precision (rows)",
    "recall": "Recall (rows)",
    "f1": "F1 (rows)",
    "vus_pr": f"VUS-PR (buffer {VUS_BUFFER})",
}
REMARKS = {
    "after_gap": "just after a gap in time",
    "filled_cells": "includes filled cells",
    "new_level_accepted": "ended when its level became the new normal",
}


class Findings:
    """Runs a fitted detector over a series.

    Parameters
    ----------
    model : Detector
    X : Recording, DataFrame or array of shape (time, channels)
    commands : optional
        As for ``model.detect``; a recording brings its own.
    baseline : Detector, optional
        A fitted detector to set beside the model, in place of its ``baseline_``.
    trained_rows : int
        How many first rows the model was trained on. They lead up to the rest, and are not judged.
    training : Recording, optional
        The file that the model was trained on, if it is another: ``decisions`` then has its rows.

    Attributes
    ----------
    data : Recording
        The rows that went through the model.
    values : ndarray of shape (len(data), channels)
        Their readings as the file has them, with any training cells that were set aside.
    scores, levels : ndarray of shape (len(data),)
    spans : list of Event
        The events, as rows of ``data``.
    events : list of Event
        The same events, as rows of the file.
    decisions : list of str
        Which channels are counters or have a season or a trend, and which rows were set aside.
    """

    def __init__(
        self,
        model: Detector,
        X: Any,
        *,
        commands: Any = None,
        baseline: Detector | None = None,
        trained_rows: int = 0,
        training: Recording | None = None,
    ) -> None:
        model.check_fitted()
        data = X if isinstance(X, Recording) else _as_recording(model, X, commands)
        self.trained_rows = trained_rows
        self.decisions = decisions(model, data if trained_rows else training)
        self.baseline = model.baseline_ if baseline is None else baseline
        self._computed: dict[str, Array] = {}
        self._lead_in = min(model.warmup_, trained_rows)
        first = trained_rows - self._lead_in
        self.values: Array = data.sensors.to_numpy()[first:]
        data = _mended(data, model, trained_rows)
        self._earlier, self.data = data.sensors.iloc[:first], data[first:]
        self.model = _following(model, self._earlier)
        judged = self.model.judge(self.data.sensors, commands=self.data.commands)
        self.scores, self.levels, self.spans = judged
        self.events = [self.data.locate(span, max(model.warmup_, 1)) for span in self.spans]

    @cached_property
    def baseline_findings(self) -> "Findings | None":
        """The baseline's findings on the same rows."""
        if self.baseline is None:
            return None
        other = Findings(_following(self.baseline, self._earlier), self.data.sensors)
        other.spans = [span for span in other.spans if span.stop > self._lead_in]
        return other

    def summary(self) -> str:
        """Say how many events there are, and which rows were not judged."""
        warmup, n_events = self.model.warmup_, len(self.events)
        unjudged = f"The first {warmup:,} rows could not be judged: they are the model's warm-up."
        if self.trained_rows:
            unjudged = f"The first {self.trained_rows:,} rows were for training, and not judged."
        elif not warmup:
            unjudged = "It has no warm-up, so every row was judged."
        found = count(n_events, "event") if n_events else "no events"
        judged = f"{count(len(self.data) - warmup, 'row')} of {self.data.name}"
        return f"{type(self.model).__name__} found {found} in {judged}. {unjudged}"

    def evaluate(self, other: "Findings | None" = None) -> dict[str, str]:
        """Return the main metrics as text, for these findings or others on the same rows."""
        if self.data.labels is None:
            return {}
        found, judged = other or self, slice(self._lead_in, None)
        alarms = event_rows(found.spans, len(self.data))[judged]
        result = metrics.evaluate(
            self.data.labels[judged], found.scores[judged], alarms, buffer=VUS_BUFFER
        )
        return {
            title: format(result[key], ".3f" if isinstance(result[key], float) else ",")
            for key, title in METRICS.items()
        }

    def described(self) -> Iterator[dict[str, str]]:
        """Yield each event in words, for people."""
        for event in self.events:
            remarks = [text for key, text in REMARKS.items() if event.details.get(key)]
            yield {
                "start": str(event.start_time),
                "end": str(event.end_time),
                "rows": row_range(event),
                "kind": event.details["kind"],
                "severity": format(
                    event.severity or 0, ",.2f" if (event.severity or 0) < 1e4 else ".1e"
                ),
                "causes": ", ".join(map(channel_name, event.causes[:3])),
                "remarks": "; ".join(remarks),
            }

    def per_channel(self, call: str) -> Array:
        """Return the model's ``forecast`` or ``channel_scores`` of the series, computed once."""
        if call not in self._computed:
            method = getattr(self.model, call)
            self._computed[call] = method(self.data.sensors, commands=self.data.commands)
        return self._computed[call]


def _mended(data: Recording, model: Detector, trained_rows: int) -> Recording:
    """Bridge the training cells that were set aside, lest they echo in the first judged rows."""
    if not (trained_rows and model.set_aside_):
        return data
    values = data.sensors.to_numpy(float, copy=True)
    names = list(data.sensors.columns if model.columns_ else range(model.n_features_in_))
    for event in model.set_aside_:
        start, stop = event.start, event.stop
        edges = [row for row in (start - 1, stop) if 0 <= row < trained_rows]
        for column in (values[:, names.index(cause)] for cause in event.causes):
            column[start:stop] = np.interp(range(start, stop), edges, column[edges])
            # A bare line would look like a sensor gone quiet, so it borrows the noise before it.
            if stop - start <= start:
                column[start:stop] += detrend(column[2 * start - stop : start])
    sensors = pd.DataFrame(values, data.sensors.index, data.sensors.columns)
    return replace(data, sensors=sensors)


def _following(model: Detector, rows: pd.DataFrame) -> Detector:
    """Return a model whose preparation and sensor checks have read these rows, without judging.

    A warm-up may be too short for them, or none: a rate needs the count before, a trend its line.
    """
    if rows.empty:
        return model
    model, table = copy(model), match_columns(as_table(rows), model.columns_, model.n_features_in_)
    model.preparation_, model.checks_ = deepcopy((model.preparation_, model.checks_))
    for chunk in chunks(len(rows)):
        readings = table.values[chunk]
        departures = model.preparation_.departures(readings, table.index, chunk)
        if model.checks_:
            model.checks_.start(model.sensitivity).update(departures, readings, len(readings))
    return model


def _as_recording(model: Detector, X: Any, commands: Any) -> Recording:
    table = match_columns(as_table(X), model.columns_, model.n_features_in_)
    n_rows = len(table.values)
    return Recording(
        name="the series",
        sensors=pd.DataFrame(table.values, table.index, table.names or model.columns_),
        commands=commands
        if commands is None or isinstance(commands, pd.DataFrame)
        else pd.DataFrame(np.asarray(commands), table.index, model.command_names_),
        labels=None,
        rows=np.arange(n_rows),
        filled=np.broadcast_to(False, table.values.shape),
        after_gap=np.zeros(n_rows, dtype=bool),
        timed=not isinstance(table.index, pd.RangeIndex | None),
    )
