"""What MSCRED is compared with on its synthetic set."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from tsadlib import MSCRED, Detector
from tsadlib.mscred.sharing import SharingEncoderDecoder
from tsadlib.steps import Scored
from tsadlib.training import Schedule, devices, train, windows

CPU = torch.device("cpu")
WINDOW = 30


class _Repeat(SharingEncoderDecoder):
    def forward(self, matrices):
        return matrices[:, -1], []

    def shared(self, stacks, lag):
        return stacks[(self.history - 1) * lag :]


class PreviousMatrix(MSCRED):
    """MSCRED with no network: each matrix is expected to equal the one a window earlier."""

    def make_network(self):
        return _Repeat(self.n_features_in_, len(self.windows), self.hidden_sizes, self.history)


def _squared(errors):
    return Scored(np.square(errors).sum(axis=1), np.square(errors))


class HistoricalAverage(Detector):
    """Forecasts each channel by the mean of its last 30 rows."""

    def learn(self, data):
        self.warmup_ = WINDOW

    def score_rows(self, rows, memory):
        past = sliding_window_view(rows[:-1], WINDOW, axis=0)
        return _squared(rows[WINDOW:] - past.mean(axis=-1))


class _Sequences(nn.Module):
    def __init__(self, n_channels, hidden_size=64):
        super().__init__()
        self.encoder = nn.LSTM(n_channels, hidden_size, batch_first=True)
        self.decoder = nn.LSTM(1, hidden_size, batch_first=True)
        self.output = nn.Linear(hidden_size, n_channels)

    def forward(self, rows, n_steps):
        """Return the errors of the last ``n_steps`` rows of each window, the newest first."""
        states, _ = self.decoder(rows.new_zeros(len(rows), n_steps, 1), self.encoder(rows)[1])
        return self.output(states) - rows.flip(1)[:, :n_steps]


class LSTMEncoderDecoder(Detector):
    """Packs 30 rows into an LSTM's state, unpacks them, and scores the newest row's error."""

    def make_network(self):
        return _Sequences(self.n_features_in_)

    def learn(self, data):
        self.warmup_, series = WINDOW - 1, devices.as_tensor(data.rows, CPU)
        with devices.seeded(0, CPU):
            self.network_ = self.make_network()
            train(
                self.network_,
                lambda ends: self.network_(windows(series, ends, WINDOW), WINDOW).square().mean(),
                torch.from_numpy(data.targets(self.warmup_)),
                torch.from_numpy(data.targets(self.warmup_, held_out=True))[::10],
                Schedule(epochs=4, batch_size=32, learning_rate=0.01, steps=200, anneal=True),
            )

    def score_rows(self, rows, memory):
        with devices.evaluating(self.network_) as device:
            batch = devices.as_tensor(rows, device).unfold(0, WINDOW, 1).mT
            return _squared(devices.as_array(self.network_(batch, 1)[:, 0]))
