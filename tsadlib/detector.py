"""The base of every detector: the calls that users make, and the hooks that a method fills in."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from tsadlib import explaining, learning, saving
from tsadlib.alarms.calibration import Calibration
from tsadlib.alarms.checks import SensorChecks
from tsadlib.alarms.joining import Alarms
from tsadlib.alarms.levels import JOIN, DriftingLevel, ScoreAlarm
from tsadlib.catalogue import State
from tsadlib.events import Event, event_rows
from tsadlib.inputs import Array, Table, as_seconds, as_table, match_columns, match_commands
from tsadlib.preparation.scaling import Scaler
from tsadlib.preparation.treatments import Asked, Preparation, asked_treatments
from tsadlib.settings import check_choice, check_number
from tsadlib.smoothing import Smoother
from tsadlib.steps import Evidence, Scored, Training, chunks
from tsadlib.stream import Scorer, Stream
from tsadlib.threads import one_thread


class Judgement(NamedTuple):
    """What ``decision_function``, ``thresholds`` and ``detect`` return."""

    scores: Array
    levels: Array
    events: list[Event]


class Detector(State, BaseEstimator, ABC):
    """Learns normal behaviour from one series, then scores the rows of another.

    ``X`` is an array or a DataFrame of shape ``(time, channels)``; a 1-D array is one channel.
    ``commands``, of shape ``(time, commands)``, is for methods that take command inputs.

    A row's score depends on that row and earlier ones only, and on no unit of measurement.
    Scoring changes neither the model nor the caller's data.

    To add a method, write :meth:`learn` and :meth:`score_rows` in a subclass. It then has alarms,
    streams, saving and reports, and :func:`tsadlib.check_detector` holds it to the contract.

    Parameters
    ----------
    smoothing : float
        The span, in rows, of an EWMA over the scores; 1 is none.
    sensitivity : float
        Higher gives more alarms: 2 halves the gap between a typical score and the alarm level.
        It moves the sensor checks' levels too, but less: 2 takes a fifth off their gaps.
    preparation : bool or dict
        Before the method, set aside faults in the training rows, and take counters, seasons and
        trends out of the readings. False gives the method's bare score. A dict overrules the
        choice for some columns: ``{"energy": "counter"}``, or ``"season"``, ``"trend"``, several
        joined by ``"+"``, or ``"plain"`` to leave a column exactly as it is. Unless it is False, a
        history of over 100,800 rows is learned from ten stretches spread evenly over it, and up to
        13 more that hold what is rare but recurs. Each has about 10,000 rows, or the length of the
        longest season if that is more.
    checks : bool
        After the method, check each sensor by itself, let the levels learn, and join the alarms of
        one fault. False leaves the score's runs above a fixed level. See :mod:`tsadlib.alarms`.

    Attributes
    ----------
    warmup_ : int
        How many first rows of a series are too early to judge. They score 0 and never alarm.
    n_features_in_ : int
    columns_ : list or None
        The column names in training, if it was on a DataFrame.
    interval_ : float or None
        The usual seconds from one training row to the next, if they had times.
    treatments_ : dict
        What the preparation decided for each column, such as ``"counter + daily season"``.
    set_aside_ : list of Event
        The training rows that were taken for faults and taught nothing, with their columns.
        With several runs, ``details["run"]`` says in which.
    trained_on_ : Event or None
        The training rows: ``stop`` counts them, and the times are their first and last.
        If only stretches of them were learned from, ``details["sampled"]`` counts those rows.
    skipped_runs_ : list of int
        The training runs that were too short to use.
    expected_band_ : ndarray or None
        For each column of training, how far a normal reading may lie from :meth:`expected`.
    scaler_ : Scaler
    baseline_ : Detector or None
        A simple detector fitted to the same rows, which a report sets beside this one.

    Examples
    --------
    >>> class Jump(Detector):
    ...     def learn(self, data):
    ...         self.warmup_ = 1
    ...
    ...     def score_rows(self, rows, memory):
    ...         jumps = np.abs(np.diff(rows, axis=0))
    ...         return Scored(jumps.max(axis=1), jumps)
    >>> model = Jump().fit(np.tile([[-1.0, -1.0], [1.0, 1.0]], (100, 1)))
    >>> X = [[1.0, 1.0], [-1.0, -1.0], [1.0, 9.0]]
    >>> model.decision_function(X).tolist(), model.predict(X).tolist()
    ([0.0, 2.0, 10.0], [0, 0, 1])
    >>> [(event.start, event.stop, event.causes[0]) for event in model.detect(X)]
    [(2, 3, 1)]
    """

    #: Whether ``commands`` are allowed.
    takes_commands: ClassVar[bool] = False
    #: False for a method that smooths and thresholds its scores itself, in :meth:`new_alarms`.
    calibrated: ClassVar[bool] = True
    #: The settings that can change after ``fit``. A change to any other needs a new ``fit``.
    live_settings: ClassVar[frozenset[str]] = frozenset({"sensitivity", "device", "progress"})
    #: The class that :meth:`explain_rows` returns, if the method has that hook.
    evidence: ClassVar[type[Evidence] | None] = None

    # For a subclass whose constructor leaves them out.
    smoothing: float = 1
    sensitivity: float = 1.0
    preparation: bool | dict[Any, str] = True
    checks: bool = True

    # What `fit` learns for every method.
    n_features_in_: int
    columns_: list[Any] | None
    n_commands_: int
    command_names_: list[Any] | None
    warmup_: int
    preparation_: Preparation
    scaler_: Scaler
    command_scaler_: Scaler
    checks_: SensorChecks | None
    restless_: float | None
    _fitted_with: dict[str, Any]

    def __init__(
        self,
        *,
        smoothing: float = 1,
        sensitivity: float = 1.0,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
    ) -> None:
        self.smoothing = smoothing
        self.sensitivity = sensitivity
        self.preparation = preparation
        self.checks = checks

    @property
    def treatments_(self) -> dict[Any, str]:
        columns = self.columns_ or range(self.n_features_in_)
        return {name: self.preparation_.describe(i) for i, name in enumerate(columns)}

    @property
    def expected_band_(self) -> Array | None:
        return self.checks_.residuals.band if self.checks_ else None

    # What users call

    def fit(self, X: Any, y: Any = None, *, commands: Any = None) -> Self:
        """Learn from normal rows, or from a list of runs of them. ``y`` is ignored.

        No window spans two runs. A run that is too short to train on is skipped, with a warning.
        """
        # Training a copy leaves this model as it was if training fails or is interrupted.
        with one_thread():
            learner = learning.learn(clone(self), X, commands)
        for name in list(vars(self)):
            if name.endswith("_") or isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        settings = self.get_params(deep=False)
        for name, value in (vars(learner) | settings | {"_fitted_with": settings}).items():
            setattr(self, name, value)
        return self

    def fit_predict(self, X: Any, y: Any = None, *, commands: Any = None) -> NDArray[np.int64]:
        """Learn from ``X``, and return its own alarms. They are fewer than on new rows."""
        return self.fit(X, commands=commands).predict(X, commands=commands)

    def decision_function(self, X: Any, *, commands: Any = None) -> Array:
        """Return one score per row, shape ``(time,)``. Higher is more anomalous."""
        table, flags = self.check_series(X, commands)
        scores = np.zeros(len(table.values))
        for step in Scorer.start(self).run(self, table, flags):
            scores[step.rows] = step.scored.scores
        return scores

    def channel_scores(self, X: Any, *, commands: Any = None) -> Array:
        """Return each channel's part in each row's score, in the shape and order of ``X``."""
        table, flags = self.check_series(X, commands)
        parts, order = np.zeros(table.values.shape), self.callers_order(X)
        for step in Scorer.start(self).run(self, table, flags):
            parts[step.rows] = step.scored.channel_scores[:, order]
        return parts

    def thresholds(self, X: Any, *, commands: Any = None) -> Array:
        """Return the alarm level at each row, shape ``(time,)``."""
        return self.judge(X, commands=commands).levels

    def detect(self, X: Any, *, commands: Any = None) -> list[Event]:
        """Return the events in order of time. No label has a part in them."""
        return self.judge(X, commands=commands).events

    def predict(self, X: Any, *, commands: Any = None) -> NDArray[np.int64]:
        """Return 1 on exactly the rows of the events and 0 elsewhere, shape ``(time,)``."""
        scores, _, events = self.judge(X, commands=commands)
        return event_rows(events, len(scores))

    def judge(self, X: Any, *, commands: Any = None) -> Judgement:
        """Return the scores, the alarm levels and the events, for the cost of one of them."""
        table, flags = self.check_series(X, commands)
        stream = Stream(self)
        scores, levels = stream.advance(table, flags, last=True)
        return Judgement(scores, np.pad(levels, (self.warmup_, 0), "edge"), stream.events)

    def explain(self, X: Any, row: int | slice = slice(None), *, commands: Any = None) -> Any:
        """Return what the method saw at one row, or at a slice of rows: its ``Explanation``.

        Channels are in the order of ``X``. Each array's first axis is the rows, and is left out
        for a single row. In the warm-up, row 0 stands in for the rows before it.
        """
        return explaining.explain(self, X, row, commands)

    def expected(self, X: Any, *, commands: Any = None) -> Array | None:
        """Return what its season, its trend and its partners say that each reading should be.

        The shape, order and units are those of ``X``. It is None without sensor checks.
        """
        table, _ = self.check_series(X, commands)
        if self.checks_ is None:
            return None
        guesses, preparation = self.checks_.residuals, deepcopy(self.preparation_)
        expected, order = np.empty(table.values.shape), self.callers_order(X)
        for chunk in chunks(len(expected)):
            departures = preparation.departures(table.values[chunk], table.index, chunk)
            guessed = guesses.guesses(departures, guesses.offsets(guesses.scaler(departures)))
            expected[chunk] = (guessed + np.subtract(table.values[chunk], departures, dtype=float))[
                :, order
            ]
        return expected

    def stream(self) -> Stream:
        """Start a series whose rows are judged as they arrive."""
        self.check_fitted()
        return Stream(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that the model has learned to one file, which ``tsadlib.load`` opens."""
        self.check_fitted()
        saving.save(self, path)

    # What a method must supply

    @abstractmethod
    def learn(self, data: Training) -> Scored | None:
        """Learn from scaled normal rows, into attributes that end in ``_``.

        Set ``warmup_`` to the number of earlier rows that a score needs; it starts at 0. Return
        None, and the held-out rows are then scored to set the alarm level. Or return their
        scores, if you have them already.
        """

    @abstractmethod
    def score_rows(self, rows: Array, memory: Any) -> Scored:
        """Score ``rows[warmup_:]``, the next chunk of a series. The rows before are its history.

        Change nothing but ``memory``, which comes from :meth:`new_memory`.
        """

    # What a method may change

    def check_settings(self, n_channels: int) -> None:
        """Raise ValueError for a bad setting, or a number of channels the method cannot take."""

    def rows_needed(self) -> int:
        """Return the fewest rows that the method can train on."""
        return 100  # with fewer, the held-out fifth is too short to set an alarm level on

    def make_scaler(self, values: Array) -> Scaler:
        """Return the scaling that the method wants; by default to mean 0 and deviation 1."""
        return Scaler.standard(values)

    def make_network(self) -> Any:
        """Return an untrained ``nn.Module`` like ``network_``, for saved weights to go into."""
        raise ValueError(f"{type(self).__name__} has a network_, so it needs make_network().")

    def new_memory(self) -> Any:
        """Return what the method carries between chunks: a dict of plain data, or a ``State``."""
        return {}

    def calibrate(self, scored: Scored) -> None:
        """Learn the alarm level from the scores of the held-out rows."""
        self.typical_score_ = float(np.median(scored.scores))
        self.typical_channel_scores_ = np.median(scored.channel_scores, axis=0)
        smoothed = Smoother(self.smoothing, self.typical_score_)(scored.scores)
        self.calibration_ = (
            Calibration.of(smoothed, self.smoothing)
            if self.restless_ is None
            else Calibration.beside_checks(smoothed, self.smoothing, self.restless_)
        )

    def new_alarms(self) -> Alarms:
        """Return what judges a new series: a rule for its scores, and any sensor checks."""
        level = DriftingLevel(self.calibration_, self.sensitivity, adapts=self.checks)
        checks = self.checks_ and self.checks_.start(self.sensitivity)
        return Alarms(ScoreAlarm(level), checks, JOIN * self.checks)

    def diagnose(self, event: Event, evidence: Array) -> dict[str, Any]:
        """Return more ``details`` for an event, from the ``Scored.evidence`` of its first rows."""
        return {}

    def asked_treatments(self, columns: Sequence[Any], commanded: bool) -> Asked:
        """Return the treatments, by channel, that the preparation is not free to choose."""
        return asked_treatments(self.preparation, columns)

    def explain_rows(self, rows: Array, start: int) -> Evidence:
        """Explain ``rows[start:]``; ``rows`` are scaled, and begin with the series."""
        raise ValueError(f"{type(self).__name__} has nothing to explain but its channel_scores.")

    @classmethod
    def window_settings(cls, window: int) -> dict[str, Any]:
        """Return the settings with which the method looks back this far, for ``--window``."""
        raise ValueError(f"{cls.__name__} judges each row by itself, so it has no --window.")

    # The first steps of the road, which streams and methods share

    def check_size(self, n_rows: int, n_channels: int, what: str = "X") -> None:
        """Refuse bad settings, or a training table of this shape, before any work is done."""
        if n_channels == 0:
            raise ValueError(
                f"X has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 is required."
            )
        self._check_all_settings(n_channels)
        if n_rows < (needed := self.rows_needed()):
            turned = n_channels >= needed or n_rows == 1
            hint = " A row is one sample in time: is X transposed?" if turned else ""
            name = type(self).__name__
            raise ValueError(f"{what} has {n_rows} rows, but {name} needs {needed} to train.{hint}")

    def check_fitted(self) -> None:
        """Refuse a model that is not fitted, or whose settings no longer go with its fit."""
        check_is_fitted(self)
        for name, then in self._fitted_with.items():
            now = getattr(self, name)
            if not (name in self.live_settings or now is then or np.array_equal(now, then)):
                raise ValueError(
                    f"{name} changed from {then!r} to {now!r} after fit. "
                    "Call fit again, or set it back."
                )
        self._check_all_settings(self.n_features_in_)

    def check_rows(self, X: Any, commands: Any) -> tuple[Table, Table]:
        """Check rows for a fitted model, and order their columns as in training."""
        table = match_columns(as_table(X), self.columns_, self.n_features_in_)
        if commands is None and self.n_commands_:
            raise ValueError("This model was trained with commands: pass commands= here too.")
        if (
            self.preparation_.needs_times()
            and len(table.values)
            and as_seconds(table.index) is None
        ):
            raise ValueError(
                "X needs times in its index, as in training: a channel has both a trend and a "
                "season, so its readings cannot tell where in the season they are."
            )
        flags = self.check_commands(commands, table)
        return table, match_columns(flags, self.command_names_, self.n_commands_, "commands")

    def check_series(self, X: Any, commands: Any = None) -> tuple[Table, Table]:
        """Check the model and a whole series, which must have a row to judge."""
        self.check_fitted()
        table, flags = self.check_rows(X, commands)
        if (n_rows := len(table.values)) <= self.warmup_:
            why = f"{self.warmup_ + 1} are needed: the first {self.warmup_} are too early to judge"
            raise ValueError(f"X has {n_rows} rows, but {why if self.warmup_ else '1 is needed'}.")
        return table, flags

    def prepare(self, table: Table, flags: Table, stop: int | None = None) -> tuple[Array, Array]:
        """Return a checked series as the method sees it, and what was taken from its readings."""
        readings = table.values[:stop]
        departures = deepcopy(self.preparation_).departures(readings, table.index, slice(stop))
        return self.scale(departures, flags.values[:stop]), np.subtract(
            readings, departures, dtype=float
        )

    def scale(self, departures: Array, flags: Array) -> Array:
        """Remove the units, and add any commands as the last columns."""
        scaled = self.scaler_(departures)
        return np.hstack([scaled, self.command_scaler_(flags)]) if self.n_commands_ else scaled

    def callers_order(self, X: Any) -> list[int]:
        """Return the index that takes channels from their order in training to that of ``X``."""
        if self.columns_ is None or not hasattr(X, "columns"):
            return list(range(self.n_features_in_))
        position = {name: column for column, name in enumerate(self.columns_)}
        return [position[name] for name in X.columns]

    def check_commands(self, commands: Any, table: Table) -> Table:
        """Check the commands that go with a table."""
        if commands is not None and not self.takes_commands:
            raise ValueError(f"{type(self).__name__} takes no commands; make them columns of X.")
        return match_commands(commands, table)

    def _check_all_settings(self, n_channels: int) -> None:
        check_number("smoothing", self.smoothing, 1)
        check_number("sensitivity", self.sensitivity, 0.01, 100)
        check_choice("checks", self.checks, True, False)
        self.check_settings(n_channels)
