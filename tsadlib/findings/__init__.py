"""What a detector makes of a recording, in the file's own terms."""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib.alarms.levels import JOIN
from tsadlib.detector import Detector
from tsadlib.events import Event, event_rows
from tsadlib.files import Recording, read
from tsadlib.files.decisions import decisions
from tsadlib.files.habits import Habits
from tsadlib.files.notes import count, row_range
from tsadlib.findings.absences import KINDS, OWN_SHARE, Absences, in_order
from tsadlib.findings.stand_ins import StandIns
from tsadlib.findings.training import Part, cross_fitted, trained_on
from tsadlib.inputs import Array, Table, as_table, channel_name, match_columns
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
        It may have missing cells, and a DataFrame may have text.
    commands : optional
        As for ``model.detect``; a recording brings its own.
    baseline : Detector, optional
        A fitted detector to set beside the model, in place of its ``baseline_``.
    trained_rows : int
        How many first rows the model was trained on. They lead up to the rest, and are not judged.
    training : Recording, optional
        The file that the model was trained on, if it is another: ``decisions`` then has its rows.
    cross_fit : bool
        Judge a history that has no clean period. ``model`` need not be fitted: each fifth of the
        rows is judged by a copy that is fitted to the rest, less the rows that a baseline suspects.

    Attributes
    ----------
    data : Recording
        The rows that went through the model.
    values : ndarray of shape (len(data), channels)
        Their readings as the file has them, with any training cells that were set aside.
    scores, levels : ndarray of shape (len(data),)
    spans : list of Event
        The events, as rows of ``data``, with those of silent sensors and of gaps.
    events : list of Event
        The same events, as rows of the file.
    decisions : list of str
        Which channels are counters or have a season or a trend, and which rows were set aside.
    trained_on : str
        The training rows in a sentence, as far as they are known.
    parts : list of (slice, Detector)
        The rows of ``data`` that each model judged. ``model`` is the first.

    Examples
    --------
    >>> from tsadlib import baselines
    >>> flow = np.random.default_rng(0).normal(size=1000)
    >>> flow[300:310], flow[700] = np.nan, 20
    >>> found = Findings(baselines.ZScore(), flow, cross_fit=True)
    >>> [(event.start, event.details["kind"]) for event in found.events]
    [(300, 'missing'), (700, 'spike')]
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
        cross_fit: bool = False,
    ) -> None:
        if not cross_fit:
            model.check_fitted()
        data = X if isinstance(X, Recording) else _as_recording(X, commands, model, cross_fit)
        if model.takes_commands and (cross_fit or {*data.modes} & {*(model.command_names_ or [])}):
            data = data.commanded()
        self.trained_rows, self._baseline = trained_rows, baseline
        self.parts = cross_fitted(model, data) if cross_fit else [Part(slice(0, len(data)), model)]
        model = self.parts[0].model
        normal = data[:trained_rows] if trained_rows else training
        self.trained_on = trained_on(normal) if normal else _remembered(model)
        self.decisions = decisions(model, data if cross_fit else normal, aside=not cross_fit)
        self.baseline = model.baseline_ if baseline is None else baseline
        self._lead_in = min(model.warmup_, trained_rows)
        first = trained_rows - self._lead_in
        self.values: Array = data.sensors.to_numpy()[first:]
        data = _mended(data, model, trained_rows)
        self._earlier, self.data = data.sensors.iloc[:first], data[first:]
        if cross_fit:
            self.trained_on = trained_on(data).replace("Trained on", "Trained part by part on")
        else:
            self.parts = [Part(slice(0, len(self.data)), model)]
        self.parts = [Part(rows, self._readied(rows, own)) for rows, own in self.parts]
        if self.data.filled.any():
            self.data = StandIns.start(self.parts[0].model)(model, self.data)
        self._judge()

    def _readied(self, rows: slice, model: Detector) -> Detector:
        before = self.data.sensors.iloc[: max(rows.start - model.warmup_, 0)]
        return _following(model, before if len(before) else self._earlier)

    def _call(self, part: Part, method: str, *more: Any) -> tuple[int, Any]:
        """Call a part's model on its rows, after a warm-up. Also return the first row it got."""
        data = self.data[(first := max(part.rows.start - part.model.warmup_, 0)) : part.rows.stop]
        beside = self.baseline is None and not part.model.takes_commands  # a commanded model
        commands = None if beside else data.commands
        return first, getattr(part.model, method)(data.sensors, *more, commands=commands)

    def _judge(self, with_absences: bool = True) -> None:
        self.model, self._computed = self.parts[0].model, dict[str, Any]()
        self.scores, self.levels = np.zeros((2, len(self.data)))
        spans: list[Event] = []
        for part in self.parts:
            first, (scores, levels, events) = self._call(part, "judge")
            own = slice(part.rows.start - first, None)
            self.scores[part.rows], self.levels[part.rows] = scores[own], levels[own]
            moved = [replace(e, start=e.start + first, stop=e.stop + first) for e in events]
            spans = _continued(spans, moved, part.rows.start)
        absences = Absences(max(self.model.warmup_, 1), self.data.habits)
        absent = absences.update(self.data) + absences.ongoing()
        spans = absent * with_absences + absences.sift(spans)
        self.spans = [e for e in in_order(spans) if max(e.stop, e.start + 1) > self._lead_in]
        self.events = [self.data.locate(span) for span in self.spans]

    def _with(self, parts: list[Part]) -> Self:
        other = copy(self)
        other.parts, other.baseline = parts, None
        vars(other).pop("baseline_findings", None)
        other._judge(with_absences=False)
        return other

    def with_settings(self, **settings: Any) -> Self:
        """Return the model's own events under another ``sensitivity``, say, without training."""
        return self._with([Part(rows, copy(m).set_params(**settings)) for rows, m in self.parts])

    @cached_property
    def baseline_findings(self) -> "Findings | None":
        """The baseline's own events on the same rows, without silent sensors and gaps."""
        if self.baseline is None:
            return None
        baselines = [(rows, self._baseline or model.baseline_) for rows, model in self.parts]
        return self._with([Part(rows, self._readied(rows, own)) for rows, own in baselines])

    @property
    def alarms(self) -> NDArray[np.int64]:
        """1 on the rows of ``data`` that the model flags. Silent sensors are no work of its own."""
        own = [span for span in self.spans if span.details["kind"] not in KINDS]
        return event_rows(own, len(self.data))

    def summary(self) -> str:
        """Say how many events there are, and which rows were not judged."""
        warmup, n_events = self.model.warmup_, len(self.events)
        unjudged = f"The first {warmup:,} rows could not be judged: they are the model's warm-up."
        if self.trained_rows:
            unjudged = f"The first {self.trained_rows:,} rows were for training, and not judged."
        elif not warmup:
            unjudged = "It has no warm-up, so every row was judged."
        if len(self.parts) > 1:
            unjudged += f" Each of {len(self.parts)} parts was judged by a model of the others."
        found = count(n_events, "event") if n_events else "no events"
        judged = f"{count(len(self.data) - warmup, 'row')} of {self.data.name}"
        return f"{type(self.model).__name__} found {found} in {judged}. {unjudged}"

    def evaluate(self, other: "Findings | None" = None) -> dict[str, str]:
        """Return the main metrics as text, for these findings or others on the same rows."""
        from tsadlib import metrics  # slow to import, and seldom needed

        if self.data.labels is None:
            return {}
        found, judged = other or self, slice(self._lead_in, None)
        labels, scores, alarms = (x[judged] for x in (self.data.labels, found.scores, found.alarms))
        result = metrics.evaluate(labels, scores, alarms, buffer=VUS_BUFFER)
        return {
            title: format(result[key], ".3f" if isinstance(result[key], float) else ",")
            for key, title in METRICS.items()
        }

    def described(self) -> Iterator[dict[str, str]]:
        """Yield each event in words, for people."""
        return map(in_words, self.events)

    def explain(self, rows: slice) -> Any:
        """Return what the model that judged the middle of these rows of ``data`` saw in them."""
        middle = (rows.start + rows.stop - 1) // 2
        judged, model = [part for part in self.parts if part.rows.start <= middle][-1]
        first = max(min(judged.start, rows.start) - model.warmup_, 0)
        data = self.data[first:]
        own = slice(rows.start - first, rows.stop - first)
        return model.explain(data.sensors, own, commands=data.commands)

    def per_channel(self, call: str) -> Any:
        """Return the model's ``forecast``, ``expected`` or ``channel_scores``, computed once."""
        if call not in self._computed:
            results = [(part.rows.start, *self._call(part, call)) for part in self.parts]
            pieces = [own[start - first :] for start, first, own in results if own is not None]
            self._computed[call] = np.concatenate(pieces) if pieces else None
        return self._computed[call]


