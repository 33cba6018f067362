"""One step of ``D`` separate LSTMs at once: with stacked weights, one product serves all."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def stack_lstms(lstms: Iterable[Any]) -> list[tuple[Tensor, Tensor]]:
    """Return each layer's ``weights`` and ``biases`` for :func:`lstm_step`, from ``D`` ``nn.LSTM``.

    Gradients flow back to the LSTMs' own weights.
    """
    layers = []
    for layer in zip(*(lstm.all_weights for lstm in lstms), strict=True):
        from_input, from_hidden, bias, second_bias = map(torch.stack, zip(*layer, strict=True))
        weights = torch.cat([from_input.mT, from_hidden.mT], 1)
        layers.append((weights, (bias + second_bias)[:, None]))
    return layers


def lstm_step(
    inputs: Tensor, hidden: Tensor, cell: Tensor, weights: Tensor, biases: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the next hidden state and cell of one layer, as ``D`` ``nn.LSTMCell`` would.

    Parameters
    ----------
    inputs : Tensor of shape (D, B, m)
    hidden, cell : Tensor of shape (D, B, H)
    weights : Tensor of shape (D, m + H, 4 H)
        The rows for the inputs come first. The gates are in ``nn.LSTM``'s order.
    biases : Tensor of shape (D, 1, 4 H)
    """
    gates = torch.baddbmm(biases, torch.cat([inputs, hidden], 2), weights)
    size = hidden.shape[2]
    # One sigmoid of all four parts is faster than three of a part each.
    write, forget, _, show = gates.sigmoid().chunk(4, 2)
    new = gates.narrow(2, 2 * size, size).tanh()
    cell = torch.addcmul(forget * cell, write, new)
    return show * cell.tanh(), cell
