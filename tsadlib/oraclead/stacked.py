"""The network's LSTMs advanced all at once: the same results as the loop, in far fewer calls."""

from copy import copy

import torch
from torch import Tensor

from tsadlib.oraclead.network import Carried, ChannelLSTMs, OracleNetwork
from tsadlib.training.stacked import lstm_step

# From this many multiplications in one channel's step, a CPU is faster with the plain loop.
LARGE_STEP = 2**17


class StackedLSTMs:
    """Stands in for a ``ChannelLSTMs``. Gradients flow back to that one's weights."""

    def __init__(self, lstms: ChannelLSTMs) -> None:
        self.layers = []
        for layer in zip(*(lstm.all_weights for lstm in lstms), strict=True):
            from_input, from_hidden, bias, second_bias = map(torch.stack, zip(*layer, strict=True))
            weights = torch.cat([from_input.mT, from_hidden.mT], 1)  # (D, inputs + H, 4 H)
            self.layers.append((weights, (bias + second_bias)[:, None]))

    def __call__(self, series: Tensor, carried: Carried) -> tuple[Tensor, Carried]:
        steps = list(series.permute(1, 2, 0)[..., None])  # each (D, B, 1)
        hiddens, cells = (list(part.transpose(1, 2)) for part in carried)  # each (D, B, H)
        for n, (weights, biases) in enumerate(self.layers):
            for t, inputs in enumerate(steps):
                hiddens[n], cells[n] = lstm_step(inputs, hiddens[n], cells[n], weights, biases)
                steps[t] = hiddens[n]  # the next layer's input
        states = torch.stack(steps, 2).transpose(0, 1)
        return states, (torch.stack(hiddens).transpose(1, 2), torch.stack(cells).transpose(1, 2))


def stacked(network: OracleNetwork) -> OracleNetwork:
    """Return the network with its LSTMs stacked, as their weights are now. The rest is shared."""
    twin = copy(network)
    vars(twin).update(encoder=StackedLSTMs(network.encoder), decoder=StackedLSTMs(network.decoder))
    return twin


def stacking_pays(network: OracleNetwork, n_windows: int) -> bool:
    """Say whether a batch of this size is faster stacked."""
    return not network.pool.is_cpu or 4 * len(network.pool) ** 2 * n_windows < LARGE_STEP
