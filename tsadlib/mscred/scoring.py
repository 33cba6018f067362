"""From rows to signature matrices, through the network, and on to residuals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from tsadlib.inputs import Array
from tsadlib.mscred.equations import residual_matrix, signature_matrix
from tsadlib.mscred.sharing import SharingEncoderDecoder
from tsadlib.steps import Context
from tsadlib.training import windows
from tsadlib.training.devices import as_array

# Cells in one step of the first layer, unfolded, over a batch. This bounds the memory of scoring.
BATCH_CELLS = 600_000


class Timing(NamedTuple):
    """Which rows a reconstruction draws on.

    >>> Timing.of(windows=(10, 30, 60), history=5, stride=5, forecast=True)
    Timing(windows=[10, 30, 60], stride=5, spacing=10, view=100, leads=[10, 30, 60])
    """

    windows: list[int]
    stride: int
    spacing: int  # rows between the stacks that the network reads
    view: int  # rows that those stacks cover together
    leads: list[int]  # for each scale, rows from the last stack read to the matrix rebuilt

    @classmethod
    def of(cls, windows: Sequence[int], history: int, stride: int, forecast: bool) -> Self:
        """Work the rows out from the settings. Every step is a whole number of strides."""
        steps = [ceil(window / stride) * stride for window in windows]
        view, leads = (history - 1) * steps[0] + windows[-1], [step * forecast for step in steps]
        return cls([int(window) for window in windows], stride, steps[0], int(view), leads)


@dataclass(frozen=True, eq=False)
class Rebuilder:
    """Makes the matrices of a scaled ``series``, ``(T, D)``, and runs the network on them.

    ``ends`` are rows at which windows end. Given a ``mean`` matrix, the network works on each
    cell's difference from it, compressed by asinh so that spikes do not dominate the loss.
    """

    network: SharingEncoderDecoder
    timing: Timing
    series: Tensor
    mean: Tensor | None

    def matrices(self, ends: Tensor, leads: list[int] | None = None) -> Tensor:
        """Return ``(B, S, D, D)``. Each scale ends its lead, if any, after ``ends``."""
        sizes = self.timing.windows
        scales = zip(sizes, leads or [0] * len(sizes), strict=True)
        segments = (windows(self.series, ends + lead, size) for size, lead in scales)
        return torch.stack([signature_matrix(segment) for segment in segments], dim=1)

    def rebuild(self, ends: Tensor) -> tuple[Array, Array]:
        """Return what is drawn at each end, ``(B, S, D, D)``, and alpha, ``(B, layers, K)``."""
        read = self._steps(ends)
        stacks = self._compress(self.matrices(read.flatten())).unflatten(0, read.shape)
        output, alphas = self.network(stacks)
        attention = np.reshape([as_array(alpha) for alpha in alphas], (-1, *read.shape))
        return self._expand(output), attention.swapaxes(0, 1)

    def residuals(self, ends: Tensor) -> Iterator[Array]:
        """Yield the residuals, ``(B, S, D, D)``, of what is drawn at each end."""
        for batch in self.batches(ends, self.network.history):
            matrices = as_array(self.matrices(batch, self.timing.leads))
            drawn = self._draw(self._read(batch, len(batch)), len(batch))
            yield residual_matrix(matrices, self._expand(drawn))

    def residuals_in_order(self, ends: Tensor, waiting: list[Context]) -> Iterator[Array]:
        """Yield the residuals at ``ends``, a stride apart, of what was drawn a lead earlier.

        Each scale's drawings stay in ``waiting`` until the rows that they are about arrive.
        """
        for batch in self.batches(ends):
            lag = min(self.timing.spacing // self.timing.stride, len(batch))
            matrices = self._read(batch, lag)
            drawn = self._expand(self._draw(matrices, lag))
            arrived = [wait(drawn[:, scale])[: len(batch)] for scale, wait in enumerate(waiting)]
            yield residual_matrix(as_array(matrices[-len(batch) :]), np.stack(arrived, axis=1))

    def loss(self, ends: Tensor, lag: int) -> Tensor:
        """Return the mean squared error (equation 6) of ``lag`` interleaved runs of samples."""
        target = self._compress(self.matrices(ends, self.timing.leads))
        return mse_loss(self._draw(self._read(ends, lag), lag), target)

    def batches(self, ends: Tensor, stacks_each: int = 1) -> Sequence[Tensor]:
        """Split ``ends`` into batches of bounded memory."""
        cells = self.network.first_layer_maps * self.series.shape[1] ** 2
        budget = BATCH_CELLS * (1 if self.series.is_cpu else 8)
        return ends.split(ceil(max(budget // cells, 1) / stacks_each))

    def _steps(self, ends: Tensor) -> Tensor:
        """Return the ends of the stacks that each sample reads, ``(B, K)``."""
        back = torch.arange(self.network.history - 1, -1, -1, device=ends.device)
        return ends[:, None] - self.timing.spacing * back

    def _read(self, ends: Tensor, lag: int) -> Tensor:
        """Return the samples' stacks, if ``ends[b + lag]`` is a spacing after ``ends[b]``."""
        return self.matrices(torch.cat([self._steps(ends[:lag]).T.flatten(), ends[lag:]]))

    def _draw(self, stacks: Tensor, lag: int) -> Tensor:
        return self.network.shared(self._compress(stacks), lag)

    def _compress(self, matrices: Tensor) -> Tensor:
        if self.mean is None:
            return matrices
        half = (matrices - self.mean) / 2
        # This is asinh, which torch computes one cell at a time.
        return (half.abs() + (half.square() + 1).sqrt()).log().copysign(half)

    def _expand(self, maps: Tensor) -> Array:
        return as_array(maps if self.mean is None else self.mean + 2 * maps.clamp(max=30).sinh())
