"""A row's road, written once: checked, prepared, scored by a method, judged, and told as events.

A batch call is one update of a fresh stream. All that is remembered on the way is plain data.
"""

from bisect import insort
from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from tsadlib import saving
from tsadlib.alarms.checks import LONG
from tsadlib.alarms.joining import Alarms
from tsadlib.alarms.journal import Journal
from tsadlib.alarms.summary import describe
from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array, Table, as_rows, match_columns
from tsadlib.preparation.treatments import Preparation
from tsadlib.smoothing import Smoother
from tsadlib.steps import Context, Scored, chunks
from tsadlib.threads import one_thread


class Step(NamedTuple):
    """One chunk of a table on its way down the road."""

    chunk: slice
    readings: Array  # with counters as rates
    departures: Array
    rows: slice  # those of the chunk that are past the warm-up
    scored: Scored


@dataclass(eq=False)
class Scorer(State):
    """The first half of the road, from checked rows to scores. A method never sees its warm-up."""

    preparation: Preparation
    context: Context
    memory: Any
    smoothers: list[Smoother]  # of the score, and of the channels' parts in it
    n_rows: int = 0

    @classmethod
    def start(cls, model: Any) -> "Scorer":
        """Begin a series."""
        starts = (model.typical_score_, model.typical_channel_scores_) if model.calibrated else ()
        smoothers = [Smoother(model.smoothing, start) for start in starts]
        return cls(
            deepcopy(model.preparation_), Context(model.warmup_), model.new_memory(), smoothers
        )

    def run(self, model: Any, table: Table, flags: Table) -> Iterator[Step]:
        """Prepare and score a table, a chunk at a time."""
        for chunk in chunks(len(table.values)):
            values, too_early = table.values[chunk], max(model.warmup_ - self.n_rows, 0)
            scored = Scored(np.empty(0), np.empty((0, values.shape[1])))
            with one_thread():
                readings, departures = self.preparation.advance(values, table.index, chunk)
                rows = self.context(model.scale(departures, flags.values[chunk]))
                self.n_rows += len(values)
                if too_early < len(values):
                    scored = self._smooth(checked_scores(model, rows[too_early:], self.memory))
            judged = slice(chunk.stop - len(scored.scores), chunk.stop)
            yield Step(chunk, readings, departures, judged, scored)

    def _smooth(self, scored: Scored) -> Scored:
        if not self.smoothers:
            return scored
        score, parts = self.smoothers
        return Scored(score(scored.scores), parts(scored.channel_scores), scored.evidence)


def checked_scores(model: Any, rows: Array, memory: Any) -> Scored:
    """Call a method's ``score_rows``, and say what is wrong if it breaks its promise."""
    scored = model.score_rows(rows, memory)
    shape = (len(rows) - model.warmup_, model.n_features_in_)
    if not isinstance(scored, Scored):
        wrong = f"a {type(scored).__name__}"
    elif (np.shape(scored.scores), np.shape(scored.channel_scores)) != (shape[:1], shape):
        wrong = f"shapes {np.shape(scored.scores)} and {np.shape(scored.channel_scores)}"
    elif not np.isfinite(scored.scores.sum() + scored.channel_scores.sum()):
        wrong = "NaN or inf"
    else:
        return scored
    raise ValueError(
        f"{type(model).__name__}.score_rows returned {wrong}. For {len(rows)} rows, of which the "
        f"first {model.warmup_} (warmup_) are history, it must return a Scored of finite arrays "
        f"with shapes {shape[:1]} and {shape}."
    )


