"""The one training loop, and the windows that it cuts."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from math import ceil, cos, inf, isfinite, pi

import torch
from torch import Tensor, nn
from tqdm import tqdm

from tsadlib.catalogue import State
from tsadlib.settings import check_number
from tsadlib.threads import is_small, one_thread
from tsadlib.training.adam import AdamW


def windows(series: Tensor, ends: Tensor, length: int) -> Tensor:
    """Cut the ``length`` rows up to and including each end: ``(T, D)`` to ``(B, length, D)``.

    >>> windows(torch.arange(6), torch.tensor([2, 5]), 3).tolist()
    [[0, 1, 2], [3, 4, 5]]
    """
    return series[ends[:, None] + torch.arange(1 - length, 1, device=ends.device)]


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    Attributes
    ----------
    epochs : int
        Rounds of training, each followed by a validation. The best round's weights are kept.
    batch_size : int
        Samples behind each step of the weights.
    learning_rate : float
        The size of Adam's steps. Lower is steadier, and needs more of them.
    steps : int or None
        Batches in an epoch, so that training time does not grow with the series; samples repeat
        if they are too few. None makes an epoch one pass over all samples.
    patience : int or None
        Stop after this many epochs in which the validation loss fails to fall by ``min_gain``.
    anneal : bool
        Lower the learning rate to 0 along a cosine.
    weight_decay : float
        AdamW's decay; 0 gives plain Adam.
    clip : float or None
        The largest norm of a gradient.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    steps: int | None = None
    patience: int | None = None
    min_gain: float = 0.0
    anneal: bool = False
    weight_decay: float = 0.0
    clip: float | None = None

    def __post_init__(self) -> None:
        check_number("epochs", self.epochs, 0, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)
        check_number("learning_rate", self.learning_rate, 0)
        check_number("min_gain", self.min_gain, 0)
        if self.clip is not None:
            check_number("clip", self.clip, 1e-6)
        for name in ("steps", "patience"):
            if (value := getattr(self, name)) is not None:
                check_number(name, value, 1, whole=True)

    def rate(self, done: float) -> float:
        """Return the learning rate when this share of the steps is done."""
        return self.learning_rate * ((1 + cos(pi * done)) / 2 if self.anneal else 1.0)


@dataclass
class History(State):
    """The mean loss of each epoch, and the epoch (from 0) whose weights were kept."""

    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int | None = None


def train(
    network: nn.Module,
    loss: Callable[[Tensor], Tensor],
    samples: Tensor,
    validation: Tensor,
    schedule: Schedule,
    *,
    validation_loss: Callable[[Tensor], Tensor] | None = None,
    after_epoch: Callable[[], None] | None = None,
    progress: bool = True,
) -> History:
    """Train with Adam, and leave the network in evaluation mode with its best weights.

    Parameters
    ----------
    loss : callable
        The mean loss of a batch of samples. It cuts its own windows, a batch at a time.
    samples, validation : Tensor of shape (samples,)
        Usually the last row of each window.
    validation_loss : callable, optional
        Judges the epochs in place of ``loss``.
    after_epoch : callable, optional
        Runs in evaluation mode before each validation. Buffers that it sets are kept, and
        restored, with that epoch's weights.
    progress : bool
        Show a bar. It appears on a terminal only, so never in a notebook or a log.
    """
    steps = schedule.steps or ceil(len(samples) / schedule.batch_size)
    optimizer = AdamW(network, schedule.weight_decay)
    network.zero_grad()
    history, best_weights = History(), deepcopy(network.state_dict())
    best, last_gain = inf, 0
    with one_thread(is_small(network)):
        for epoch in progress_bar(schedule.epochs, "epoch", progress):
            network.train()
            losses: list[Tensor] = []
            for batch in _shuffled(samples, schedule).split(schedule.batch_size):
                value = loss(batch)
                value.backward()
                if schedule.clip is not None:
                    nn.utils.clip_grad_norm_(network.parameters(), schedule.clip)
                done = (epoch * steps + len(losses)) / (schedule.epochs * steps)
                optimizer.step(schedule.rate(done))
                losses.append(value.detach())
            history.train_loss.append(_finite(torch.stack(losses).mean(), epoch))

            network.eval()
            with torch.no_grad():
                if after_epoch is not None:
                    after_epoch()
                batches = validation.split(schedule.batch_size)
                total = sum((validation_loss or loss)(batch) * len(batch) for batch in batches)
            checked = _finite(total / len(validation), epoch)
            history.validation_loss.append(checked)
            if checked < best - schedule.min_gain:
                best, last_gain = checked, epoch
            if checked == min(history.validation_loss):
                history.best_epoch, best_weights = epoch, deepcopy(network.state_dict())
            if epoch - last_gain >= (schedule.patience or inf):
                break
    network.load_state_dict(best_weights)
    network.eval()
    return history


def progress_bar(count: int, unit: str, shown: bool = True) -> tqdm:
    """Count up to ``count`` on standard error, if that is a terminal."""
    return tqdm(range(count), "training", unit=unit, leave=False, disable=None if shown else True)


def _shuffled(samples: Tensor, schedule: Schedule) -> Tensor:
    count = len(samples) if schedule.steps is None else schedule.steps * schedule.batch_size
    passes = [torch.randperm(len(samples)) for _ in range(ceil(count / len(samples)))]
    return samples[torch.cat(passes)[:count].to(samples.device)]


def _finite(loss: Tensor | float, epoch: int) -> float:
    if not isfinite(value := float(loss)):
        raise FloatingPointError(
            f"Training diverged: the loss is NaN or infinite in epoch {epoch + 1}. "
            "Try a lower learning_rate."
        )
    return value
