"""The LSTM that forecasts one channel from its own past and the commands."""

from torch import Tensor, nn

from tsadlib.telemanom.one_pass import StackedForecasters as StackedForecasters

LSTMState = tuple[Tensor, Tensor]


class Forecaster(nn.Module):
    """Stacked LSTM layers, then a linear layer that forecasts the next ``horizon`` values.

    ``forward`` maps inputs ``(B, W, m)`` to forecasts ``(B, W, horizon)``, one from each row
    read so far, and returns the LSTM's state so that a later call can carry on from it.
    """

    def __init__(self, inputs: int, hidden: int, layers: int, dropout: float, horizon: int) -> None:
        super().__init__()
        between_layers = dropout if layers > 1 else 0.0
        self.lstm = nn.LSTM(inputs, hidden, layers, batch_first=True, dropout=between_layers)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, horizon)
        initialise_like_keras(self)

    def forward(self, rows: Tensor, state: LSTMState | None = None) -> tuple[Tensor, LSTMState]:
        hidden, new_state = self.lstm(rows, state)  # (B, W, H)
        return self.output(self.dropout(hidden)), new_state


def initialise_like_keras(network: nn.Module) -> None:
    """Start as the reference did: Glorot inputs, orthogonal recurrence, forget gates open."""
    for name, parameter in network.named_parameters():
        if "weight_hh" in name:
            nn.init.orthogonal_(parameter)
        elif "weight" in name:
            nn.init.xavier_uniform_(parameter)
        else:
            nn.init.zeros_(parameter)
        if "bias_ih" in name:
            # torch stacks the gates as input, forget, cell, output.
            nn.init.ones_(parameter.data.chunk(4)[1])
