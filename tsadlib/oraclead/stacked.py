"""The network's LSTMs advanced all at once: the same results as the loop, in far fewer calls."""

from copy import copy

import torch
from torch import Tensor

from tsadlib.oraclead.network import Carried, ChannelLSTMs, OracleNetwork
from tsadlib.training.stacked import lstm_step, stack_lstms

# On a CPU the loop is faster from this many multiplications in one channel's step, for each of the
# first few channels: a short loop has few calls to save.
LARGE_STEP, FEW_CHANNELS = 2**14, 8


class StackedLSTMs:
    """Stands in for a ``ChannelLSTMs``. Gradients flow back to that one's weights."""

    def __init__(self, lstms: ChannelLSTMs) -> None:
        self.layers = stack_lstms(lstms)

    def __call__(self, series: Tensor, carried: Carried) -> tuple[Tensor, Carried]:
        steps = list(series.permute(1, 2, 0)[..., None].unbind())  # each (D, B, 1)
        hiddens, cells = (list(part.unbind()) for part in carried)  # each (D, B, H)
        for n, (weights, biases) in enumerate(self.layers):
            for t, inputs in enumerate(steps):
                hiddens[n], cells[n] = lstm_step(inputs, hiddens[n], cells[n], weights, biases)
                steps[t] = hiddens[n]  # the next layer's input
        return torch.stack(steps, 2).transpose(0, 1), (torch.stack(hiddens), torch.stack(cells))


def stacked(network: OracleNetwork) -> OracleNetwork:
    """Return the network with its LSTMs stacked, as their weights are now. The rest is shared."""
    twin = copy(network)
    vars(twin).update(encoder=StackedLSTMs(network.encoder), decoder=StackedLSTMs(network.decoder))
    return twin


def stacking_pays(network: OracleNetwork, n_windows: int) -> bool:
    """Say whether a batch of this size is faster stacked."""
    n_channels, _, size = network.readout.shape
    large = 4 * size**2 * n_windows >= LARGE_STEP * min(n_channels, FEW_CHANNELS)
    # An autoregressive decoder would call each nn.LSTM once for every step.
    return network.autoregressive or not (large and network.readout.is_cpu)


def fastest(network: OracleNetwork, n_windows: int) -> OracleNetwork:
    """Return the form of the network that suits a batch of this size."""
    return stacked(network) if stacking_pays(network, n_windows) else network
