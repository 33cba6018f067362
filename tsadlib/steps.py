"""What passes between the steps of a row's road: training rows, scores and explanations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tsadlib.catalogue import State
from tsadlib.events import runs
from tsadlib.inputs import Array


@dataclass(frozen=True, eq=False)
class Training:
    """What a method learns from.

    Attributes
    ----------
    rows : ndarray of shape (T, D)
        Prepared and scaled rows in order of time, with any commands as the last columns.
    held_out : ndarray of shape (T,)
        True on the rows that will set the alarm level, so must not be fitted to. They are a
        fifth of the rows, in up to ten stretches.
    usable : ndarray of shape (T,)
        False where an earlier fault was set aside. Those rows serve only as history.
    starts : sequence of int
        The first row of each run. The methods below never reach from one run into another.

    Examples
    --------
    >>> data = Training(np.zeros((6, 1)), held_out=np.arange(6) >= 4)
    >>> len(data.fitting), data.targets(before=2).tolist(), data.targets(held_out=True).tolist()
    (4, [2, 3], [4, 5])
    """

    rows: Array
    held_out: NDArray[np.bool_]
    usable: NDArray[np.bool_] | bool = True
    starts: Sequence[int] = (0,)

    @property
    def runs(self) -> list[slice]:
        """The rows of each run."""
        return [slice(*edges) for edges in pairwise([*self.starts, len(self.rows)])]

    @property
    def fitting(self) -> Array:
        """The rows that may be fitted to, for a method that ignores their order."""
        return self.rows[self.targets()]

    def targets(self, before: int = 0, after: int = 0, held_out: bool = False) -> NDArray[np.intp]:
        """Return the numbers of the rows to fit to, or else of the held-out ones.

        Each has ``before`` rows to look back on, and is followed by ``after`` more of its kind.
        """
        ranges = [np.arange(a, b - after) for a, b in self._stretches(before, held_out)]
        return np.concatenate([np.arange(0), *ranges])

    def held_out_stretches(self, before: int) -> Iterator[Array]:
        """Yield each stretch of held-out rows, with the ``before`` rows that precede it."""
        return (self.rows[a - before : b] for a, b in self._stretches(before, held_out=True))

    def _stretches(self, before: int, held_out: bool) -> Iterator[tuple[int, int]]:
        chosen = (self.held_out == held_out) & self.usable
        for run in self.runs:
            for start, stop in runs(chosen[run]):
                if stop > before:
                    yield run.start + max(start, before), run.start + stop


@dataclass(frozen=True, eq=False)
class Scored:
    """What a method makes of ``T`` rows.

    Attributes
    ----------
    scores : ndarray of shape (T,)
        Higher is more anomalous.
    channel_scores : ndarray of shape (T, D)
        Each channel's part in the score; an event's causes are ranked by them.
    evidence : ndarray of shape (T, K) or None
        Anything more that the method's alarm rule needs.

    Examples
    --------
    >>> parts = np.array([[1.0, 3.0]])
    >>> Scored.join([Scored(parts.sum(axis=1), parts)] * 2).scores.tolist()
    [4.0, 4.0]
    """

    scores: Array
    channel_scores: Array
    evidence: Array | None = None

    def __getitem__(self, rows: slice) -> "Scored":
        evidence = None if self.evidence is None else self.evidence[rows]
        return Scored(self.scores[rows], self.channel_scores[rows], evidence)

    @staticmethod
    def join(parts: list["Scored"]) -> "Scored":
        """Put the scores of several stretches end to end, without their evidence."""
        scores = np.concatenate([part.scores for part in parts])
        return Scored(scores, np.concatenate([part.channel_scores for part in parts]))


class Matrix(NamedTuple):
    """A ``(D, D)`` picture of what a method saw, with its title and what its colours measure."""

    values: Array
    title: str
    label: str


@dataclass(frozen=True, eq=False)
class Evidence:
    """The base of what ``explain`` returns: arrays whose first axis is the rows explained.

    A report draws a field named ``forecast`` over the signals, or else :meth:`matrix`.
    """

    how_to_read: ClassVar[str] = ""

    def matrix(self) -> Matrix | None:
        """Return the matrix that best shows a fault in these rows, if the method has one."""
        return None


def per_channel(*axes: int, units: bool = False) -> dict[str, Any]:
    """Return the metadata of an evidence field whose ``axes``, from the end, are channels.

    ``explain`` puts them in the caller's order, and with ``units`` in the caller's units.
    """
    return {"axes": axes, "units": units}


@dataclass(eq=False)
class Alarm(State):
    """Rows in which the score, or a check on one channel, was too high. Events are made of these.

    Attributes
    ----------
    channel : int
        The one that was checked, or that the score blamed at first.
    start, stop, severity
        As in :class:`tsadlib.Event`.
    accepted : bool
        Whether it ended because its change had lasted, and not by a repair.
    shares : dict
        Each channel's share of the blame, largest first, if ``channel`` has not all of it.
    kind : str
        ``"score"``, or the check's name.
    sudden : bool
        Whether the channel jumped in the alarm's first row.
    lingered : int
        How many of its last rows were high only through a running mean.
    notes : dict
        What its rule adds up while it is on.

    Examples
    --------
    >>> Alarm(channel=2, start=100, stop=230, kind="shift", lingered=30).end
    200
    """

    channel: int
    start: int
    stop: int
    severity: float = 0.0
    accepted: bool = False
    shares: dict[int, float] = field(default_factory=dict)
    kind: str = "score"
    sudden: bool = False
    lingered: int = 0
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def end(self) -> int:
        """The row at which its fault is taken to stop."""
        return self.stop - self.lingered

    @property
    def by_check(self) -> bool:
        """Whether a sensor check raised it."""
        return self.kind != "score"


class AlarmRule(Protocol):
    """Turns scores into alarms. It is given the rows after the warm-up and counts them from 0."""

    def update(self, scored: Scored) -> Array:
        """Take the next rows, one or more; return the alarm levels of the rows now decided."""

    def accept(self, channels: list[int]) -> None:
        """Hear which channels have a lasting change that is accepted, from the next row on."""

    def take(self) -> list[Alarm]:
        """Hand over the alarms that are over."""

    def unfinished(self) -> list[Alarm]:
        """Return the alarms that have begun, and are not over."""

    def close(self) -> Array:
        """End the series: finish any open alarm and return the remaining levels."""


@dataclass(eq=False)
class Context(State):
    """Remembers the last rows, so that windows can reach back into the previous chunk.

    Before the series starts, its first row stands in for the rows that never were.

    >>> context = Context(2)
    >>> context(np.array([1.0, 2.0])).tolist(), context(np.array([3.0])).tolist()
    ([1.0, 1.0, 1.0, 2.0], [1.0, 2.0, 3.0])
    """

    length: int
    rows: Array | None = None

    def __call__(self, rows: Array) -> Array:
        """Return the rows, with the ``length`` rows before them in front."""
        before = np.repeat(rows[:1], self.length, axis=0) if self.rows is None else self.rows
        joined = np.concatenate([before, rows])
        self.rows = joined[len(rows) :].copy()
        return joined


def with_history(rows: Array, start: int, length: int) -> Array:
    """Return ``rows[start - length :]``; row 0 stands in for any rows before it.

    >>> with_history(np.array([5, 6, 7]), start=1, length=2).tolist()
    [5, 5, 6, 7]
    """
    return rows[np.arange(start - length, len(rows)).clip(0)]


def chunks(n_rows: int, size: int = 4096) -> Iterator[slice]:
    """Cut ``n_rows`` rows into slices of at most ``size``."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))
