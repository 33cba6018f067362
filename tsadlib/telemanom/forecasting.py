"""Training one channel's forecaster, and forecasting as published: a fresh window for each row."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from tsadlib.inputs import Array
from tsadlib.steps import chunks
from tsadlib.telemanom.network import Forecaster
from tsadlib.training import History, Schedule, train, windows
from tsadlib.training.devices import as_tensor, device_of

VALIDATION_SHARE = 0.2


def train_forecaster(
    network: Forecaster,
    inputs: Array,
    runs: list[slice],
    window: int,
    burn_in: int,
    schedule: Schedule,
    bar: bool,
) -> History:
    """Train on every forecast that a window yields once ``burn_in`` of its rows have been read.

    ``inputs`` has shape ``(T, m)``, with the channel last. No window spans two ``runs``.
    ``burn_in=window`` is the published recipe: one forecast from each window.
    """
    series = as_tensor(inputs, device_of(network))
    targets = series[1:, -1].unfold(0, network.output.out_features, 1)  # what follows each row

    def loss(ends: Tensor) -> Tensor:
        forecasts = network(windows(series, ends, window))[0][:, burn_in - 1 :]
        return mse_loss(forecasts, windows(targets, ends, window - burn_in + 1))

    horizon = network.output.out_features
    ends = torch.cat([torch.arange(run.start + window - 1, run.stop - horizon) for run in runs])
    ends = ends[torch.randperm(len(ends))].to(series.device)
    held_out = round(VALIDATION_SHARE * len(ends))
    # When epochs have a fixed length, validation must not grow with the series either.
    validation = ends[: min(held_out, schedule.steps or held_out)]
    return train(network, loss, ends[held_out:], validation, schedule, progress=bar)


def forecast_by_windows(networks: Any, commands: Tensor, values: Tensor, window: int) -> Tensor:
    """Read ``(T, k)`` commands and ``(T, D)`` values; forecast the row after each window."""
    forecasts = values.new_empty(len(values) - window + 1, len(networks))
    for network, channel, ahead in zip(networks, values.T, forecasts.T, strict=True):
        inputs = torch.column_stack([commands, channel]).unfold(0, window, 1).mT  # (B, W, m)
        for batch in chunks(len(inputs), 64):
            ahead[batch] = network(inputs[batch])[0][:, -1, 0]
    return forecasts
