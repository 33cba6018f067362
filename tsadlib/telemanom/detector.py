"""The Telemanom detector: one forecaster and one alarm for each channel."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from torch import nn

from tsadlib.detector import Detector
from tsadlib.inputs import Array
from tsadlib.scaling import Scaler
from tsadlib.settings import check_choice, check_number
from tsadlib.smoothing import Smoother
from tsadlib.steps import AlarmRule, Scored, Scorer
from tsadlib.telemanom.alarm import MergedAlarm
from tsadlib.telemanom.channel_alarm import ChannelAlarm
from tsadlib.telemanom.errors import forecast_errors, input_rows
from tsadlib.telemanom.forecasting import RunningForecast, train_forecaster
from tsadlib.telemanom.network import Forecaster
from tsadlib.telemanom.rules import Rules
from tsadlib.training import (
    History,
    Schedule,
    choose_device,
    draw_seeds,
    progress_bar,
    restore_network,
    seeded,
)

GPU_WORKERS = 4


class Telemanom(Detector):
    """Forecasts each channel with an LSTM of its own, and alarms when the error stands out.

    A channel's score is its smoothed forecast error, in units where its range is 2; a row's score
    is the largest of them. Scores never look ahead. Alarms do: a threshold is chosen when its
    batch is full, up to 69 rows after a row, and an event is final 200 rows after that. An event
    starts at most ``smoothing`` rows after a fault that it reports. A fault that lasts becomes the
    new normal, so its event ends after a few hundred rows.

    Parameters
    ----------
    value_range : (low, high), optional
        The known range, as two numbers or as two lists with one per channel. Else the training
        range is used.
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
        See ``tsadlib.training.Schedule``.
    smoothing : float
        The span of the EWMA, in rows.
    p : float
        Pruning keeps the sequences above the last relative drop of at least ``p``.
    s_min : float
        Events of a lower severity are dropped.
    rules : Rules, default ``Rules()``
        The rules around the dynamic threshold.
    n_jobs : int
        Processes that train channels, through joblib. -1 is up to one per core, when there are
        enough channels to repay starting them; at most four share a GPU. Results do not depend
        on it.
    device : str
        ``"auto"``, ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or ``"mps"``.
    random_state : int or None
    progress : bool
        Show a progress bar on a terminal.

    Attributes
    ----------
    network_ : nn.ModuleList of Forecaster
    history_ : list of History
        Each channel's losses.
    recent_ : ndarray of shape (channels, 2, rows)
        The smoothed errors and scaled values of the last training rows: the first window.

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
    """

    _takes_commands = True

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
        s_min: float = 0.0,
        rules: Rules | None = None,
        n_jobs: int = -1,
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
        return cls(**{**network, **reading, **schedule, **stopping, **alarms, **overrides})

    def forecast(self, X: Any, *, commands: Any = None) -> Array:
        """Return the forecasts in the caller's units, ``(time, channels)``; NaN in the warm-up."""
        evidence = self._collect(X, commands, lambda scored: scored.evidence)
        forecasts = self.scaler_.restore(evidence[:, self.n_features_in_ :])
        forecasts[: self.warmup_] = np.nan
        return self._in_callers_order(forecasts, X)

    def _check_settings(self, n_channels: int) -> None:
        for name in ("hidden", "layers", "horizon", "window"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("burn_in", self.burn_in, 1, self.window, whole=True)
        check_number("dropout", self.dropout, 0, 0.99)
        check_number("smoothing", self.smoothing, 1)
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be a number of processes, or -1, not {self.n_jobs!r}.")
        check_choice("stateful", self.stateful, True, False)
        if not isinstance(self.rules, Rules | None):
            raise ValueError(f"rules must be a tsadlib.telemanom.Rules, not {self.rules!r}.")
        self._schedule(), self._channel_alarm(np.empty((2, 0)))  # these check their own

    def _schedule(self) -> Schedule:
        return Schedule(
            self.epochs,
            self.batch_size,
            self.learning_rate,
            self.steps,
            self.patience,
            self.min_gain,
            self.anneal,
        )

    def _rows_needed(self) -> int:
        return self.window + self.horizon + 10

    def _make_scaler(self, values: Array) -> Scaler:
        if self.value_range is not None:
            limits = np.asarray(self.value_range, dtype=float)
            fits = limits.shape in ((2,), (2, values.shape[1])) and np.isfinite(limits).all()
            if not (fits and np.all(limits[0] < limits[1])):
                raise ValueError(
                    "value_range must be (low, high) with low < high, each a number or a list "
                    f"with one per channel, not {self.value_range!r}."
                )
            values = np.broadcast_to(limits.reshape(2, -1), (2, values.shape[1]))
        return Scaler.min_max(values, -1.0, 1.0)

    def _learn_scales(self, values: Array, flags: Array) -> None:
        super()._learn_scales(values, flags)
        # A command that never changed in training has taught nothing, so it is held at 0.
        self.command_scaler_ = replace(Scaler.min_max(flags), flat_step=0.0)

    def _scale(self, values: Array, flags: Array) -> Array:
        scaled = self.scaler_(values)
        return np.hstack([scaled, self.command_scaler_(flags)]) if self.n_commands_ else scaled

    def _inputs(self, rows: Array, channels: int | slice) -> Array:
        commands = rows[:, self.n_features_in_ :][:, self.command_scaler_.scale > 0]
        return input_rows(commands, rows[:, channels])

    def _make_forecaster(self) -> Forecaster:
        inputs = np.count_nonzero(self.command_scaler_.scale) + 1
        return Forecaster(int(inputs), self.hidden, self.layers, self.dropout, self.horizon).float()

    def _make_network(self) -> nn.ModuleList:
        return nn.ModuleList(self._make_forecaster() for _ in range(self.n_features_in_))

    def _running_forecast(self, *networks: Any) -> RunningForecast:
        return RunningForecast(networks, None if self.stateful else self.window)

    def _workers(self, device: torch.device) -> int:
        most = self.n_features_in_
        if self.n_jobs == -1:
            # A process takes as long to start as several short schedules take to run.
            most = most // 4 if self.steps is not None else most
            # One small LSTM leaves a GPU mostly idle, but each process costs it memory.
            most = min(most, {"cpu": most, "cuda": GPU_WORKERS}.get(device.type, 1))
        return max(min(effective_n_jobs(self.n_jobs), most), 1)

    def _fit(self, rows: Array) -> None:
        device, n_channels = choose_device(self.device), self.n_features_in_
        self.warmup_ = self.burn_in if self.stateful else self.window
        trained = Parallel(self._workers(device), return_as="generator")(
            delayed(self._fit_channel)(self._inputs(rows, channel), channel, seed, device)
            for channel, seed in enumerate(draw_seeds(self.random_state, n_channels))
        )
        bar = progress_bar(n_channels, "channel", self.progress and n_channels > 1)
        results = [result for result, _ in zip(trained, bar, strict=True)]
        weights, histories, recent = zip(*results, strict=True)
        named = {name: array for channel in weights for name, array in channel.items()}
        self.network_ = restore_network(self._make_network, named, self.device)
        self.history_, self.recent_ = list(histories), np.stack(recent)

    def _fit_channel(
        self, inputs: Array, channel: int, seed: int, device: torch.device
    ) -> tuple[dict[str, np.ndarray], History, Array]:
        """Return one channel's weights, its losses, and its ``recent_``. Runs in a worker."""
        schedule, bar = self._schedule(), self.progress and self.n_features_in_ == 1
        try:
            # One thread each: sums then round alike, however many channels train at once.
            with seeded(seed, device, threads=1):
                network = self._make_forecaster().to(device)
                losses = train_forecaster(network, inputs, self.window, self.burn_in, schedule, bar)
                recent = self._recent(network, inputs)
        except (FloatingPointError, MemoryError, RuntimeError) as error:
            name = channel if self.columns_ is None else self.columns_[channel]
            kind = FloatingPointError if isinstance(error, FloatingPointError) else RuntimeError
            raise kind(f"Channel {name!r}: {error}") from error
        # Arrays, because Dask cannot send an nn.LSTM, and joblib would wait for it for ever.
        weights = network.state_dict(prefix=f"{channel}.")
        return {name: tensor.cpu().numpy() for name, tensor in weights.items()}, losses, recent

    def _recent(self, network: Forecaster, inputs: Array) -> Array:
        """Return the smoothed errors and the values of the last training rows, ``(2, rows)``."""
        rules = self.rules or Rules()
        if not rules.history:
            return np.empty((2, 0))
        inputs = inputs[-rules.window - self.warmup_ :]
        values = inputs[self.warmup_ :, -1]
        errors = forecast_errors(values, self._running_forecast(network)(inputs)[self.warmup_ :, 0])
        return np.stack([Smoother(self.smoothing, errors.mean())(errors), values])

    def _scorer(self) -> Scorer:
        ahead = self._running_forecast(*self.network_.children())
        recent_errors = self.recent_[:, 0]
        start = np.median(recent_errors, axis=1) if recent_errors.size else None
        smooth, unjudged = Smoother(self.smoothing, start), self.warmup_

        def score(rows: Array) -> Scored:
            nonlocal unjudged
            values = rows[:, : self.n_features_in_]
            forecasts = ahead(self._inputs(rows, slice(self.n_features_in_)))
            errors = forecast_errors(values, forecasts)
            if unjudged < len(rows):
                errors[unjudged:] = smooth(errors[unjudged:])
            unjudged = max(unjudged - len(rows), 0)
            return Scored(errors.max(axis=1), errors, np.hstack([values, forecasts]))

        return score

    def _channel_alarm(self, recent: Array) -> ChannelAlarm:
        rules = self.rules or Rules()
        history = recent if rules.history else recent[:, :0]
        return ChannelAlarm(rules, self.p, self.s_min, self.smoothing, history)

    def _alarm_rule(self) -> AlarmRule:
        return MergedAlarm([self._channel_alarm(recent) for recent in self.recent_])
