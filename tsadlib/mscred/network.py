"""The convolutional encoder and decoder, joined at each layer by an attention ConvLSTM."""

from collections.abc import Sequence
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn.functional import selu

from tsadlib.mscred.convlstm import AttentionConvLSTM, SameConv

KERNELS, STRIDES = (3, 3, 2, 2), (1, 2, 2, 2)


class EncoderDecoder(nn.Module):
    """Turns each sample's K stacks of signature matrices, where K is ``history``, into one.

    ``(B, K, S, D, D)`` gives ``(B, S, D, D)``. The second result holds the attention weights,
    ``(B, K)``, of each layer that has any, the shallowest first. Only the deepest
    ``recurrent_layers`` have a ConvLSTM. The others hand the decoder their newest feature maps.

    >>> network = EncoderDecoder(n_channels=7, n_scales=3, hidden_sizes=(2, 2, 2, 2))
    >>> output, alphas = network(torch.zeros(2, 5, 3, 7, 7))
    >>> tuple(output.shape), tuple(alphas[0].shape)
    ((2, 3, 7, 7), (2, 5))
    """

    def __init__(
        self,
        n_channels: int,
        n_scales: int,
        hidden_sizes: Sequence[int],
        history: int = 5,
        attention: bool = True,
        recurrent_layers: int = 4,
    ) -> None:
        super().__init__()
        self.history, self.first_layer_maps = history, hidden_sizes[0]
        self.encoder, self.memory, self.decoder = nn.ModuleList(), nn.ModuleDict(), nn.ModuleList()
        n_in, size = n_scales, n_channels
        layers = zip(hidden_sizes, KERNELS, STRIDES, strict=True)
        for layer, (n_maps, kernel, stride) in enumerate(layers):
            size = ceil(size / stride)
            self.encoder.append(SameConv(n_in, n_maps, kernel, stride))
            if layer >= 4 - recurrent_layers:
                self.memory[str(layer)] = AttentionConvLSTM(n_maps, kernel, size, attention)
            n_joined = n_maps if layer == 3 else 2 * n_maps
            # These paddings multiply the size by exactly the stride.
            paddings = (kernel - 1) // 2, (stride - 1) * (kernel % 2)
            self.decoder.append(nn.ConvTranspose2d(n_joined, n_in, kernel, stride, *paddings))
            n_in = n_maps
        self.apply(_initialise)

    def forward(self, matrices: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps, summaries, alphas = matrices, [], []
        for layer, convolve in enumerate(self.encoder):
            maps = selu(convolve(maps.flatten(0, 1)))  # equation 2, on all B * K stacks
            maps = maps.unflatten(0, matrices.shape[:2])  # (B, K, H, d, d)
            summary, alpha = maps[:, -1], None
            if str(layer) in self.memory:
                summary, alpha = self.memory[str(layer)](maps)  # equations 3 and 4
            summaries.append(summary)
            alphas.append(alpha)
        return self.decode(summaries), [alpha for alpha in alphas if alpha is not None]

    def decode(self, summaries: list[Tensor]) -> Tensor:
        """Climb from the deepest layer's summary to the reconstruction (equation 5)."""
        maps = summaries[3]
        for layer in (3, 2, 1):
            skip = summaries[layer - 1]
            side = skip.shape[-1]  # doubling overshoots an odd side, so we crop
            maps = selu(self.decoder[layer](maps)[..., :side, :side])
            maps = torch.cat([skip, maps], dim=1)
        return selu(self.decoder[0](maps))


def _initialise(module: nn.Module) -> None:
    """Start as the authors' code does: Glorot weights, and a bias of 1 on the forget gate."""
    if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.xavier_uniform_(module.weight)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
    elif isinstance(module, AttentionConvLSTM) and module.from_input.bias is not None:
        nn.init.ones_(module.from_input.bias.detach().chunk(4)[1])
