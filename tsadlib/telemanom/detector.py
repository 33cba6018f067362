"""The Telemanom detector: one forecaster and one alarm for each channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from torch import nn

from tsadlib.alarms.checks import RESTLESS
from tsadlib.alarms.joining import Alarms
from tsadlib.alarms.levels import JOIN
from tsadlib.catalogue import State
from tsadlib.detector import Detector
from tsadlib.inputs import Array
from tsadlib.preparation.scaling import Scaler
from tsadlib.preparation.treatments import Asked
from tsadlib.settings import check_choice, check_number
from tsadlib.smoothing import Smoother
from tsadlib.steps import Context, Evidence, Scored, Training, chunks, per_channel
from tsadlib.telemanom.alarm import ChannelAlarms
from tsadlib.telemanom.errors import forecast_errors, input_rows
from tsadlib.telemanom.forecasting import forecast_by_windows, train_forecaster
from tsadlib.telemanom.network import Forecaster
from tsadlib.telemanom.one_pass import StackedForecasters, forecast_in_one_pass
from tsadlib.telemanom.our_rules import AmendedAlarm
from tsadlib.telemanom.rules import Rules
from tsadlib.telemanom.shared_start import own_schedule, pool
from tsadlib.training import History, Schedule, devices, workers


@dataclass(frozen=True, eq=False)
class Explanation(Evidence):
    """What Telemanom made of some rows. For one row, the first axis is left out.

    Attributes
    ----------
    forecast : ndarray of shape (rows, channels)
        In the caller's units.
    errors : ndarray of shape (rows, channels)
        Absolute, in units where the channel's range is 2.
    smoothed_errors : ndarray of shape (rows, channels)
        What the thresholds judge: the ``channel_scores``, so 0 in the warm-up.
    """

    how_to_read = (
        "The dashed line is each channel's forecast. The score is the smoothed distance between "
        "the two lines."
    )

    forecast: Array = field(metadata=per_channel(-1, units=True))
    errors: Array = field(metadata=per_channel(-1))
    smoothed_errors: Array = field(metadata=per_channel(-1))


@dataclass(eq=False)
class ForecastMemory(State):
    """What the forecasts of one chunk leave for the next."""

    earlier: Context  # the inputs that the next forecast reads
    lstm: np.ndarray  # the state of the one-pass forecast
    smooth: Smoother


class Telemanom(Detector):
    """Forecasts each channel with an LSTM of its own, and alarms when the error stands out.

    A channel's score is its smoothed forecast error, in units where its range is 2; a row's score
    is the largest of them. Scores never look ahead. Alarms do: a threshold is chosen when its
    batch is full, up to 69 rows after a row. An event starts at most ``smoothing`` rows after a
    fault that it reports.

    A command may explain any change but a frozen reading. So with ``commands``, the other sensor
    checks watch only those of several channels that showed no more than noise in training, and
    only wild cells are set aside there. With ``value_range`` too, no counter, season or trend is
    taken out unless ``preparation`` asks for it.

    ``p``, ``s_min``, ``rules`` and ``stateful`` can change after ``fit``. The model keeps its
    ``warmup_`` and ``recent_``, so new rules change its alarms and never its scores. Rules that
    need more history than ``recent_`` holds are refused.

    Parameters
    ----------
    value_range : (low, high), optional
        The known range, as two numbers or as two lists with one per channel. Else the training
        range is used. Departures from a season or trend keep its width; a counter's rate has its
        training range.
    hidden, layers, dropout : int, int, float
        The size of each LSTM.
    horizon : int
        How many rows ahead the network learns to forecast; only the first is scored.
    window, burn_in : int
        Rows in a training window, and how many of them are read before the loss starts to count.
        The first ``burn_in`` rows of a series are its warm-up.
    stateful : bool
        Score in one pass. If False, read a fresh window for every row.
    epochs, steps, batch_size, learning_rate, anneal, patience, min_gain
        See ``tsadlib.training.Schedule``. With more than four channels and no commands, one network
        first takes these steps on all channels. Each channel's copy of it then takes
        ``4 / channels`` as many, but at least a quarter, on half batches. With ``steps=None``
        nothing is shared.
    smoothing : float
        The span of the EWMA, in rows.
    p : float
        Pruning keeps the sequences above the last relative drop of at least ``p``. Lower gives
        more alarms.
    s_min : float, list or dict
        Sequences of a lower severity are dropped, and a sensor check must pass its level by this
        share. One number, one for each channel, or some by column: ``{"flow": 2}``.
    rules : Rules, default ``Rules()``
        The rules around the dynamic threshold.
    n_jobs : int
        Processes that train channels, through joblib. -1 is up to one per core, when there is
        enough work to repay starting them; at most four share a GPU. Results do not depend on it.
    preparation, checks : bool
        The layer before and after the method; see :class:`tsadlib.Detector`.
    device : str
        ``"auto"`` is CUDA if it works, and else the CPU. Also ``"cpu"``, ``"cuda"``, ``"cuda:1"``,
        and ``"mps"``, which is used only if you name it.
    random_state : int or None
        Seeds the first weights and the order of the batches. None draws a new seed.
    progress : bool
        Show a bar while training, on a terminal.

    Attributes
    ----------
    network_ : nn.ModuleList of Forecaster
    history_ : list of History
        Each channel's losses, in its own epochs.
    recent_ : ndarray of shape (channels, 2, rows)
        The smoothed errors and scaled values of the last training rows: the first window.
    record_ : ndarray of shape (channels,)
        The largest smoothed error of all the training rows, from which the floors are set.

    References
    ----------
    Hundman et al. (2018), Detecting spacecraft anomalies using LSTMs and nonparametric dynamic
    thresholding, KDD.

    Examples
    --------
    >>> from tsadlib.datasets import make_spacecraft
    >>> data = make_spacecraft()
    >>> model = Telemanom().fit(data.train, commands=data.train_commands)
    >>> len(model.detect(data.test, commands=data.test_commands))
    2
    >>> model.explain(data.test, slice(800, 810), commands=data.test_commands).errors.shape
    (10, 1)
    """

    takes_commands, calibrated, evidence = True, False, Explanation
    live_settings = Detector.live_settings | {"p", "s_min", "rules", "stateful", "n_jobs"}

    def __init__(
        self,
        *,
        value_range: Any = None,
        hidden: int = 64,
        layers: int = 1,
        dropout: float = 0.0,
        horizon: int = 1,
        window: int = 64,
        burn_in: int = 20,
        stateful: bool = True,
        epochs: int = 4,
        steps: int | None = 100,
        batch_size: int = 16,
        learning_rate: float = 0.005,
        anneal: bool = True,
        patience: int | None = 10,
        min_gain: float = 0.0,
        smoothing: float = 105,
        p: float = 0.2,
        s_min: Any = 0.0,
        rules: Rules | None = None,
        n_jobs: int = -1,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
        progress: bool = True,
    ) -> None:
        self.value_range = value_range
        self.hidden = hidden
        self.layers = layers
        self.dropout = dropout
        self.horizon = horizon
        self.window = window
        self.burn_in = burn_in
        self.stateful = stateful
        self.epochs = epochs
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.patience = patience
        self.min_gain = min_gain
        self.smoothing = smoothing
        self.p = p
        self.s_min = s_min
        self.rules = rules
        self.n_jobs = n_jobs
        self.preparation = preparation
        self.checks = checks
        self.device = device
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the published recipe: the paper's settings, and the rules of its authors' code.

        Its alarms break the contract of the defaults. Nothing is decided until 2,500 errors are
        in, the first 500 may never alarm, an event starts up to 100 rows before its fault, and a
        fault that fills much of a short series is missed.
        """
        window = overrides.get("window", 250)
        network = {"hidden": 80, "layers": 2, "dropout": 0.3, "horizon": 10}
        reading = {"window": window, "burn_in": window, "stateful": False}
        schedule = {"epochs": 35, "steps": None, "batch_size": 64, "learning_rate": 0.001}
        stopping = {"anneal": False, "patience": 10, "min_gain": 0.0003}
        alarms = {"smoothing": 105, "p": 0.13, "rules": Rules.published()}
        alarms |= {"preparation": False, "checks": False}
        return cls(**{**network, **reading, **schedule, **stopping, **alarms, **overrides})

    @classmethod
    def window_settings(cls, window: int) -> dict[str, Any]:
        return {"window": window, "burn_in": max(window // 3, 1)}

    def check_settings(self, n_channels: int) -> None:
        for name in ("hidden", "layers", "horizon", "window"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("burn_in", self.burn_in, 1, self.window, whole=True)
        check_number("dropout", self.dropout, 0, 0.99)
        check_choice("stateful", self.stateful, True, False)
        workers.check_jobs(self.n_jobs)
        if not isinstance(self.rules, Rules | None):
            raise ValueError(f"rules must be a tsadlib.telemanom.Rules, not {self.rules!r}.")
        check_number("p", self.p, 0, 1)
        s_min = list(self.s_min.values()) if isinstance(self.s_min, Mapping) else self.s_min
        for each in s_min if np.ndim(s_min) else [s_min]:
            check_number("s_min", each, 0)
        if np.ndim(self.s_min) and len(s_min) != n_channels:
            raise ValueError(f"s_min has {len(s_min)} numbers, but X has {n_channels} channels.")
        self._schedule()  # it checks its own

    def check_fitted(self) -> None:
        super().check_fitted()
        self._s_mins()  # it checks the columns
        rules, kept = self.rules or Rules(), self.recent_.shape[2]
        kept_all = 0 < kept < (self._fitted_with["rules"] or Rules()).window
        if rules.history and rules.window > kept and not kept_all:
            raise ValueError(
                f"rules changed after fit, and need the errors of {rules.window} training rows "
                f"where fit kept {kept}. Call fit again, or set them back."
            )

    def rows_needed(self) -> int:
        return self.window + self.horizon + 10

    def make_scaler(self, values: Array) -> Scaler:
        if self.value_range is not None:
            limits = np.asarray(self.value_range, dtype=float)
            fits = limits.shape in ((2,), (2, values.shape[1])) and np.isfinite(limits).all()
            if not (fits and np.all(limits[0] < limits[1])):
                raise ValueError(
                    "value_range must be (low, high) with low < high, each a number or a list "
                    f"with one per channel, not {self.value_range!r}."
                )
            limits = limits.reshape(2, -1) + np.zeros((2, values.shape[1]))
            for i, treatment in enumerate(self.treatments_.values()):
                if "counter" in treatment:  # the range of a count says nothing of its rate
                    limits[:, i] = values[:, i].min(), values[:, i].max()
                elif treatment != "plain":  # a departure keeps the unit, but not the level
                    limits[:, i] += np.median(values[:, i]) - limits[:, i].mean()
            values = limits
        return Scaler.min_max(values, -1.0, 1.0)

    def make_network(self) -> nn.ModuleList:
        return nn.ModuleList(self._make_forecaster() for _ in range(self.n_features_in_))

    def learn(self, data: Training) -> None:
        self._s_mins()  # a wrong column is refused before the training
        self.warmup_ = self.burn_in if self.stateful else self.window
        channels, whole = range(self.n_features_in_), self._schedule()
        # A command means something else to each channel, so with commands nothing is shared.
        own, start = whole if self.n_commands_ else own_schedule(whole, len(channels)), None
        if own != whole:
            count = whole.epochs * (whole.steps or 1) * whole.batch_size
            series, runs = pool(data.rows, data.runs, self.window + self.horizon, count)
            (start,), _ = self._train([series], ["All channels"], runs, whole)
        inputs = (input_rows(self._used_commands(data.rows), data.rows[:, i]) for i in channels)
        names = [f"Channel {name!r}" for name in self.columns_ or channels]
        self.network_, self.history_ = self._train(inputs, names, data.runs, own, start)

        self.recent_, rules = np.empty((len(channels), 2, 0)), self.rules or Rules()
        self.record_ = np.zeros(len(channels))
        if rules.history:
            rows = data.rows[data.runs[-1]][-rules.window - self.warmup_ :]
            values = rows[self.warmup_ :, : len(channels)]
            errors = forecast_errors(values, self._forecast_series(rows)[self.warmup_ :])
            smoothed = Smoother(self.smoothing, errors.mean(axis=0))(errors)
            self.recent_ = np.stack([smoothed.T, values.T], axis=1)
            self.record_ = np.max([self._largest_errors(data.rows[run]) for run in data.runs], 0)

    def new_memory(self) -> ForecastMemory:
        lstm = np.zeros((2, self.n_features_in_, self.layers, 1, self.hidden), dtype=np.float32)
        start = np.median(self.recent_[:, 0], axis=1) if self.recent_.size else None
        earlier = Context(1 if self.stateful else self.window)
        return ForecastMemory(earlier, lstm, Smoother(self.smoothing, start))

    def score_rows(self, rows: Array, memory: ForecastMemory) -> Scored:
        values = rows[self.warmup_ :, : self.n_features_in_]
        unread = rows if memory.earlier.rows is None else rows[self.warmup_ :]
        forecasts = self._forecast(unread, memory)[-len(values) :]
        smoothed = memory.smooth(forecast_errors(values, forecasts))
        return Scored(smoothed.max(axis=1), smoothed, values)

    def new_alarms(self) -> Alarms:
        rules = self.rules or Rules()
        if self.checks_ and not self.n_commands_:
            rules = replace(rules, mirror=False, hold=0, join=JOIN)
        # Each channel is one more chance of a false alarm, so with many the floors are higher.
        floors = rules.history * rules.record * np.log2(self.n_features_in_) * self.record_
        windows = self.recent_ if rules.history else self.recent_[:, :, :0]
        each = zip(self._s_mins().tolist(), windows, floors.tolist(), strict=True)
        restless = (self.restless_ or 1) > RESTLESS
        alarm = partial(AmendedAlarm, rules, self.p, span=self.smoothing, restless=restless)
        rule = ChannelAlarms([alarm(s_min, *window, least=floor) for s_min, window, floor in each])
        # A check's severity is the share by which its level is passed, so s_min raises the level.
        checks = self.checks_ and self.checks_.start(1.0, self._s_mins())
        return Alarms(rule, checks, JOIN * self.checks)

    def explain_rows(self, rows: Array, start: int) -> Explanation:
        forecasts = self._forecast_series(rows)
        errors = forecast_errors(rows[:, : self.n_features_in_], forecasts)
        smoothed = np.zeros_like(errors)
        if len(rows) > self.warmup_:
            smoothed[self.warmup_ :] = self.new_memory().smooth(errors[self.warmup_ :])
        return Explanation(forecasts[start:], errors[start:], smoothed[start:])

    def forecast(self, X: Any, *, commands: Any = None) -> Array:
        """Return the forecasts in the caller's units, ``(time, channels)``; NaN in the warm-up."""
        table, flags = self.check_series(X, commands)
        rows, expected = self.prepare(table, flags)
        forecasts = self._forecast_series(rows)
        forecasts[: self.warmup_] = np.nan
        return (self.scaler_.restore(forecasts) + expected)[:, self.callers_order(X)]

    def asked_treatments(self, columns: Sequence[Any], commanded: bool) -> Asked:
        # A treatment keeps a channel within the network's range, and steady for the checks.
        needless = commanded and self.value_range is not None
        none: Asked = {i: [] for i in range(len(columns)) if needless}
        return none | super().asked_treatments(columns, commanded)

    def _make_forecaster(self) -> Forecaster:
        inputs = np.count_nonzero(self.command_scaler_.scale) + 1
        return Forecaster(int(inputs), self.hidden, self.layers, self.dropout, self.horizon).float()

    def _schedule(self) -> Schedule:
        pace = self.epochs, self.batch_size, self.learning_rate, self.steps
        return Schedule(*pace, self.patience, self.min_gain, self.anneal)

    def _train(
        self, inputs: Any, names: list[str], runs: list[slice], plan: Schedule, start: Any = None
    ) -> tuple[Any, list[History]]:
        reading = self.window, self.burn_in
        windows = plan.steps * plan.batch_size if plan.steps else runs[-1].stop - self.window
        return workers.train_channels(
            self._make_forecaster,
            lambda network, rows, bar: train_forecaster(network, rows, runs, *reading, plan, bar),
            inputs,
            names,
            rows_read=min(plan.epochs, plan.patience or plan.epochs) * windows * self.window,
            start=start,
            n_jobs=self.n_jobs,
            device=self.device,
            random_state=self.random_state,
            progress=self.progress,
        )

    def _used_commands(self, rows: Array) -> Array:
        return rows[:, self.n_features_in_ :][:, self.command_scaler_.scale > 0]

    def _largest_errors(self, rows: Array) -> Array:
        memory, warmup = self.new_memory(), self.warmup_
        parts = (rows[chunk.start : chunk.stop + warmup] for chunk in chunks(len(rows) - warmup))
        return np.max([self.score_rows(part, memory).channel_scores.max(0) for part in parts], 0)

    def _forecast_series(self, rows: Array) -> Array:
        memory = self.new_memory()
        return np.concatenate([self._forecast(rows[chunk], memory) for chunk in chunks(len(rows))])

    def _forecast(self, rows: Array, memory: ForecastMemory) -> Array:
        """Forecast each of the next rows from those before it."""
        before, networks = memory.earlier(rows)[:-1], self.network_
        with devices.evaluating(networks) as device:
            commands = devices.as_tensor(self._used_commands(before), device)
            values = devices.as_tensor(before[:, : self.n_features_in_], device)
            if not self.stateful:
                return devices.as_array(
                    forecast_by_windows(networks, commands, values, self.window)
                )
            state = devices.as_tensor(memory.lstm, device)
            ahead = forecast_in_one_pass(networks, commands, values, state, lambda: self._stacked)
            memory.lstm = state.cpu().numpy()
            return devices.as_array(ahead)

    @cached_property
    def _stacked(self) -> StackedForecasters:
        return StackedForecasters(list(self.network_.children()))

    def _s_mins(self) -> Array:
        """Return ``s_min`` for each channel."""
        columns, given = self.columns_ or range(self.n_features_in_), self.s_min
        if isinstance(given, Mapping):
            if unknown := [name for name in given if name not in columns]:
                raise ValueError(f"s_min names {unknown[0]!r}, which is not a column of X.")
            given = [given.get(name, 0.0) for name in columns]
        return np.broadcast_to(np.asarray(given, dtype=float), len(columns))
