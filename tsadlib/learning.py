"""The road of the training rows: joined, cleaned and scaled, taught to a method, and held out."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from tsadlib.alarms.calibration import hold_out
from tsadlib.alarms.checks import SensorChecks
from tsadlib.catalogue import find
from tsadlib.events import Event, event_rows
from tsadlib.inputs import Table, as_seconds, as_table, match_columns, match_commands
from tsadlib.preparation.cleaning import BRIEF, Cleaned
from tsadlib.preparation.sampling import sample
from tsadlib.preparation.scaling import Scaler
from tsadlib.steps import Scored, Training, chunks
from tsadlib.stream import checked_scores

SHORTEST_SECTION = 160  # rows, of which a fifth is held out


def are_runs(X: Any, model: Any) -> bool:
    """Tell a list of runs from a list of rows, which is one table."""
    if not (isinstance(X, list | tuple) and X):
        return False
    return np.ndim(X[0]) == 2 or (getattr(X[0], "ndim", 0) == 1 and len(X) < model.rows_needed())


def read_runs(model: Any, X: Any, commands: Any) -> dict[int, tuple[Table, Table]]:
    """Check the training rows. Return each run that is long enough, and its commands, by number."""
    if not are_runs(X, model):
        table = as_table(X)
        model.check_size(*table.values.shape)
        return {0: (table, model.check_commands(commands, table))}
    if commands is not None and not (isinstance(commands, Sequence) and len(commands) == len(X)):
        raise ValueError(f"X has {len(X)} runs, so commands must be a list of as many tables.")
    tables = [as_table(run, f"Run {number}") for number, run in enumerate(X)]
    model.check_size(*max(table.values.shape for table in tables), what="The longest run")
    runs = {}
    for number, table in enumerate(tables):
        if (n_rows := len(table.values)) >= model.rows_needed():
            runs[number] = table, model.check_commands(commands and commands[number], table)
        else:
            needs = f"{type(model).__name__} needs {model.rows_needed()}"
            warnings.warn(
                f"Run {number} is skipped: it has {n_rows} rows, and {needs}.", stacklevel=4
            )
    model.skipped_runs_ = [number for number in range(len(X)) if number not in runs]
    return runs


def joined(runs: dict[int, Table], what: str = "Run") -> Table:
    """Put runs end to end, with their columns in the order of the first."""
    first, *later = runs.values()
    if not later:
        return first
    like_first = first.names, first.values.shape[1]
    values = [match_columns(run, *like_first, f"{what} {n}").values for n, run in runs.items()]
    indexes: list[Any] = [run.index for run in runs.values()]
    if getattr(first.index, "tz", None):
        indexes = [i.tz_convert(indexes[0].tz) if getattr(i, "tz", None) else i for i in indexes]
    timed = [as_seconds(index) is not None for index in indexes]
    index = indexes[0].append(indexes[1:]) if all(timed) else None
    if any(timed) and as_seconds(index) is None:
        raise ValueError("The runs' indexes differ in kind: give all of them times, or none.")
    return Table(np.concatenate(values), first.names, index)


def learn(model: Any, X: Any, commands: Any) -> Any:
    """Fit a new model, and the simple one that a report sets beside it."""
    model.skipped_runs_ = []
    runs = read_runs(model, X, commands)
    table = joined({number: run for number, (run, _) in runs.items()})
    flags = joined({number: run for number, (_, run) in runs.items()}, "The commands of run")
    starts = [0, *accumulate(len(run.values) for run, _ in runs.values())][:-1]

    columns, commanded = table.names or range(table.values.shape[1]), flags.values.shape[1] > 0
    asked = model.asked_treatments(columns, commanded)
    n_rows, index = len(table.values), table.index
    bare = not (model.preparation or isinstance(model.preparation, Mapping))
    rows = np.arange(n_rows) if bare else sample(table.values, index, asked)
    if len(rows) < n_rows:
        table, flags = table.take(rows), flags.take(rows)
    firsts = np.flatnonzero(np.diff(np.searchsorted(starts, rows, "right"), prepend=0)).tolist()
    cuts = (1 + np.flatnonzero(np.diff(rows) > 1)).tolist()
    cleaned = Cleaned.of(table.values, table.index, asked, commanded, firsts, cuts)
    for i, words in asked.items():
        if "season" in words and "season" not in cleaned.preparation.describe(i):
            raise ValueError(
                f"Column {columns[i]!r} cannot have a season: that takes two days, weeks or "
                "years of training rows, with four or more rows in each."
            )

    def dated(event: Event) -> Event:
        if index is None or not cleaned.preparation.interval:
            return event
        times = index[event.start : event.stop]
        return replace(event, start_time=times.min(), end_time=times.max())

    sampled = {"sampled": len(rows)} if len(rows) < n_rows else {}
    model.trained_on_, model.set_aside_ = dated(Event(0, n_rows, details=sampled)), []
    for event in cleaned.set_aside:
        first = int(rows[event.start])
        event = replace(event, start=first, stop=first + event.stop - event.start)
        run = int(np.searchsorted(starts, event.start, "right")) - 1
        event = replace(dated(event), causes=[columns[i] for i in event.causes])
        if len(runs) + len(model.skipped_runs_) > 1:
            start, stop = event.start - starts[run], event.stop - starts[run]
            event = replace(event, start=start, stop=stop, details={"run": list(runs)[run]})
        model.set_aside_.append(event)

    model.checks_ = SensorChecks.fit(cleaned) if model.checks else None
    _teach(model, table, flags, cleaned)
    simple = find("OutOfLimits" if type(model) is find("Mahalanobis") else "Mahalanobis")()
    if len(table.values) >= simple.rows_needed():
        simple.set_params(preparation=model.preparation)
        simple.checks_ = None  # they would only agree with this model's
        for name in ("trained_on_", "skipped_runs_", "set_aside_"):
            setattr(simple, name, getattr(model, name))
        model.baseline_ = _teach(simple, table, match_commands(None, table), cleaned)
    return model


def _teach(model: Any, table: Table, flags: Table, cleaned: Cleaned) -> Any:
    """Learn the scales, the method, and the level of its score."""
    model.n_features_in_, model.columns_ = table.values.shape[1], table.names
    model.n_commands_, model.command_names_ = flags.values.shape[1], flags.names
    model.preparation_, model.interval_ = cleaned.preparation, cleaned.preparation.interval
    model.restless_ = cleaned.restless if model.checks else None
    model.warmup_, model.baseline_, model._fitted_with = 0, None, model.get_params(deep=False)
    model.scaler_ = model.make_scaler(cleaned.departures)
    if model.takes_commands:
        # A command that never changed in training has taught nothing, so it is held at 0.
        model.command_scaler_ = replace(Scaler.min_max(flags.values), flat_step=0.0)
    rows = model.scale(cleaned.departures, flags.values)
    long = [event for event in cleaned.set_aside if event.stop - event.start > BRIEF]
    usable, least = event_rows(long, len(rows)) == 0, max(model.rows_needed(), SHORTEST_SECTION)
    held_out = hold_out(rows[:, : model.n_features_in_], usable, least)
    data = Training(rows, held_out, usable, cleaned.starts)
    scored = model.learn(data)
    if model.calibrated:
        model.calibrate(scored if isinstance(scored, Scored) else _score_held_out(model, data))
    return model


def _score_held_out(model: Any, data: Training) -> Scored:
    parts, warmup = [], model.warmup_
    for rows in data.held_out_stretches(warmup):
        memory = model.new_memory()
        for chunk in chunks(len(rows) - warmup):
            parts.append(checked_scores(model, rows[chunk.start : chunk.stop + warmup], memory))
    if not parts:
        raise ValueError(f"X has {len(data.rows)} rows, too few for {warmup} of warm-up.")
    return Scored.join(parts)
