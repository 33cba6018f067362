"""The network with all channels' LSTMs advanced at once: the same results, in far fewer calls.

The batch is the last axis here, so that each gate is one long run of memory.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from tsadlib.oraclead.network import OracleNetwork
from tsadlib.training.stacked import lstm_step

# A batch of so few windows makes runs too short to pay, and takes the plain ``lstm_step``.
FEW = 8


class StackedNetwork(OracleNetwork):
    """Stands in for a network. It has a copy of that one's LSTMs, and shares all else.

    A layer's weights are one array, ``(D, inputs + H + 1, 4 H)``, with the biases in the last row.
    """

    encoder: Any
    decoder: Any

    def __init__(self, network: OracleNetwork) -> None:
        stacks = {
            name: nn.ParameterList(torch.stack(list(map(torch.cat, n))) for n in _layers(lstms))
            for name, lstms in network.named_children()
        }
        vars(self).update(vars(network), _modules=stacks)

    def copy_to(self, network: OracleNetwork) -> None:
        """Give each of the network's ``nn.LSTM`` its weights as they are here."""
        for name, lstms in network.named_children():
            for stack, layer in zip(getattr(self, name), _layers(lstms), strict=True):
                for weights, parts in zip(stack.data, layer, strict=True):
                    for part, rows in zip(parts, weights.split([*map(len, parts)]), strict=True):
                        part.copy_(rows)

    def encode(self, past: Tensor) -> tuple[Tensor, Tensor]:
        rows = past.permute(1, 2, 0).contiguous()[:, :, None]  # (W - 1, D, 1, B)
        step = stepper(self.encoder, past.new_zeros(past.shape[2], len(self.pool), len(past)))
        states = torch.stack([step(row) for row in rows])
        alpha = (states * self.pool[:, None]).sum(2, keepdim=True).softmax(0)
        return _batch_first((alpha * states).sum(0)), alpha[:, :, 0].permute(2, 1, 0)

    def decode(self, embeddings: Tensor, window: int) -> Tensor:
        start = embeddings.permute(1, 2, 0).contiguous()
        step, rows = stepper(self.decoder, start), [torch.zeros_like(start[:, :1])]
        bias = self.readout_bias[..., None]
        for _ in range(window):
            hidden = step(rows[-1 if self.autoregressive else 0])
            rows.append(torch.baddbmm(bias, self.readout, hidden))
        decoded = _batch_first(torch.cat(rows[1:], 1)).mT
        return decoded.flip(1) if self.forecast_first else decoded


def stepper(layers: nn.ParameterList, start: Tensor) -> Callable[[Tensor], Tensor]:
    """Start ``D`` LSTMs from the hidden states ``(D, H, B)``, and return what takes their steps.

    That maps the inputs ``(D, 1, B)`` to the top layer's next hidden states.
    """
    cells = [(_narrow if start.shape[2] <= FEW else _wide)(weights, start) for weights in layers]

    def step(inputs: Tensor) -> Tensor:
        for cell in cells:
            inputs = cell(inputs)
        return inputs

    return step


def _wide(weights: Tensor, hidden: Tensor) -> Callable[[Tensor], Tensor]:
    # A sigmoid is faster than tanh(x), which is 2 sigmoid(2 x) - 1. So the third gate's weights
    # are doubled, and so is the cell.
    doubled = weights.new_ones(weights.shape[2])
    doubled.chunk(4)[2].fill_(2)
    weights = (weights * doubled).mT.contiguous()
    cell, one = torch.zeros_like(hidden), torch.ones_like(hidden[:, :1])

    def step(inputs: Tensor) -> Tensor:
        nonlocal hidden, cell
        gates = torch.bmm(weights, torch.cat([inputs, hidden, one], 1))
        write, forget, new, show = gates.sigmoid_().chunk(4, 1)
        cell = torch.addcmul(forget * cell, write, new - 0.5, value=4)
        hidden = torch.addcmul(-show, show, cell.sigmoid(), value=2)
        return hidden

    return step


def _narrow(weights: Tensor, hidden: Tensor) -> Callable[[Tensor], Tensor]:
    state, parts = (hidden.mT, torch.zeros_like(hidden.mT)), (weights[:, :-1], weights[:, -1:])

    def step(inputs: Tensor) -> Tensor:
        nonlocal state
        state = lstm_step(inputs.mT, *state, *parts)
        return state[0].mT

    return step


def _batch_first(values: Tensor) -> Tensor:
    # Flattening makes the backward pass put the gradient's batch last again, where it is fast.
    return values.flatten().view_as(values).permute(2, 0, 1).contiguous()


def _layers(lstms: Any) -> Iterator[list[list[Tensor]]]:
    """Yield, for each layer and channel, views of the weights as rows. The second bias is 0."""
    for layer in zip(*(lstm.all_weights for lstm in lstms), strict=True):
        yield [[x.data.T, h.data.T, bias.data[None]] for x, h, bias, _ in layer]
