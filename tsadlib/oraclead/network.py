"""OracleAD's network: encode each channel, attend across channels, decode each channel."""

from typing import Any

import torch
from torch import Tensor, nn

from tsadlib.oraclead.equations import attention_pool, self_attention

# The hidden states and the cells of every channel's LSTM, each (layers, D, B, H).
Carried = tuple[Tensor, Tensor]


class OracleNetwork(nn.Module):
    """Maps the ``W - 1`` rows before a row to their reconstruction and that row's forecast.

    The arguments are ``OracleAD``'s settings of the same names. The SLS is a buffer, so it is
    saved and restored together with the weights that made it.
    """

    sls: Tensor

    def __init__(
        self,
        n_channels: int,
        hidden_size: int,
        layers: int,
        heads: int,
        *,
        residual: bool = False,
        same_start: bool = False,
        forecast_first: bool = False,
        autoregressive: bool = False,
    ) -> None:
        super().__init__()
        size, head = hidden_size, hidden_size // heads
        self.layers, self.residual, self.forecast_first = layers, residual, forecast_first
        self.autoregressive = autoregressive
        self.encoder = ChannelLSTMs(n_channels, size, layers)
        # Equation 4's bias is left out: it cancels in the softmax.
        self.pool = uniform(size, fan_in=size)
        self.query, self.key, self.value = (uniform(heads, head, size, fan_in=size) for _ in "qkv")
        self.output = uniform(heads, size, head, fan_in=size)
        self.decoder = ChannelLSTMs(n_channels, size, layers)
        self.readout = uniform(n_channels, 1, size, fan_in=size)
        self.readout_bias = uniform(n_channels, 1, fan_in=size)
        self.register_buffer("sls", torch.zeros(n_channels, n_channels))
        if same_start:
            for first, *others in (self.encoder, self.decoder):
                for lstm in others:
                    lstm.load_state_dict(first.state_dict())
            for weights in (self.readout.data, self.readout_bias.data):
                weights[1:] = weights[0]

    def forward(self, past: Tensor) -> tuple[Tensor, Tensor]:
        """Map ``(B, W - 1, D)`` to the decoded window ``(B, W, D)``, and the embeddings."""
        embeddings = self.embed(past)[0]
        return self.decode(embeddings, past.shape[1] + 1), embeddings

    def embed(self, past: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Map ``(B, W - 1, D)`` to embeddings ``(B, D, H)`` (equations 3 to 8).

        Also returns the weights over time, ``(B, D, W - 1)``, and over channels,
        ``(B, heads, D, D)``.
        """
        own, over_time = self.encode(past)
        mixed, over_channels = self_attention(own, self.query, self.key, self.value, self.output)
        return (own + mixed if self.residual else mixed), over_time, over_channels

    def encode(self, past: Tensor) -> tuple[Tensor, Tensor]:
        """Return each channel's own embedding, and its weights over time (equations 3 to 5)."""
        batch, _, n_channels = past.shape
        zeros = past.new_zeros(self.layers, n_channels, batch, len(self.pool))
        states, _ = self.encoder(past, (zeros, zeros))
        return attention_pool(states, self.pool)

    def decode(self, embeddings: Tensor, window: int) -> Tensor:
        """Map ``(B, D, H)`` to ``(B, W, D)``, whose last row is the forecast (equations 9, 10)."""
        batch, n_channels, _ = embeddings.shape
        hidden = embeddings.transpose(0, 1).expand(self.layers, -1, -1, -1)
        carried, zeros = (hidden, torch.zeros_like(hidden)), embeddings.new_zeros

        def advance(inputs: Tensor, carried: Carried) -> tuple[Tensor, Carried]:
            states, carried = self.decoder(inputs, carried)
            return ((states * self.readout).sum(-1) + self.readout_bias).mT, carried

        if self.autoregressive:  # fed a zero, and from then on its own last output
            row, rows = zeros(batch, 1, n_channels), []
            for _ in range(window):
                row, carried = advance(row, carried)
                rows.append(row)
            decoded = torch.cat(rows, 1)
        else:  # fed zeros throughout
            decoded, _ = advance(zeros(batch, window, n_channels), carried)
        return decoded.flip(1) if self.forecast_first else decoded

    def forecast(self, embeddings: Tensor, window: int) -> Tensor:
        """Return only the forecast, ``(B, D)``, in as few decoder steps as it takes."""
        return self.decode(embeddings, 1 if self.forecast_first else window)[:, -1]


class ChannelLSTMs(nn.ModuleList):
    """An ``nn.LSTM`` for each channel, which reads one number a step (equation 3)."""

    def __init__(self, n_channels: int, size: int, layers: int) -> None:
        with torch.random.fork_rng([]):  # the weights that they draw are replaced below
            lstms = [nn.LSTM(1, size, layers, batch_first=True) for _ in range(n_channels)]
        super().__init__(lstms)
        # A gate has one row of weights and one bias. nn.LSTM's second bias stays at 0.
        parts: list[Any] = [lstm.all_weights[layer] for layer in range(layers) for lstm in lstms]
        for from_input, from_hidden, _, _ in parts:
            drawn = uniform(4 * size, from_input.shape[1] + size, fan_in=size)
            from_input.data[:], from_hidden.data[:] = drawn.data[:, :-size], drawn.data[:, -size:]
        for _, _, bias, second_bias in parts:
            bias.data[:] = uniform(4 * size, fan_in=size).data
            second_bias.requires_grad_(False).zero_()

    def forward(self, series: Tensor, carried: Carried) -> tuple[Tensor, Carried]:
        """Map ``(B, steps, D)`` to the top layer's hidden states, ``(B, D, steps, H)``.

        Like ``nn.LSTM``, it also returns what a later call needs to carry on from there.
        """
        hidden, cell = (part.unbind(1) for part in carried)
        results = [
            lstm(series[..., i, None], (hidden[i].contiguous(), cell[i].contiguous()))
            for i, lstm in enumerate(self)
        ]
        states, ends = zip(*results, strict=True)
        hidden, cell = zip(*ends, strict=True)
        return torch.stack(states, 1), (torch.stack(hidden, 1), torch.stack(cell, 1))


def uniform(*shape: int, fan_in: int) -> nn.Parameter:
    """Draw weights as torch's own layers do."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