def in_words(event: Event) -> dict[str, str]:
    """Return an event's fields for people. A cause with hardly a share in it is left out."""
    shares = list(zip(map(channel_name, event.causes), event.details["shares"], strict=True))
    causes = shares[:1] + [pair for pair in shares[1:3] if pair[1] >= OWN_SHARE]
    severity = event.severity or 0
    return {
        "start": str(event.start_time),
        "end": str(event.end_time),
        "rows": row_range(event),
        "kind": event.details["kind"],
        "severity": format(severity, ",.2f" if severity < 1e4 else ".1e"),
        "causes": ", ".join(f"{name} {share:.0%}" for name, share in causes),
        "summary": event.details["summary"],
        "remarks": "; ".join(text for key, text in REMARKS.items() if event.details.get(key)),
    }


def _remembered(model: Detector) -> str:
    rows = model.trained_on_
    if (sentence := Habits.of(model).trained_on) or rows is None:
        return sentence
    when = f", from {rows.start_time} to {rows.end_time}" * (rows.start_time is not None)
    return f"Trained on {count(rows.stop, 'row')}{when}."


def _continued(events: list[Event], later: list[Event], edge: int) -> list[Event]:
    """Add the next part's events. One that picks up a fault at the edge goes on with its event."""
    events, latest = list(events), {event.causes[0]: n for n, event in enumerate(events)}
    for event in later:
        n = latest.get(event.causes[0], -1)
        if n >= 0 and (last := events[n]).start < edge and event.start < last.stop + JOIN:
            severity = max(last.severity or 0, event.severity or 0)
            events[n] = replace(last, stop=event.stop, end_time=event.end_time, severity=severity)
        else:
            latest[event.causes[0]] = len(events)
            events.append(event)
    return events