@dataclass(eq=False, repr=False)
class Stream(State):
    """Scores rows in chunks of any size, in bounded time and memory per row.

    Made by ``model.stream()``. Scores equal those of ``decision_function`` on all the rows so
    far, and after ``close`` the events equal those of ``detect``. ``save``, ``pickle`` and
    ``deepcopy`` each keep all that it remembers, so that the copy goes on exactly as it would.

    Attributes
    ----------
    events : list of Event
        The events that are over and final, in order of their start. Rows count from the stream's
        first. The list is the caller's to clear.
    n_rows : int
        Rows taken so far.

    Examples
    --------
    >>> from tsadlib import baselines
    >>> stream = baselines.ZScore().fit(np.tile([-1.0, 1.0], 100)).stream()
    >>> stream.update([1.0, 9.0]).tolist(), len(stream.ongoing), len(stream.events)
    ([1.0, 9.0], 1, 0)
    >>> scores = stream.update(np.tile([-1.0, 1.0], 50))
    >>> len(stream.ongoing), len(stream.events)
    (0, 1)
    """

    model: Any
    scorer: Scorer = field(init=False)
    alarms: Alarms = field(init=False)
    events: list[Event] = field(init=False, default_factory=list)
    names: list[Any] | None = field(init=False, default=None)
    journal: Journal = field(init=False, default_factory=Journal)
    closed: bool = field(init=False, default=False)

    def __post_init__(self) -> None:
        self.model = model = copy(self.model)  # so that a refit does not disturb the stream
        self.scorer = Scorer.start(model)
        self.alarms = model.new_alarms()

    @property
    def n_rows(self) -> int:
        return self.scorer.n_rows

    @property
    def ongoing(self) -> list[Event]:
        """The events that have begun and are not final. Act on these. They may grow or merge."""
        return [self._tell(event) for event in self.alarms.ongoing()]

    def update(self, X: Any, *, commands: Any = None) -> Array:
        """Take the next rows, and return their scores. Rows that are refused change nothing.

        Besides a table, ``X`` and ``commands`` can be a single row: a 1-D array, a dict by column
        name, or a row of a DataFrame.
        """
        if self.closed:
            raise ValueError("This stream is closed; model.stream() starts another.")
        model = self.model
        table, flags = model.check_rows(
            as_rows(X, model.n_features_in_, model.columns_ or self.names),
            as_rows(commands, model.n_commands_, model.command_names_),
        )
        return self.advance(match_columns(table, self.names, model.n_features_in_), flags)[0]

    def close(self) -> list[Event]:
        """End the series, which makes the ongoing events final, and return ``events``."""
        if not self.closed:
            self.advance(Table(np.empty((0, 0))), Table(np.empty((0, 0))), last=True)
        return self.events

    def save(self, path: str | PathLike[str]) -> None:
        """Write the stream and its model to one file, from which ``tsadlib.load`` resumes it."""
        saving.save(self, path)

    def advance(self, table: Table, flags: Table, last: bool = False) -> tuple[Array, Array]:
        """Take checked rows down the road; return their scores, and the levels now decided."""
        self.names = table.names or self.names
        scores, levels = np.zeros(len(table.values)), [np.empty(0)]
        for step in self.scorer.run(self.model, table, flags):
            scores[step.rows] = step.scored.scores
            levels.append(self._judge(step, table))
            self._take_events(table.index, step.chunk.stop)
        if last:
            self.closed = True
            levels.append(self.alarms.rule.close())
            self._take_events(table.index, len(table.values))
        return scores, np.concatenate(levels)

    def _judge(self, step: Step, table: Table) -> Array:
        early, alarms = step.rows.start - step.chunk.start, self.alarms
        seen = {"readings": step.readings[early:]}
        if alarms.checks:
            with one_thread():
                residuals = alarms.checks.update(step.departures, table.values[step.chunk], early)
            seen |= {"departures": step.departures[early:], "residuals": residuals}
        if step.scored.evidence is not None:
            seen["evidence"] = step.scored.evidence
        self.journal.add(range(alarms.n_rows, alarms.n_rows + len(step.scored.scores)), seen)
        return alarms.update(step.scored)

    def _take_events(self, index: Any, n_read: int) -> None:
        """Tell the events that are final, and forget what no other can need."""
        over, alarms = self.alarms.take(self.closed), self.alarms.unfinished()
        # An alarm that is yet to come may start, or end, in these.
        latest = range(max(self.alarms.n_decided - LONG - 1, 0), self.alarms.n_rows)
        if index is not None or self.journal.times:
            edges = [(e.start, e.stop - 1) for e in over] + [(a.start, a.end - 1) for a in alarms]
            rows = [*(row for pair in edges for row in pair), *latest]
            self.journal.keep_times(rows, index, self.n_rows - self.model.warmup_ - n_read)
        for event in over:
            insort(self.events, self._tell(event), key=lambda event: event.start)
        self.journal.keep(alarms, latest)

    def _tell(self, event: Event) -> Event:
        """Describe an event, in the caller's rows, times and column names."""
        model, journal, names = self.model, self.journal, self.names
        first, last = journal.times.get(event.start), journal.times.get(event.stop - 1)
        interval, n_rows = model.interval_, event.stop - event.start
        if isinstance(first, datetime) and isinstance(last, datetime) and n_rows > 1:
            interval = (last - first).total_seconds() / (n_rows - 1)  # with any gaps
        details = describe(event, journal.read(event.start, event.stop), model, names, interval)
        if "evidence" in journal.arrays:  # up to the row at which a stream would know of its end
            evidence = journal.read(event.start, event.stop + self.alarms.join)["evidence"]
            details |= model.diagnose(event, evidence)
        causes = event.causes if names is None else [names[i] for i in event.causes]
        start, stop = event.start + model.warmup_, event.stop + model.warmup_
        return Event(start, stop, event.severity, causes, first, last, event.details | details)
