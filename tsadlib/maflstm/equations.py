"""MAF-LSTM's equations, up to the residuals. ``tsadlib.mahalanobis`` has the score.

Each takes NumPy arrays or torch tensors, so the code that is checked by hand is the code that
trains. Leading axes, written ``...``, are a batch; K is the number of scales.
"""

from math import ceil

import numpy as np

from tsadlib.smoothing import Values, softmax


def last_rows(past: Values, window: int, steps: int | None = None) -> Values:
    """Return what one branch reads: the last ``window`` rows of ``past``, ``(..., rows, D)``.

    With ``steps``, they are averaged in at most that many equal blocks. The oldest rows are left
    out if they do not fill a block.

    >>> last_rows(np.arange(6.0)[:, None], window=4, steps=2).tolist()
    [[2.5], [4.5]]
    """
    size = ceil(window / (steps or window))
    count = window // size
    recent = past[..., -count * size :, :]
    return recent.reshape(*past.shape[:-2], count, size, past.shape[-1]).mean(-2)


def scale_scores(states: Values, weight: Values, bias: Values, vector: Values) -> Values:
    """Rate each scale's hidden state: ``(..., K, H)`` to ``(..., K)``.

    ``weight`` has shape ``(H, H)``; ``bias`` and ``vector`` have shape ``(H,)``.

    >>> scale_scores(np.array([[0.0], [50.0]]), np.eye(1), np.zeros(1), np.array([2.0])).tolist()
    [0.0, 2.0]
    """
    layer = states @ weight.T + bias
    return (np.tanh(layer) if isinstance(layer, np.ndarray) else layer.tanh()) @ vector


def scale_weights(scores: Values) -> Values:
    """Turn the scales' ratings ``(..., K)`` into positive weights that sum to 1, by softmax.

    >>> scale_weights(np.log([1.0, 3.0])).round(6).tolist()
    [0.25, 0.75]
    """
    return softmax(scores)


def fuse(states: Values, alpha: Values) -> Values:
    """Average the states ``(..., K, H)`` with the weights ``(..., K)``, giving ``(..., H)``.

    >>> fuse(np.array([[4.0, 0.0], [0.0, 4.0]]), np.array([0.25, 0.75])).tolist()
    [1.0, 3.0]
    """
    return (alpha[..., None] * states).sum(-2)


def absolute_residuals(rows: Values, forecast: Values) -> Values:
    """Return the size of each channel's forecast error. Their mean is the training loss.

    >>> absolute_residuals(np.array([1.0, 5.0]), np.array([3.0, 4.0])).tolist()
    [2.0, 1.0]
    """
    return abs(rows - forecast)
