"""The MSCRED detector."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import ceil
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tsadlib import mscred
from tsadlib.alarms import Calibration, DriftingLevel
from tsadlib.alarms.calibration import HELD_OUT_SHARE
from tsadlib.alarms.joining import Alarms
from tsadlib.alarms.levels import ScoreAlarm
from tsadlib.catalogue import State
from tsadlib.detector import Detector
from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.mscred.alarm import diagnose
from tsadlib.mscred.folding import FoldingEncoderDecoder
from tsadlib.mscred.scoring import Rebuilder, Timing
from tsadlib.mscred.sharing import SharingEncoderDecoder
from tsadlib.preparation.scaling import Scaler
from tsadlib.settings import check_choice, check_number
from tsadlib.steps import Context, Evidence, Matrix, Scored, Training, per_channel, with_history
from tsadlib.training import Schedule, devices, train

MAX_CHANNELS = 256
# Beside the sensor checks, the level's gap is wider, since a false alarm lasts as long as its echo.
WIDER, PLAINLY_BROKEN = 2.5, 3.0  # times the calibrated gap; times theta


@dataclass(frozen=True, eq=False)
class Explanation(Evidence):
    """What MSCRED saw at some rows, with channels scaled. For one row, the first axis is left out.

    Attributes
    ----------
    row : ndarray of shape (rows,)
        Where the windows end: the last scored row at or before each row explained.
    matrices, reconstruction, residual, theta : ndarray of shape (rows, S, D, D)
        One matrix for each of the S windows. A cell is broken where ``residual > theta``.
    attention : ndarray of shape (rows, S, layers, history)
        The weights behind each scale's reconstruction: for each layer that has attention, the
        shallowest first, and each matrix read, the oldest first.
    scored_windows : ndarray of shape (rows, scored_scales)
        The lengths of the first windows, which add to the score.
    """

    how_to_read = (
        "The residual matrix shows how far each pair of channels was from moving together as "
        "expected, at the score's peak. The causes are ranked over the whole event, by the score "
        "and the sensor checks, so the first need not have the strongest row."
    )

    row: NDArray[np.intp]
    matrices: Array = field(metadata=per_channel(-2, -1))
    reconstruction: Array = field(metadata=per_channel(-2, -1))
    residual: Array = field(metadata=per_channel(-2, -1))
    theta: Array = field(metadata=per_channel(-2, -1))
    attention: Array
    scored_windows: NDArray[np.intp]

    def matrix(self) -> Matrix:
        """Return the scored residual matrix that is largest beside its ``theta``."""
        size = (self.residual / self.theta).sum(axis=(-2, -1))[..., : self.scored_windows.shape[-1]]
        worst = np.unravel_index(size.argmax(), size.shape)
        title = f"Residual matrix at the peak, {self.scored_windows[worst]}-row window"
        return Matrix(self.residual[worst], title, "residual")


@dataclass(eq=False)
class MatrixMemory(State):
    """What MSCRED carries from one chunk of a series to the next."""

    next_end: int  # the first row of the next chunk, history included, at which the network runs
    waiting: list[Context]  # each scale's drawings of matrices that are yet to come
    latest: Array  # the blame and evidence of the last scored row, (1, D + S)


class MSCRED(Detector):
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
        An event can then outlast its fault by the rows that the network reads (100 by default).
    scaling : {"standard", "min-max"}
        How channels are scaled. With "standard" the network also works on each cell's
        difference from its mean, compressed by asinh, and is folded: it reads each pair of
        channels once, and no channel that was constant in training.
    theta : float or None
        The residual above which a cell is broken. None sets one for each cell, from the residuals
        of the training rows.
    soft_count : bool
        Count broken cells by degrees, not as 0 or 1.
    scored_scales : int
        How many scales, from the shortest, add to the score.
    beta : float or None
        Fix the alarm level at ``beta`` times the largest validation score. None uses the rule of
        :mod:`tsadlib.alarms`, with a gap of at least one channel's cells.
    smoothing : float
        The span, in rows, of an EWMA over the scores; 1 for none.
    sensitivity : float
        Higher raises more alarms. It divides a fixed level, or the gap of the library's.
    epochs, learning_rate
        Of Adam.
    steps : int or None
        Batches in an epoch, drawn from all rows, at a falling learning rate. None passes over
        the matrices of every ``stride``-th row, at a constant rate.
    batch_size, run_length : int
        A batch is ``batch_size`` runs of ``run_length`` consecutive samples, which share work.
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
    network_ : EncoderDecoder
    folded_ : bool
        Whether ``network_`` packs each matrix into a smaller square.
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

    evidence = Explanation
    folded_ = False  # for a saved model that does not say

    def __init__(
        self,
        *,
        windows: Sequence[int] = (10, 30, 60),
        history: int = 5,
        stride: int = 5,
        hidden_sizes: Sequence[int] = (6, 2, 2, 2),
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
        epochs: int = 2,
        steps: int | None = 50,
        batch_size: int = 4,
        run_length: int = 1,
        learning_rate: float = 0.02,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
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
        self.preparation = preparation
        self.checks = checks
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
            "preparation": False,
            "checks": False,
            "epochs": 5,
            "steps": None,
            "batch_size": 1,
            "run_length": 1,
            "learning_rate": 2e-4,
        }
        return cls(**published | overrides)

    @classmethod
    def window_settings(cls, window: int) -> dict[str, Any]:
        windows = tuple(sorted({max(window // part, 1) for part in (6, 2, 1)}))
        return {"windows": windows, "stride": max(window // 12, 1)}

    def check_settings(self, n_channels: int) -> None:
        if n_channels < 2:
            raise ValueError("MSCRED compares at least 2 channels, but X has 1 feature(s).")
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

    def rows_needed(self) -> int:
        # The held-out rows must hold what one run of samples rebuilds, and the rest its view.
        timing = self._timing()
        run = timing.leads[-1] + self.run_length * timing.spacing
        return ceil(max(run / HELD_OUT_SHARE, (timing.view + run) / (1 - HELD_OUT_SHARE)))

    def make_scaler(self, values: Array) -> Scaler:
        return Scaler.standard(values) if self.scaling == "standard" else Scaler.min_max(values)

    def make_network(self) -> SharingEncoderDecoder:
        sizes = len(self.windows), self.hidden_sizes, self.history
        settings = *sizes, self.attention, self.recurrent_layers
        if self.folded_:
            return FoldingEncoderDecoder((self.scaler_.scale > 0).tolist(), *settings)
        return SharingEncoderDecoder(self.n_features_in_, *settings)

    def learn(self, data: Training) -> None:
        timing, device = self._timing(), devices.choose_device(self.device)
        quick = self.steps is not None
        pace = self.epochs, self.batch_size, self.learning_rate, self.steps
        schedule = Schedule(*pace, anneal=quick, clip=1.0 if quick else None)
        self.warmup_ = timing.view + timing.leads[-1] - 1
        # Every row is in as many windows as any other, so all scales have this one mean.
        self.mean_ = mscred.signature_matrix(data.fitting)
        self.folded_ = self.scaling == "standard"

        samples, held_out = (torch.from_numpy(ends).to(device) for ends in self._samples(data))
        run = timing.spacing * torch.arange(self.run_length, device=device)[:, None]
        with devices.seeded(devices.draw_seeds(self.random_state)[0], device):
            self.network_ = self.make_network().to(device)
            rebuilder = self._rebuilder(data.rows, device)
            self.history_ = train(
                self.network_,
                lambda starts: rebuilder.loss((starts + run).flatten(), lag=len(starts)),
                samples,
                _spread(held_out, 32) if quick else held_out,
                schedule,
                progress=self.progress,
            )
        if self.theta is None:
            normal = torch.cat([_spread(samples, 150), _spread(held_out, 150)])
            with devices.evaluating(self.network_):
                self.theta_ = mscred.cell_thresholds(np.concatenate([*rebuilder.residuals(normal)]))
        else:
            self.theta_ = np.full((len(self.windows), *self.mean_.shape), float(self.theta))

    def calibrate(self, scored: Scored) -> None:
        super().calibrate(scored)
        beta = self.beta
        self.fixed_level_ = None if beta is None else mscred.alarm_level(scored.scores, beta)

    def new_memory(self) -> MatrixMemory:
        timing = self._timing()
        waiting = [Context(lead // self.stride) for lead in timing.leads]
        latest = np.zeros((1, self.n_features_in_ + len(self.windows)))
        return MatrixMemory(timing.view - 1, waiting, latest)

    def score_rows(self, rows: Array, memory: MatrixMemory) -> Scored:
        due, new = np.arange(memory.next_end, len(rows), self.stride), len(rows) - self.warmup_
        results = [memory.latest]
        if len(due):
            with devices.evaluating(self.network_) as device:
                rebuilder, ends = self._rebuilder(rows, device), torch.from_numpy(due).to(device)
                results += map(self._count, rebuilder.residuals_in_order(ends, memory.waiting))
        memory.latest = results[-1][-1:].copy()
        memory.next_end += len(due) * self.stride - new
        # Each row repeats the last result at or before it.
        held = np.concatenate(results)[due.searchsorted(self.warmup_ + np.arange(new), "right")]
        blame, evidence = held[:, : self.n_features_in_], held[:, self.n_features_in_ :]
        return Scored(blame.sum(axis=1), blame, evidence)

    def new_alarms(self) -> Alarms:
        return replace(super().new_alarms(), rule=ScoreAlarm(self._level()))

    def diagnose(self, event: Event, evidence: Array) -> dict[str, Any]:
        echo = self.warmup_ * ("score" in event.details["raised_by"])
        return diagnose(evidence, event.stop - event.start, self.windows, echo)

    def _level(self) -> DriftingLevel:
        if self.fixed_level_ is not None:
            fixed = Calibration(0.0, self.fixed_level_)
            return DriftingLevel(fixed, self.sensitivity, adapts=False)
        # A normal swell is squared in every cell, and held-out rows seldom hold the largest. So the
        # gap is at least the row and column of one channel: all at theta or, where the checks see
        # to faint faults, plainly broken. A plain count could never pass that, and gets a quarter.
        soft = mscred.soft_broken_cells(PLAINLY_BROKEN if self.checks else 1, theta=1)
        n_varying = max(int(np.count_nonzero(self.scaler_.scale)), 2)
        cells = (2 * n_varying - 1) * self.scored_scales * (soft if self.soft_count else 0.25)
        gap = self.calibration_.gap * (WIDER if self.checks else 1)
        calibration = replace(self.calibration_, gap=max(gap, float(cells)))
        return DriftingLevel(calibration, self.sensitivity, self.checks)

    def explain_rows(self, rows: Array, start: int) -> Explanation:
        asked = np.arange(start, len(rows))
        row = (asked - (asked - self.warmup_) % self.stride).clip(0)
        ends = row - row[0] + self.warmup_
        # Each scale was drawn its own lead earlier: `which` is (rows, S).
        drawn_at, which = np.unique(ends[:, None] - self._timing().leads, return_inverse=True)
        with devices.evaluating(self.network_) as device:
            rebuilder = self._rebuilder(with_history(rows, row[0], self.warmup_), device)
            matrices = devices.as_array(rebuilder.matrices(torch.from_numpy(ends).to(device)))
            batches = rebuilder.batches(torch.from_numpy(drawn_at).to(device), self.history)
            drawn, alphas = map(np.concatenate, zip(*map(rebuilder.rebuild, batches), strict=True))
        rebuilt = drawn[which, np.arange(len(self.windows))]
        residual = mscred.residual_matrix(matrices, rebuilt)
        theta = np.broadcast_to(self.theta_, residual.shape)
        scored = np.tile(self.windows[: self.scored_scales], (len(row), 1))
        return Explanation(row, matrices, rebuilt, residual, theta, alphas[which], scored)

    def _timing(self) -> Timing:
        return Timing.of(self.windows, self.history, self.stride, self.forecast)

    def _rebuilder(self, rows: Array, device: torch.device) -> Rebuilder:
        mean = devices.as_tensor(self.mean_, device) if self.scaling == "standard" else None
        return Rebuilder(self.network_, self._timing(), devices.as_tensor(rows, device), mean)

    def _samples(self, data: Training) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows at which a run of samples may start: to fit to, and held out."""
        timing = self._timing()
        before, after = timing.view - 1, timing.leads[-1] + (self.run_length - 1) * timing.spacing
        # Without a forecast, the windows to be rebuilt reach back, and must miss held-out rows too.
        back = 0 if self.forecast else timing.windows[-1] - 1
        fitting = data.targets(before - back, back + after) + back
        held_out = data.targets(before, after, held_out=True)
        if not (len(fitting) and len(held_out)):
            raise ValueError(f"X has too few rows in a stretch for windows of {self.windows}.")
        apart = self.stride * self.run_length if self.steps is None else 1
        return fitting[::apart], held_out[::apart]

    def _count(self, residuals: Array) -> Array:
        """Turn residuals ``(B, S, D, D)`` into blame and evidence, side by side: ``(B, D + S)``.

        A scale's evidence is the root mean square of the broken cells in its worst row.
        """
        count = mscred.soft_broken_cells if self.soft_count else mscred.broken_cells
        cells = count(residuals[:, : self.scored_scales], self.theta_[: self.scored_scales])
        broken = residuals * mscred.broken_cells(residuals, self.theta_)
        evidence = np.sqrt(np.square(broken).mean(axis=3).max(axis=2))
        return np.hstack([mscred.channel_blame(cells.sum(axis=1)), evidence])


def _spread(samples: Tensor, count: int) -> Tensor:
    """Keep at most ``count`` samples, evenly spaced."""
    return samples[:: ceil(len(samples) / count)]
