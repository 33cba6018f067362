"""The MSCRED detector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from tsadlib.alarms import DriftingAlarm
from tsadlib.calibrated import VALIDATION_SHARE, CalibratedDetector
from tsadlib.inputs import Array
from tsadlib.mscred.alarm import Diagnosis, FixedAlarm
from tsadlib.mscred.equations import alarm_level, cell_thresholds, residual_matrix, signature_matrix
from tsadlib.mscred.network import EncoderDecoder
from tsadlib.mscred.scoring import MatrixScorer, Rebuilder, Timing, as_array
from tsadlib.scaling import Scaler
from tsadlib.settings import check_choice, check_number
from tsadlib.steps import AlarmRule, Scorer
from tsadlib.threads import one_thread
from tsadlib.training import (
    Schedule,
    as_tensor,
    choose_device,
    device_of,
    draw_seeds,
    seeded,
    train,
)

MAX_CHANNELS = 256


@dataclass(frozen=True, eq=False)
class Explanation:
    """What MSCRED saw at one row. Channels are in their order at training, and scaled.

    Attributes
    ----------
    row : int
        The row at which the windows end.
    matrices, reconstruction, residual, theta : ndarray of shape (S, D, D)
        One matrix for each of the S windows. A cell is broken where ``residual > theta``.
    attention : ndarray of shape (S, layers, history)
        The weights behind each scale's reconstruction: for each layer that has attention, the
        shallowest first, and each matrix read, the oldest first.
    """

    row: int
    matrices: Array
    reconstruction: Array
    residual: Array
    theta: Array
    attention: Array


class MSCRED(CalibratedDetector):
    """Finds broken correlations between channels, from the residuals of signature matrices.

    It takes 2 to 256 channels; time and memory grow with the square of their number. An event's
    ``details`` hold its ``"duration"`` (``"short"``, ``"medium"`` or ``"long"``), the ``"scales"``
    (windows) that the fault filled, and the residual's ``"peaks"`` at every scale.

    The defaults depart from the paper, whose settings :meth:`paper` gives, in ``forecast``,
    ``scaling``, ``soft_count``, ``scored_scales``, ``theta`` and ``beta``, and in a much smaller
    network that trains for a fixed number of steps.

    Parameters
    ----------
    windows : sequence of int
        The rows in a signature matrix at each scale, rising.
    history : int
        How many stacks of matrices the network reads, one shortest window apart.
    stride : int
        Rows from one score to the next, at most the shortest window. The rows between repeat the
        last score, so a fault can be reported ``stride - 1`` rows late.
    hidden_sizes : sequence of 4 int
        The feature maps of each layer.
    attention : bool
        False passes on each ConvLSTM's last state alone.
    recurrent_layers : int
        How many layers, from the deepest, have a ConvLSTM: 0 to 4.
    forecast : bool
        Rebuild each matrix from rows before its window, so that the network cannot copy a fault.
        An event can then outlast its fault by the rows that the network reads (100 by default),
        and an alarm that echoes an event within that many rows is joined to it. So ``predict``
        and ``detect`` look that far ahead; scores and levels do not.
    scaling : {"standard", "min-max"}
        How channels are scaled. With "standard" the network also works on each cell's
        difference from its mean, compressed by asinh.
    theta : float or None
        The residual above which a cell is broken. None sets one for each cell, from the residuals
        of the training rows.
    soft_count : bool
        Count broken cells by degrees, not as 0 or 1.
    scored_scales : int
        How many scales, from the shortest, add to the score.
    beta : float or None
        Fix the alarm level at ``beta`` times the largest validation score. None uses the rule of
        :mod:`tsadlib.alarms`, which follows drift, with a gap of at least one channel's cells.
    smoothing : float
        The span, in rows, of an EWMA over the scores; 1 for none.
    sensitivity : float
        Higher raises more alarms. It divides a fixed level, or the gap of a drifting one.
    epochs, learning_rate
        Of Adam.
    steps : int or None
        Batches in an epoch, drawn from all rows, at a falling learning rate. None passes over
        the matrices of every ``stride``-th row, at a constant rate.
    batch_size, run_length : int
        A batch is ``batch_size`` runs of ``run_length`` consecutive samples, which share work.
    device : str
    random_state : int or None
    progress : bool
        Show a bar on a terminal.

    Attributes
    ----------
    network_ : EncoderDecoder
    history_ : History
        The losses of each epoch.
    mean_ : ndarray of shape (D, D)
        The mean signature matrix in training.
    theta_ : ndarray of shape (S, D, D)
    fixed_level_ : float or None
        The alarm level that ``beta`` gave.

    References
    ----------
    Zhang et al. (2019). A Deep Neural Network for Unsupervised Anomaly Detection and Diagnosis in
    Multivariate Time Series Data. AAAI. arXiv:1811.08055.

    Examples
    --------
    >>> from tsadlib.datasets import make_six_sensors
    >>> data = make_six_sensors()
    >>> event = MSCRED(epochs=1).fit(data.train).detect(data.test)[0]
    >>> event.causes[0], event.details["duration"]
    (4, 'long')
    """

    def __init__(
        self,
        *,
        windows: Sequence[int] = (10, 30, 60),
        history: int = 5,
        stride: int = 5,
        hidden_sizes: Sequence[int] = (6, 8, 8, 8),
        attention: bool = True,
        recurrent_layers: int = 4,
        forecast: bool = True,
        scaling: str = "standard",
        theta: float | None = None,
        soft_count: bool = True,
        scored_scales: int = 2,
        beta: float | None = None,
        smoothing: float = 1,
        sensitivity: float = 1.0,
        epochs: int = 4,
        steps: int | None = 50,
        batch_size: int = 4,
        run_length: int = 1,
        learning_rate: float = 0.015,
        device: str = "auto",
        random_state: int | None = 0,
        progress: bool = True,
    ) -> None:
        self.windows = windows
        self.history = history
        self.stride = stride
        self.hidden_sizes = hidden_sizes
        self.attention = attention
        self.recurrent_layers = recurrent_layers
        self.forecast = forecast
        self.scaling = scaling
        self.theta = theta
        self.soft_count = soft_count
        self.scored_scales = scored_scales
        self.beta = beta
        self.smoothing = smoothing
        self.sensitivity = sensitivity
        self.epochs = epochs
        self.steps = steps
        self.batch_size = batch_size
        self.run_length = run_length
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the published recipe, with the authors' code filling the paper's gaps.

        Training takes minutes. The network is shown the matrix that it must rebuild, and learns
        to copy it, so a fault that keeps every cell in its normal range can pass unseen. The
        fixed ``theta`` suits the paper's data, and the fixed level does not follow drift. Of the
        five epochs, the one with the least validation loss is kept.
        """
        published = {
            "stride": 10,
            "hidden_sizes": (32, 64, 128, 256),
            "forecast": False,
            "scaling": "min-max",
            "theta": 0.005**0.5,  # the authors' code compares the squared residual with 0.005
            "soft_count": False,
            "scored_scales": 1,
            "beta": 1.5,
            "smoothing": 1,
            "epochs": 5,
            "steps": None,
            "batch_size": 1,
            "run_length": 1,
            "learning_rate": 2e-4,
        }
        return cls(**published | overrides)

    def explain(self, X: Any, row: int) -> Explanation:
        """Return the matrices, residuals and attention weights behind one row's score.

        They are those of the last scored row at or before ``row``. Only the rows that they draw
        on go through the network.
        """
        table, flags = self._read(X, None)
        check_number("row", row, self.warmup_, len(table.values) - 1, whole=True)
        row -= (row - self.warmup_) % self.stride
        needed = slice(row - self.warmup_, row + 1)
        device, rebuilder = device_of(self.network_), self._rebuilder()
        series = as_tensor(self._scale(table.values[needed], flags.values[needed]), device)
        last = torch.tensor([self.warmup_], device=device)
        ends = last - torch.tensor(rebuilder.timing.leads, device=device)
        outputs, alphas = rebuilder.rebuild(series, ends, lag=len(ends))
        rebuilt = np.stack([outputs[scale, scale] for scale in range(len(ends))])
        matrices = as_array(rebuilder.matrices(series, last))[0]
        attention = np.reshape([as_array(a) for a in alphas], (-1, len(ends), self.history))
        residual = residual_matrix(matrices, rebuilt)
        return Explanation(
            int(row), matrices, rebuilt, residual, self.theta_.copy(), attention.swapaxes(0, 1)
        )

    def _check_settings(self, n_channels: int) -> None:
        super()._check_settings(n_channels)
        if n_channels < 2:
            raise ValueError("MSCRED compares channels, and needs at least 2 channels; X has 1.")
        if n_channels > MAX_CHANNELS:
            raise ValueError(
                f"MSCRED takes at most {MAX_CHANNELS} channels, since its work grows with their "
                f"square; X has {n_channels}. Split them into related groups, or, if X is "
                "transposed, make its rows the time steps."
            )
        for name in ("windows", "hidden_sizes"):
            if np.ndim(values := getattr(self, name)) != 1:
                raise ValueError(f"{name} must be a sequence of whole numbers, not {values!r}.")
            for value in values:
                check_number(f"each of {name}", value, 1, whole=True)
        if len(self.windows) < 2 or any(a >= b for a, b in pairwise(self.windows)):
            raise ValueError(f"windows must be two or more rising lengths, not {self.windows!r}.")
        if len(self.hidden_sizes) != 4:
            raise ValueError(f"hidden_sizes must hold 4 numbers, not {self.hidden_sizes!r}.")
        check_number("history", self.history, 1, whole=True)
        check_number("stride", self.stride, 1, self.windows[0], whole=True)
        check_number("recurrent_layers", self.recurrent_layers, 0, 4, whole=True)
        check_number("scored_scales", self.scored_scales, 1, len(self.windows), whole=True)
        check_number("run_length", self.run_length, 1, whole=True)
        check_choice("scaling", self.scaling, "standard", "min-max")
        for name in ("attention", "forecast", "soft_count"):
            check_choice(name, getattr(self, name), True, False)
        for name in ("theta", "beta"):
            if (value := getattr(self, name)) is not None:
                check_number(name, value, 1e-12)

    def _rows_needed(self) -> int:
        # The validation rows must hold what one run of samples rebuilds, and the rest its view.
        timing = self._timing()
        run = timing.leads[-1] + self.run_length * timing.spacing
        return ceil(max(run / VALIDATION_SHARE, (timing.view + run) / (1 - VALIDATION_SHARE)))

    def _timing(self) -> Timing:
        return Timing(tuple(map(int, self.windows)), self.history, self.stride, self.forecast)

    def _make_scaler(self, values: Array) -> Scaler:
        return Scaler.standard(values) if self.scaling == "standard" else Scaler.min_max(values)

    def _make_network(self) -> EncoderDecoder:
        sizes = self.n_features_in_, len(self.windows), self.hidden_sizes
        return EncoderDecoder(*sizes, self.history, self.attention, self.recurrent_layers)

    def _rebuilder(self) -> Rebuilder:
        mean = as_tensor(self.mean_, device_of(self.network_))
        return Rebuilder(
            self.network_, self._timing(), mean if self.scaling == "standard" else None
        )

    def _learn(self, rows: Array, split: int) -> None:
        timing, device = self._timing(), choose_device(self.device)
        series, quick = as_tensor(rows, device), self.steps is not None
        schedule = Schedule(
            self.epochs,
            self.batch_size,
            self.learning_rate,
            self.steps,
            anneal=quick,
            clip=1.0 if quick else None,
        )
        self.warmup_ = timing.warmup
        # Every row is in as many windows as any other, so all scales have this one mean.
        self.mean_ = signature_matrix(rows[:split])

        run = timing.spacing * torch.arange(self.run_length, device=device)[:, None]
        ahead = timing.leads[-1] + (self.run_length - 1) * timing.spacing
        apart = 1 if quick else self.stride * self.run_length
        samples = torch.arange(timing.view - 1, split - ahead, apart, device=device)
        held_out = torch.arange(split, len(rows) - ahead, apart, device=device)
        with seeded(draw_seeds(self.random_state)[0], device):
            self.network_ = self._make_network().to(device)
            rebuilder = self._rebuilder()
            self.history_ = train(
                self.network_,
                lambda starts: rebuilder.loss(series, (starts + run).flatten(), len(starts)),
                samples,
                _spread(held_out, 32) if quick else held_out,
                schedule,
                progress=self.progress,
            )
        if self.theta is None:
            normal = torch.cat([_spread(samples, 150), _spread(held_out, 150)])
            with one_thread(self._has_small_network()):
                self.theta_ = cell_thresholds(rebuilder.residuals(series, normal))
        else:
            self.theta_ = np.full((len(self.windows), *self.mean_.shape), float(self.theta))
        self.fixed_level_ = None
        if self.beta is not None:
            scores = self._raw_scorer()(rows[split - self.warmup_ :]).scores[self.warmup_ :]
            self.fixed_level_ = alarm_level(scores, self.beta)

    def _raw_scorer(self) -> Scorer:
        return MatrixScorer(self._rebuilder(), self.theta_, self.scored_scales, self.soft_count)

    def _alarm_rule(self) -> AlarmRule:
        timing = self._timing()
        reach = timing.view * self.forecast
        if self.fixed_level_ is not None:
            return Diagnosis(
                FixedAlarm(self.fixed_level_ / self.sensitivity), timing.windows, reach
            )
        # Validation sees few of the ways in which channels can combine, and understates the
        # spread. So the gap is at least the row and column of one channel, all at theta. A plain
        # count could never pass that, and gets a quarter of it.
        n_varying = max(int(np.count_nonzero(self.scaler_.scale)), 2)
        cells = (2 * n_varying - 1) * self.scored_scales * (1 if self.soft_count else 0.25)
        calibration = replace(self.calibration_, gap=max(self.calibration_.gap, float(cells)))
        return Diagnosis(DriftingAlarm(calibration, self.sensitivity), timing.windows, reach)


def _spread(samples: Tensor, count: int) -> Tensor:
    """Keep at most ``count`` samples, evenly spaced."""
    return samples[:: ceil(len(samples) / count)]
