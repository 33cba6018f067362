"""Readers' answers to the check of "GPUs and many channels"."""

RIGHT = [
    (3, 'gates = lambda v, A, b: np.einsum("di,dig->dg", v, A) + b'),
    (3, "gates = lambda v, A, b: b + (v[..., None] * A).sum(axis=1)"),
]
CONSTANTS = [(3, "gates = lambda v, A, b: np.zeros((3, 8))", "Row i should be")]
MISTAKES = [
    (3, "gates = lambda v, A, b: v @ A + b", "every channel's row meets every matrix"),
    (3, "gates = lambda v, A, b: v[:, None] @ A + b", "drop the axis"),
    (3, "gates = lambda v, A, b: (v[:, None] @ A)[:, 0]", "Add the bias"),
    (3, "gates = lambda v, A, b: v @ A[0] + b", "its own matrix"),
]
