"""The network's pass again, tuned for samples that have stacks of matrices in common.

The encoder and a ConvLSTM's input convolution do not depend on the hidden state, so each stack
goes through them once, and not once for every sample that reads it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import selu

from tsadlib.mscred.convlstm import conv_lstm_step, temporal_attention
from tsadlib.mscred.network import EncoderDecoder


class SharingEncoderDecoder(EncoderDecoder):
    """The same network, with a faster way to the same reconstructions."""

    def shared(self, stacks: Tensor, lag: int) -> Tensor:
        """Rebuild B samples, of which sample b reads ``stacks[b + k * lag]`` at step k.

        ``(B + (history - 1) * lag, S, D, D)`` gives ``(B, S, D, D)``.
        """
        n_samples = len(stacks) - (self.history - 1) * lag
        steps = [slice(k * lag, k * lag + n_samples) for k in range(self.history)]
        maps, summaries = stacks, []
        for layer, convolve in enumerate(self.encoder):
            maps = selu(convolve(maps))
            if str(layer) in self.memory:
                summaries.append(_summarise(self.memory[str(layer)], maps, steps))
            else:
                summaries.append(maps[steps[-1]])
        return self.decode(summaries)


def _summarise(memory: Any, maps: Tensor, steps: list[slice]) -> Tensor:
    inputs = memory.from_input(maps)
    hidden, cell = conv_lstm_step(inputs[steps[0]], None, memory.peepholes)  # no state to convolve
    states = [hidden]
    for step in steps[1:]:
        gates = memory.from_hidden(hidden).add_(inputs[step])
        hidden, cell = conv_lstm_step(gates, cell, memory.peepholes)
        states.append(hidden)
    return temporal_attention(torch.stack(states, dim=1))[0] if memory.attention else hidden
