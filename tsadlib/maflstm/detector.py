"""The MAF-LSTM detector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from math import ceil
from typing import Any, Self, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from tsadlib.alarms import Calibration
from tsadlib.detector import Detector
from tsadlib.inputs import Array
from tsadlib.maflstm.adapting import BLOCK, Follower, dominant_periods
from tsadlib.maflstm.equations import absolute_residuals
from tsadlib.maflstm.network import MultiScaleForecaster
from tsadlib.mahalanobis import Gaussian
from tsadlib.settings import check_choice, check_number
from tsadlib.steps import Evidence, Scored, Training, per_channel, with_history
from tsadlib.training import Schedule, devices, train, windows

WINDOWS, LONGEST_PERIOD = (4, 16, 64), 2048
BATCH_VALUES = 2**19  # about how many numbers a batch of windows holds while scoring
ORDINARY = 0.7  # of an alarm's gap: the covariance must not follow a fault that is nearly one
CHECKED_ROWS = 512  # validation rows that choose among the epochs

Call = TypeVar("Call", bound=Callable[..., Any])


def _refusing_steps(call: Call) -> Call:
    """To the other methods ``steps`` is a length of training; here it could mean two things."""

    @wraps(call)
    def checked(self: Any, **settings: Any) -> Any:
        if "steps" in settings:
            raise ValueError(
                "MAFLSTM has no setting 'steps'. Use batches_per_epoch for the length of "
                "training, or branch_steps for the steps that each LSTM takes."
            )
        return call(self, **settings)

    return cast(Call, checked)


@dataclass(frozen=True, eq=False)
class Explanation(Evidence):
    """What MAF-LSTM made of some rows. For one row, the first axis is left out.

    Attributes
    ----------
    forecast : ndarray of shape (rows, channels)
        In the caller's units.
    residuals : ndarray of shape (rows, channels)
        Absolute, in deviations of the training rows: what the Mahalanobis distance measures.
    attention : ndarray of shape (rows, scales)
        The weight of each of the model's ``windows_``.
    """

    how_to_read = (
        "The dashed line is the forecast. The score measures how unusual the forecast errors are "
        "together, so errors that are small but disagree can raise it too."
    )

    forecast: Array = field(metadata=per_channel(-1, units=True))
    residuals: Array = field(metadata=per_channel(-1))
    attention: Array


class MAFLSTM(Detector):
    """Forecasts each row at several time scales, and scores how unusual its errors are together.

    The summary that describes the method states no sizes and no alarm rule, so those are ours.
    The defaults also average long windows in blocks, shrink the covariance, let it follow slow
    drift and smooth the score. ``paper`` turns these four off, and ``preparation`` and ``checks``
    too. One channel is enough, and so are 100 rows with the default windows.

    Parameters
    ----------
    windows : sequence of int, or "periods"
        The rows that each branch reads. One length is the single-scale ablation. ``"periods"``
        takes 4 and the two strongest periods of the training rows, up to 2,048 rows or a fifth of
        the series; the default lengths stand in for periods that are not found. The default lengths
        are cut to a fifth of the training rows.
    branch_steps : int or None
        A window longer than this is averaged in this many blocks. None reads every row.
    hidden_size : int
        The size of each branch's LSTM.
    attention : bool
        False is the ablation with equal weights.
    distance : {"mahalanobis", "euclidean"}
        The second is the ablation that ignores the covariance.
    shrinkage : float or None
        From 0, the covariance as measured, to 1, a sphere. None is Ledoit and Wolf's estimate.
    drift_memory : float or None
        While a series is scored, the mean and covariance follow about this many of its latest
        rows, leaving out those far above the held-out rows. A fault that grows over many
        thousand rows is taken for drift, and may raise no alarm. None holds them still.
    smoothing : float
        The span, in rows, of an EWMA over the scores; 1 for none.
    sensitivity : float
        Higher gives more alarms.
    epochs, batches_per_epoch, batch_size, learning_rate
        Adam's schedule, annealed to 0. Training time does not grow with the series.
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
    windows_ : list of int
        The longest is also ``warmup_``.
    network_ : MultiScaleForecaster
    normal_ : Gaussian
        The mean and covariance of the absolute residuals of the validation rows.
    history_ : History

    Examples
    --------
    >>> from tsadlib.datasets import make_transformer
    >>> data = make_transformer()
    >>> model = MAFLSTM().fit(data.train)
    >>> impulse = data.events[0]
    >>> int(model.predict(data.test)[impulse.start])
    1
    >>> model.explain(data.test, impulse.start).attention.shape
    (3,)
    """

    live_settings = Detector.live_settings | {"drift_memory"}
    evidence = Explanation

    @_refusing_steps
    def __init__(
        self,
        *,
        windows: Sequence[int] | str = WINDOWS,
        branch_steps: int | None = 8,
        hidden_size: int = 32,
        attention: bool = True,
        distance: str = "mahalanobis",
        shrinkage: float | None = 0.2,
        drift_memory: float | None = 4000,
        smoothing: float = 10,
        sensitivity: float = 1.0,
        epochs: int = 4,
        batches_per_epoch: int = 100,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        preparation: bool | dict[Any, str] = True,
        checks: bool = True,
        device: str = "auto",
        random_state: int | None = 0,
        progress: bool = True,
    ) -> None:
        self.windows = windows
        self.branch_steps = branch_steps
        self.hidden_size = hidden_size
        self.attention = attention
        self.distance = distance
        self.shrinkage = shrinkage
        self.drift_memory = drift_memory
        self.smoothing = smoothing
        self.sensitivity = sensitivity
        self.epochs = epochs
        self.batches_per_epoch = batches_per_epoch
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.preparation = preparation
        self.checks = checks
        self.device = device
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the method as its summary describes it, with our sizes and our alarm rule.

        Every row of a window is read, and the score is the bare, unsmoothed distance under a
        fixed covariance. With channels that were constant or duplicated in the validation rows,
        the smallest change then gives a huge score, and normal data may alarm often.
        """
        recipe = cls(branch_steps=None, shrinkage=0.0, drift_memory=None, smoothing=1)
        return recipe.set_params(**{"preparation": False, "checks": False} | overrides)

    @classmethod
    def window_settings(cls, window: int) -> dict[str, Any]:
        return {"windows": tuple(sorted({max(window // part, 1) for part in (16, 4, 1)}))}

    set_params = _refusing_steps(Detector.set_params)

    def check_settings(self, n_channels: int) -> None:
        if isinstance(self.windows, str):
            check_choice("windows", self.windows, "periods")
        elif np.ndim(self.windows) != 1 or len(self.windows) == 0:
            raise ValueError(f"windows must be a list of lengths, not {self.windows!r}.")
        else:
            for window in self.windows:
                check_number("each of windows", window, 1, whole=True)
        if self.branch_steps is not None:
            check_number("branch_steps", self.branch_steps, 1, whole=True)
        if self.shrinkage is not None:
            check_number("shrinkage", self.shrinkage, 0, 1)
        if self.drift_memory is not None:
            check_number("drift_memory", self.drift_memory, BLOCK)
        check_number("hidden_size", self.hidden_size, 1, whole=True)
        check_number("batches_per_epoch", self.batches_per_epoch, 1, whole=True)
        check_choice("attention", self.attention, True, False)
        check_choice("distance", self.distance, "mahalanobis", "euclidean")

    def rows_needed(self) -> int:
        return 100 if self._may_shorten() else 2 * int(np.max(self.windows)) + 100

    def make_network(self) -> MultiScaleForecaster:
        return MultiScaleForecaster(
            self.n_features_in_, self.hidden_size, self.windows_, self.branch_steps, self.attention
        )

    def learn(self, data: Training) -> Scored:
        self.windows_ = self._choose_windows(data.rows)
        self.warmup_ = max(self.windows_)
        device = devices.choose_device(self.device)
        series = devices.as_tensor(data.rows, device)
        targets = torch.from_numpy(data.targets(self.warmup_)).to(device)
        held_out = torch.from_numpy(data.targets(self.warmup_, held_out=True)).to(device)

        def loss(batch: Tensor) -> Tensor:
            forecast, _ = self.network_(windows(series, batch - 1, self.warmup_))
            return absolute_residuals(series[batch], forecast).mean()

        pace = self.epochs, self.batch_size, self.learning_rate, self.batches_per_epoch
        schedule = Schedule(*pace, anneal=True, clip=1.0)
        with devices.seeded(devices.draw_seeds(self.random_state)[0], device):
            self.network_ = self.make_network().to(device)
            checked = held_out[:: ceil(len(held_out) / CHECKED_ROWS)]
            self.history_ = train(
                self.network_, loss, targets, checked, schedule, progress=self.progress
            )
        stretches = data.held_out_stretches(self.warmup_)
        residuals = np.concatenate([self._forecast(rows).residuals for rows in stretches])
        # Full shrinkage leaves a sphere: the Euclidean distance, in units of a typical residual.
        shrinkage = 1.0 if self.distance == "euclidean" else self.shrinkage
        self.normal_ = Gaussian.fit(residuals, shrinkage)
        # Residuals would look calm under their own covariance, so each fifth gets the others'.
        fifths = np.array_split(np.arange(len(residuals)), min(5, len(residuals)))
        return Scored.join(
            [
                Gaussian.fit(np.delete(residuals, own, axis=0), shrinkage).score(residuals[own])
                for own in fifths
            ]
        )

    def calibrate(self, scored: Scored) -> None:
        super().calibrate(scored)
        unsmoothed = Calibration.of(scored.scores)
        self.ordinary_distance_ = unsmoothed.typical + ORDINARY * unsmoothed.gap
        # The smoother starts from these, and the channels' parts must add up from the first row.
        parts = self.typical_channel_scores_
        parts *= self.typical_score_ / (parts.sum() or 1)

    def new_memory(self) -> Follower | None:
        if self.drift_memory is None:
            return None
        least = self.normal_.covariance.trace()
        return Follower(self.normal_, self.drift_memory, least, self.ordinary_distance_)

    def score_rows(self, rows: Array, memory: Follower | None) -> Scored:
        return (memory or self.normal_).score(self._forecast(rows).residuals)

    def explain_rows(self, rows: Array, start: int) -> Explanation:
        return self._forecast(with_history(rows, start, self.warmup_))

    def _may_shorten(self) -> bool:
        return isinstance(self.windows, str) or tuple(self.windows) == WINDOWS

    def _choose_windows(self, rows: Array) -> list[int]:
        if not self._may_shorten():
            return [int(window) for window in self.windows]
        shortest, *spare = (min(window, max(len(rows) // 5, 4)) for window in WINDOWS)
        longest = min(len(rows) // 5, LONGEST_PERIOD) if isinstance(self.windows, str) else 0
        periods = dominant_periods(rows, shortest + 1, longest) if longest else []
        return sorted(list(dict.fromkeys([shortest, *periods, *spare]))[: len(WINDOWS)])

    def _forecast(self, rows: Array) -> Explanation:
        """Forecast every row after the first ``warmup_``."""
        with devices.evaluating(self.network_) as device:
            budget = BATCH_VALUES * (1 if device.type == "cpu" else 64)
            size = ceil(budget / (self.warmup_ * max(rows.shape[1], self.hidden_size)))
            # A view, (rows, W, D), that copies nothing.
            past = devices.as_tensor(rows[:-1], device).unfold(0, self.warmup_, 1).mT
            parts = zip(*(self.network_(batch) for batch in past.split(size)), strict=True)
            forecast, attention = (devices.as_array(torch.cat(part)) for part in parts)
        # A channel that was flat in training is forecast exactly, so that it adds no noise.
        forecast *= self.scaler_.scale > 0
        return Explanation(forecast, absolute_residuals(rows[self.warmup_ :], forecast), attention)
