"""OracleAD's equations, numbered as in the paper.

Each takes NumPy arrays or torch tensors, so the code that is checked by hand is the code that
trains. Leading axes, written ``...``, are a batch.
"""

from collections.abc import Iterable

from tsadlib.settings import check_choice
from tsadlib.smoothing import Values, softmax

DISTANCES = ("l2", "l1", "cosine")
FUSIONS = ("product", "sum", "prediction", "structure")
TINY = 2.0**-60  # its square and that one's root are exact in float32


def attention_pool(states: Values, w: Values, b: Values = 0.0) -> tuple[Values, Values]:
    """Pool hidden states ``(..., steps, H)`` into an embedding ``(..., H)`` (equations 4, 5).

    Also returns the weights, ``(..., steps)``.

    >>> import numpy as np
    >>> attention_pool(np.array([[0.0, 2.0], [0.0, 4.0]]), w=np.array([1.0, 0.0]))
    (array([0., 3.]), array([0.5, 0.5]))
    """
    alpha = softmax(states @ w + b)
    return (alpha[..., None] * states).sum(-2), alpha


def self_attention(
    embeddings: Values, query: Values, key: Values, value: Values, output: Values
) -> tuple[Values, Values]:
    """Let each channel's embedding ``(..., D, H)`` draw on all of them (equations 6 to 8).

    ``query``, ``key`` and ``value`` have shape ``(heads, H / heads, H)``, and ``output`` has shape
    ``(heads, H, H / heads)``. Also returns the weights, ``(..., heads, D, D)``.

    >>> import numpy as np
    >>> one = np.ones((1, 1, 1))
    >>> self_attention(np.array([[1.0], [3.0]]), 0 * one, one, one, one)[0].tolist()
    [[2.0], [2.0]]
    """
    heads, size, _ = query.shape

    def project(weights: Values) -> Values:  # to (..., heads, D, H / heads)
        all_heads = embeddings @ weights.reshape(heads * size, -1).mT
        return all_heads.reshape(*embeddings.shape[:-1], heads, size).swapaxes(-3, -2)

    alpha = softmax(project(query / size**0.5) @ project(key).mT)
    drawn = (alpha @ project(value)).swapaxes(-3, -2).reshape(embeddings.shape)
    return drawn @ output.mT.reshape(heads * size, -1), alpha


def dissimilarity(embeddings: Values, distance: str = "l2") -> Values:
    """Return the distance between every two embeddings: ``(..., D, H)`` to ``(..., D, D)``.

    ``"l2"`` is equation 11; ``"l1"`` and ``"cosine"`` are the paper's ablations.

    >>> import numpy as np
    >>> dissimilarity(np.array([[0.0, 0.0], [3.0, 4.0]])).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    check_choice("distance", distance, *DISTANCES)
    if distance == "l1":
        return abs(embeddings[..., :, None, :] - embeddings[..., None, :, :]).sum(-1)
    if distance == "cosine":
        # Between vectors of length 1, half the squared distance is 1 - cos.
        lengths = ((embeddings**2).sum(-1)[..., None] + 1e-24) ** 0.5
        return _squared_distances(embeddings / lengths).clip(0) / 2
    # The root's slope is infinite at 0, so coinciding pairs take the root of a tiny number instead.
    return _squared_distances(embeddings).clip(TINY**2) ** 0.5 - TINY


def stable_structure(batches: Iterable[Values]) -> Values:
    """Average batches of dissimilarity matrices, each ``(B, D, D)``, into the SLS (equation 12).

    >>> import numpy as np
    >>> stable_structure([np.zeros((3, 1, 1)), np.full((1, 1, 1), 8.0)]).tolist()
    [[2.0]]
    """
    total, count = 0, 0
    for matrices in batches:
        total, count = total + matrices.sum(0), count + len(matrices)
    return total / count


def deviation_matrix(matrix: Values, sls: Values) -> Values:
    """Return how far each pair's distance is from the SLS, ``(..., D, D)`` (equation 13).

    >>> import numpy as np
    >>> deviation_matrix(np.array([[0, 1], [1, 0]]), np.array([[0, 4], [4, 0]])).tolist()
    [[0, 3], [3, 0]]
    """
    return abs(matrix - sls)


def three_term_loss(
    window: Values,
    decoded: Values,
    matrix: Values,
    sls: Values | None,
    reconstruction_weight: float = 0.1,
    structure_weight: float = 3.0,
) -> Values:
    """Return the loss of each window ``(..., W, D)`` (equation 14).

    The last row of ``decoded`` is the forecast. ``sls`` is None in the first epoch.

    >>> import numpy as np
    >>> float(three_term_loss(np.ones((2, 1)), np.zeros((2, 1)), np.zeros((1, 1)), sls=None))
    1.1
    """
    squared = (window - decoded) ** 2
    loss = squared[..., -1, :].sum(-1) + reconstruction_weight * squared[..., :-1, :].sum((-2, -1))
    if sls is None:
        return loss
    return loss + structure_weight * ((matrix - sls) ** 2).mean((-2, -1))


def prediction_score(errors: Values) -> Values:
    """Return the mean size of a row's forecast errors ``(..., D)`` (equation 15).

    >>> import numpy as np
    >>> float(prediction_score(np.array([1.0, -3.0])))
    2.0
    """
    return abs(errors).mean(-1)


def structure_score(deviation: Values) -> Values:
    """Return the Frobenius norm of a deviation matrix ``(..., D, D)`` (equation 16).

    >>> import numpy as np
    >>> float(structure_score(np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]])))
    2.0
    """
    return (deviation**2).sum((-2, -1)) ** 0.5


def dual_score(prediction: Values, structure: Values, fusion: str = "product") -> Values:
    """Join the two scores. ``"product"`` is equation 17; the others are the paper's ablations.

    >>> dual_score(2.0, 3.0), dual_score(2.0, 3.0, "sum")
    (6.0, 5.0)
    """
    check_choice("fusion", fusion, *FUSIONS)
    if fusion == "product":
        return prediction * structure
    if fusion == "sum":
        return prediction + structure
    return prediction if fusion == "prediction" else structure


def root_cause_scores(deviation: Values) -> Values:
    """Return each channel's row sum of a deviation matrix: ``(..., D, D)`` to ``(..., D)``.

    >>> import numpy as np
    >>> root_cause_scores(np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]])).tolist()
    [2, 1, 1]
    """
    return deviation.sum(-1)


def _squared_distances(points: Values) -> Values:
    # |a - b|^2 = |a|^2 + |b|^2 - 2 a.b needs no (D, D, H) array. Centring first keeps it accurate
    # when the points are nearly equal, as self-attention tends to make them.
    centred = points - points.mean(-2)[..., None, :]
    products = centred @ centred.mT
    halves = products.diagonal(0, -2, -1) / 2
    return 2 * (halves[..., :, None] + halves[..., None, :] - products)
