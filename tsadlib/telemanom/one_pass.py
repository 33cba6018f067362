"""The tuned forecast: each LSTM reads every row once, and carries its state from row to row.

A ``state`` holds the hidden states and the cells, ``(2, D, layers, 1, H)``, and is updated.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from tsadlib.training.stacked import lstm_step, stack_lstms

FEW_ROWS = 32  # beyond this, a CPU runs each channel's own LSTM faster than all of them stacked


class StackedForecasters:
    """The weights of ``D`` trained forecasters, stacked so that one product serves them all."""

    def __init__(self, networks: Sequence[Any]) -> None:
        with torch.no_grad():
            self.layers = stack_lstms(network.lstm for network in networks)
            bias = torch.stack([network.output.bias[:1] for network in networks])
            weights = torch.stack([network.output.weight[:1] for network in networks])
        self.output = bias[:, None], weights.mT

    def step(self, inputs: Tensor, state: Tensor) -> Tensor:
        """Read one row, ``(D, m)``, update the state, and forecast the next row, ``(D,)``."""
        below = inputs[:, None]
        for layer, (weights, biases) in enumerate(self.layers):
            hidden, cell = state[:, :, layer]  # each (D, 1, H)
            hidden[:], cell[:] = lstm_step(below, hidden, cell, weights, biases)
            below = hidden
        return torch.baddbmm(self.output[0], below, self.output[1]).flatten()


def forecast_in_one_pass(
    networks: Any, commands: Tensor, values: Tensor, state: Tensor, stacked: Callable[[], Any]
) -> Tensor:
    """Read ``(T, k)`` commands and ``(T, D)`` values; forecast the row after each, ``(T, D)``.

    ``stacked`` returns the networks' :class:`StackedForecasters`, which only a few rows need.
    """
    forecasts = []
    if len(values) <= min(len(networks), FEW_ROWS):  # all channels at once, row by row
        for flags, row in zip(commands, values, strict=True):
            inputs = torch.column_stack([flags.expand(len(row), -1), row])
            forecasts.append(stacked().step(inputs, state))
        return torch.stack(forecasts)
    for network, channel, hidden, cell in zip(networks, values.T, *state, strict=True):
        inputs = torch.column_stack([commands, channel])
        outputs, (hidden[:], cell[:]) = network(inputs[None], (hidden, cell))
        forecasts.append(outputs[0, :, 0])
    return torch.stack(forecasts, 1)
