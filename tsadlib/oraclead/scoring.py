"""What a trained network makes of some rows: a few numbers for each, or every stage."""

from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor

from tsadlib.inputs import Array
from tsadlib.oraclead import equations
from tsadlib.oraclead.network import OracleNetwork
from tsadlib.steps import Evidence, Matrix, chunks, per_channel
from tsadlib.training import devices


@dataclass(frozen=True, eq=False)
class Signals:
    """OracleAD's two signals at ``T`` rows, before they are joined or smoothed.

    Attributes
    ----------
    prediction, structure : ndarray of shape (T,)
        The two scores (equations 15 and 16).
    errors : ndarray of shape (T, D)
        Each value minus its forecast, in standard deviations of the training rows.
    row_sums : ndarray of shape (T, D)
        The row sums of the deviation matrix, by which the paper ranks causes.
    """

    prediction: Array
    structure: Array
    errors: Array
    row_sums: Array


@dataclass(frozen=True, eq=False)
class Explanation(Evidence):
    """Each stage of OracleAD at some rows. For one row, the first axis is left out.

    All that belongs to a row comes from the ``W - 1`` rows before it.

    Attributes
    ----------
    time_weights : ndarray of shape (rows, D, W - 1)
        Attention pooling's weights, oldest row first.
    channel_weights : ndarray of shape (rows, heads, D, D)
        In ``[..., i, j]``, how much channel ``i`` draws on channel ``j``.
    embeddings : ndarray of shape (rows, D, H)
    decoded : ndarray of shape (rows, W, D)
        The earlier rows rebuilt, and last the forecast, in the caller's units.
    dissimilarity, sls, deviation : ndarray of shape (rows, D, D)
        The distances now, the usual distances, and the size of their difference.
    """

    how_to_read = (
        "The deviation matrix shows how far the distance between each pair of channels was from "
        "its usual value, at the score's peak. The causes are ranked over the whole event, by the "
        "score and the sensor checks, so the first need not have the strongest row."
    )

    time_weights: Array = field(metadata=per_channel(-2))
    channel_weights: Array = field(metadata=per_channel(-2, -1))
    embeddings: Array = field(metadata=per_channel(-2))
    decoded: Array = field(metadata=per_channel(-1, units=True))
    dissimilarity: Array = field(metadata=per_channel(-2, -1))
    sls: Array = field(metadata=per_channel(-2, -1))
    deviation: Array = field(metadata=per_channel(-2, -1))

    def matrix(self) -> Matrix:
        """Return the largest deviation matrix. A spike shows in the row after its own."""
        each = self.deviation.reshape(-1, *self.deviation.shape[-2:])
        return Matrix(each[each.sum((1, 2)).argmax()], "Deviation matrix at the peak", "deviation")


def read_signals(network: OracleNetwork, rows: Array, window: int, distance: str) -> Signals:
    """Return the signals of the scaled rows after the first ``W - 1``."""

    def read(past: Tensor) -> list[Tensor]:
        embeddings = network.embed(past)[0]
        matrix = equations.dissimilarity(embeddings, distance)
        deviation = equations.deviation_matrix(matrix, network.sls)
        forecast = network.forecast(embeddings, window)
        return [
            forecast,
            equations.structure_score(deviation),
            equations.root_cause_scores(deviation),
        ]

    forecast, structure, row_sums = _in_batches(read, network, rows, window)
    errors = rows[window - 1 :] - forecast
    return Signals(equations.prediction_score(errors), structure, errors, row_sums)


def read_stages(network: OracleNetwork, rows: Array, window: int, distance: str) -> Explanation:
    """Explain the scaled rows after the first ``W - 1``."""

    def read(past: Tensor) -> list[Tensor]:
        embeddings, over_time, over_channels = network.embed(past)
        decoded = network.decode(embeddings, window)
        matrix = equations.dissimilarity(embeddings, distance)
        sls = network.sls.expand_as(matrix)
        deviation = equations.deviation_matrix(matrix, sls)
        return [over_time, over_channels, embeddings, decoded, matrix, sls, deviation]

    return Explanation(*_in_batches(read, network, rows, window))


def windows_at_once(network: OracleNetwork, window: int) -> int:
    """Return a batch size that bounds memory, however many channels there are."""
    n_channels, _, hidden_size = network.readout.shape
    numbers = n_channels * (window * hidden_size + len(network.query) * n_channels)
    return max((2**21 if network.readout.is_cpu else 2**27) // numbers, 1)


def _in_batches(
    read: Callable[[Tensor], list[Tensor]], network: OracleNetwork, rows: Array, window: int
) -> list[Array]:
    with devices.evaluating(network) as device:
        pasts = devices.as_tensor(rows[:-1], device).unfold(0, window - 1, 1).mT  # a view
        results: list[Tensor] = []
        for batch in chunks(len(pasts), windows_at_once(network, window)):
            parts = read(pasts[batch])
            # Filled in place: small results kept between large batches would fragment the heap.
            results = results or [part.new_empty(len(pasts), *part.shape[1:]) for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[batch] = part
        return [devices.as_array(result) for result in results]