def _mended(data: Recording, model: Detector, trained_rows: int) -> Recording:
    """Bridge the training cells that were set aside, lest they echo in the first judged rows."""
    if not (trained_rows and model.set_aside_):
        return data
    from scipy.signal import detrend  # slow to import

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


def _as_recording(X: Any, commands: Any, model: Detector, unfitted: bool) -> Recording:
    like = None if unfitted else model
    if isinstance(X, pd.DataFrame) and any(kind.kind not in "biuf" for kind in X.dtypes):
        return read(X, like=like)
    plain = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X, float))
    raw = plain.astype(float).set_axis(X.index) if isinstance(X, pd.Series) else plain.astype(float)
    if like is not None:
        names = raw.columns.tolist() if isinstance(X, pd.DataFrame) else None
        table = match_columns(Table(raw.to_numpy(), names), like.columns_, like.n_features_in_)
        raw = pd.DataFrame(table.values, raw.index, table.names or like.columns_)
    n_sensors, timed = raw.shape[1], not isinstance(raw.index, pd.RangeIndex)
    flags = model.check_commands(commands, Table(raw.to_numpy(), index=raw.index))
    names = flags.names or getattr(like, "command_names_", None)
    raw = pd.concat([raw, pd.DataFrame(flags.values, raw.index, names)], axis=1)
    return Recording.of(raw, n_sensors, Habits.of(like), timed)
