"""A row's road, written once: checked, prepared, scored by a method, judged, and told as events.

A batch call is one update of a fresh stream. All that is remembered on the way is plain data.
"""

from bisect import insort
from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from tsadlib import saving
from tsadlib.alarms.checks import LONG, SensorChecks
from tsadlib.alarms.joining import Alarms
from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array, Table, as_rows, match_columns
from tsadlib.preparation.treatments import Preparation
from tsadlib.smoothing import Smoother
from tsadlib.steps import Context, Scored, chunks
from tsadlib.threads import one_thread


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

    def run(
        self, model: Any, table: Table, flags: Table, checks: SensorChecks | None = None
    ) -> Iterator[tuple[slice, Scored]]:
        """Yield the table's rows that are past the warm-up, a chunk at a time, and their scores."""
        for chunk in chunks(len(table.values)):
            readings, too_early = table.values[chunk], max(model.warmup_ - self.n_rows, 0)
            with one_thread():
                departures = self.preparation.departures(readings, table.index, chunk)
                if checks is not None:
                    checks.update(departures, readings, too_early)
                rows = self.context(model.scale(departures, flags.values[chunk]))
                self.n_rows += len(readings)
                if too_early >= len(readings):
                    continue
                scored = checked_scores(model, rows[too_early:], self.memory)
            yield slice(chunk.start + too_early, chunk.stop), self._smooth(scored)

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
    times: dict[int, Any] = field(init=False, default_factory=dict)  # of rows that events may need
    closed: bool = field(init=False, default=False)

    def __post_init__(self) -> None:
        self.model = model = copy(self.model)  # so that a refit does not disturb the stream
        self.scorer = Scorer.start(model)
        self.alarms = model.new_events()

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
        scores, levels, over = np.zeros(len(table.values)), [np.empty(0)], []
        for rows, scored in self.scorer.run(self.model, table, flags, self.alarms.checks):
            scores[rows] = scored.scores
            levels.append(self.alarms.update(scored))
            over += self.alarms.take(last=False)
        if last:
            self.closed = True
            levels.append(self.alarms.rule.close())
            over += self.alarms.take(last=True)
        if table.index is not None or self.times:
            self._keep_times(table, over + self.alarms.unfinished())
        for event in over:
            insort(self.events, self._tell(event), key=lambda event: event.start)
        return scores, np.concatenate(levels)

    def _keep_times(self, table: Table, events: list[Event]) -> None:
        """Remember the times of the rows at which an event starts or ends, or still may."""
        first, warmup = self.n_rows - len(table.values), self.model.warmup_
        edges = [warmup + row for event in events for row in (event.start, event.stop - 1)]
        known, self.times = self.times, {}
        for row in (*edges, *range(warmup + self.alarms.n_decided - LONG - 1, self.n_rows)):
            if row in known:
                self.times[row] = known[row]
            elif row >= first and table.index is not None:
                self.times[row] = table.index[row - first]

    def _tell(self, event: Event) -> Event:
        """Restate an event in the caller's rows, times and column names."""
        start, stop = event.start + self.model.warmup_, event.stop + self.model.warmup_
        causes = event.causes if self.names is None else [self.names[i] for i in event.causes]
        times = self.times.get(start), self.times.get(stop - 1)
        return Event(start, stop, event.severity, causes, *times, event.details)
