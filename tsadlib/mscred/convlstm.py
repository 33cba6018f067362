"""The attention ConvLSTM. H is the number of feature maps, and d their height and width."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


def conv_lstm_step(gates: Tensor, cell: Tensor, peepholes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the next hidden state and cell state, each ``(B, H, d, d)`` (equation 3).

    ``gates``, ``(B, 4H, d, d)``, is the convolved input plus the convolved hidden state.
    ``peepholes`` is ``(3, H, d, d)``.

    >>> hidden, cell = conv_lstm_step(torch.zeros(1, 4, 1, 1), torch.ones(1), torch.zeros(3))
    >>> cell.item(), round(hidden.item(), 3)
    (0.5, 0.231)
    """
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
    input_gate = (input_gate + peepholes[0] * cell).sigmoid()
    forget_gate = (forget_gate + peepholes[1] * cell).sigmoid()
    cell = forget_gate * cell + input_gate * candidate.tanh()
    output_gate = (output_gate + peepholes[2] * cell).sigmoid()
    return output_gate * cell.tanh(), cell


def temporal_attention(states: Tensor, chi: float = 5.0) -> tuple[Tensor, Tensor]:
    """Mix hidden states by their likeness to the last one (equation 4).

    ``states`` is ``(B, K, H, d, d)``. Returns the mix, ``(B, H, d, d)``, and alpha, ``(B, K)``.

    >>> mix, alpha = temporal_attention(torch.ones(1, 4, 1, 2, 2))
    >>> alpha.tolist()
    [[0.25, 0.25, 0.25, 0.25]]
    """
    vectors = states.flatten(2)
    likeness = vectors[:, -1:] @ vectors.mT  # (B, 1, K)
    alpha = torch.softmax(likeness / chi, dim=-1)
    return (alpha @ vectors).view_as(states[:, -1]), alpha[:, 0]


class SameConv(nn.Conv2d):
    """A convolution padded with zeros so that d cells become ``ceil(d / stride)``.

    It is TensorFlow's "SAME" but for one case. With a kernel of 3, a stride of 2 and an even d,
    our first window is centred on cell 0, and TensorFlow's on cell 1.
    """

    def __init__(self, n_in: int, n_out: int, kernel: int, stride: int = 1, bias: bool = True):
        super().__init__(n_in, n_out, kernel, stride, padding=(kernel - 1) // 2, bias=bias)

    def forward(self, maps: Tensor) -> Tensor:
        # An even kernel has no middle, and needs one more row and column at the far end.
        return super().forward(maps if self.kernel_size[0] % 2 else pad(maps, (0, 1, 0, 1)))


class AttentionConvLSTM(nn.Module):
    """Reads the K steps of each sample in order, and sums them up in one.

    ``(B, K, H, d, d)`` gives ``(B, H, d, d)``, and alpha, ``(B, K)``, or None without attention.
    """

    def __init__(self, n_maps: int, kernel: int, size: int, attention: bool):
        super().__init__()
        self.attention = attention
        self.from_input = SameConv(n_maps, 4 * n_maps, kernel)
        self.from_hidden = SameConv(n_maps, 4 * n_maps, kernel, bias=False)
        self.peepholes = nn.Parameter(torch.zeros(3, n_maps, size, size))

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor | None]:
        hidden = cell = torch.zeros_like(maps[:, 0])
        states = []
        for step in maps.unbind(dim=1):
            gates = self.from_input(step) + self.from_hidden(hidden)
            hidden, cell = conv_lstm_step(gates, cell, self.peepholes)
            states.append(hidden)
        return temporal_attention(torch.stack(states, dim=1)) if self.attention else (hidden, None)
