"""The network's pass again, tuned for samples that have stacks of matrices in common.

The encoder and a ConvLSTM's input convolution do not depend on the hidden state, so each stack
goes through them once, and not once for every sample that reads it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import selu

from tsadlib.mscred.convlstm import temporal_attention
from tsadlib.mscred.network import EncoderDecoder


class SharingEncoderDecoder(EncoderDecoder):
    """The same network, with a faster way to the same reconstructions."""

    def shared(self, stacks: Tensor, lag: int) -> Tensor:
        """Rebuild B samples, of which sample b reads ``stacks[b + k * lag]`` at step k.

        ``(B + (history - 1) * lag, S, D, D)`` gives ``(B, S, D, D)``.
        """
        maps, summaries, older = stacks, [], (self.history - 1) * lag
        for layer, convolve in enumerate(self.encoder):
            maps = selu(convolve(maps))
            if str(layer) in self.memory:
                summaries.append(_summarise(self.memory[str(layer)], maps, len(maps) - older, lag))
            else:
                summaries.append(maps[older:])
        return self.decode(summaries)


def _summarise(memory: Any, maps: Tensor, n_samples: int, lag: int) -> Tensor:
    """Run an attention ConvLSTM. Its first step has no state to convolve, peep at or forget."""
    first, *later = memory.from_input(maps).unfold(0, n_samples, lag).movedim(-1, 1)
    to_input, to_forget, to_output = memory.peepholes
    input_gate, _, candidate, output_gate = first.chunk(4, dim=1)
    cell = input_gate.sigmoid() * _tanh(candidate)
    states = [_gate(output_gate, to_output, cell) * _tanh(cell)]
    for inputs in later:
        gates = memory.from_hidden(states[-1]).add_(inputs)
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
        kept = _gate(forget_gate, to_forget, cell) * cell
        cell = kept.addcmul_(_gate(input_gate, to_input, cell), _tanh(candidate))
        states.append(_gate(output_gate, to_output, cell) * _tanh(cell))
    return temporal_attention(torch.stack(states, dim=1))[0] if memory.attention else states[-1]


def _gate(convolved: Tensor, peephole: Tensor, cell: Tensor) -> Tensor:
    return convolved.addcmul(peephole, cell).sigmoid_()


def _tanh(x: Tensor) -> Tensor:
    """Take large maps as ``2 sigmoid(2x) - 1``, which is four times as fast on some CPUs."""
    return x.tanh() if x.numel() < 8192 else torch.rsub((x + x).sigmoid_(), -1, alpha=-2)
