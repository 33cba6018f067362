"""Readers' answers to the check of "The published models, put to the test"."""

RIGHT = [
    (3, "copied = lambda c, r: np.linalg.lstsq(c.reshape(-1, 1), r.ravel())[0][0]"),
    (3, "copied = lambda c, r: float(np.trace(c.T @ r) / np.linalg.norm(c) ** 2)"),
]
CONSTANTS = [(3, "copied = lambda c, r: 0.5", "All of the change")]
MISTAKES = [
    (3, "copied = lambda c, r: (c * r).sum() / (r * r).sum()", "Half of the change"),
    (3, "copied = lambda c, r: np.linalg.norm(r) / np.linalg.norm(c)", "did not change"),
    (3, "copied = lambda c, r: (r[c != 0] / c[c != 0]).mean()", "weighs each cell"),
    (3, "copied = lambda c, r: c * r / (c * c).sum()", "one number"),
]
