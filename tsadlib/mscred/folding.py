"""The network on fewer cells: each pair of channels once, and none with a constant channel."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tsadlib.mscred.sharing import SharingEncoderDecoder


class FoldingEncoderDecoder(SharingEncoderDecoder):
    """Packs a symmetric matrix's upper triangle, row by row, into a smaller square.

    ``varies`` says of each channel whether it does. The cells of the others are drawn as 0.

    >>> network = FoldingEncoderDecoder([True, False, True], 1, (2, 2, 2, 2))
    >>> network.cells.tolist(), network.places.tolist()
    ([[0, 2], [8, 0]], [[0, 4, 1], [4, 4, 4], [1, 4, 2]])
    """

    cells: Tensor  # for each place in the square, its cell of the matrix; cell 0 fills it up
    places: Tensor  # for each cell of the matrix, its place in the square, or the one after

    def __init__(self, varies: Sequence[bool], *settings: Any) -> None:
        kept = torch.tensor(varies)
        i, j = kept.outer(kept).triu().nonzero().T
        side = max(ceil(sqrt(len(i))), 1)
        super().__init__(side, *settings)
        cells = pad(i * len(kept) + j, (0, side**2 - len(i))).view(side, side)
        places = torch.full((len(kept), len(kept)), side**2)
        places[i, j] = places[j, i] = torch.arange(len(i))
        self.register_buffer("cells", cells, persistent=False)
        self.register_buffer("places", places, persistent=False)

        # Training is short, so it starts with little to undo: the output is 0, and each cell reads
        # only its own past, since a 3 x 3 kernel has all its variance in the middle.
        nn.init.zeros_(self.decoder[0].get_parameter("weight"))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.kernel_size == (3, 3):
                layer.weight.data *= pad(torch.tensor([[3.0]]), (1, 1, 1, 1))

    def forward(self, matrices: Tensor) -> tuple[Tensor, list[Tensor]]:
        return super().forward(_pick(matrices.flatten(-2), self.cells))

    def shared(self, stacks: Tensor, lag: int) -> Tensor:
        return super().shared(_pick(stacks.flatten(-2), self.cells), lag)

    def decode(self, summaries: list[Tensor]) -> Tensor:
        return _pick(pad(super().decode(summaries).flatten(-2), (0, 1)), self.places)


def _pick(values: Tensor, index: Tensor) -> Tensor:
    """Return ``values[..., index]``, in less time."""
    picked = values.gather(-1, index.flatten().expand(*values.shape[:-1], -1))
    return picked.unflatten(-1, index.shape)
