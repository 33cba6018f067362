"""Readers' answers to the check of "A detector of your own"."""

STEP = "np.maximum(keep * total + row, 0)"

RIGHT = [
    (
        3,
        """
        from itertools import accumulate

        def leaky_sums(excess, total, keep):
            return list(accumulate(excess, lambda s, x: (keep * s + x).clip(0), initial=total))[1:]
        """,
    ),
    (
        3,
        """
        def leaky_sums(excess, total, keep):
            for row in excess:  # in place
                row += keep * total
                row[row < 0] = 0
                total = row
            return excess
        """,
    ),
]
CONSTANTS = [
    (3, "leaky_sums = lambda excess, total, keep: [[4], [6], [3]]", "With keep = 0.9"),
    (3, "leaky_sums = lambda excess, total, keep: 0.0", "after every row"),
]
MISTAKES = [
    (3, STEP, "np.maximum(total + row, 0)", "Nothing is forgotten"),
    (3, STEP, "np.maximum(keep * (total + row), 0)", "Shrink the last sum first"),
    (3, STEP, "np.maximum((1 - keep) * total + row, 0)", "the share that stays"),
    (3, STEP, "np.maximum(keep * total + row - 0.5, 0)", "already holds z - k"),
    (3, "total = sums[t] = np.maximum(keep", "sums[t] = np.maximum(keep", "on to the next"),
    (3, STEP, "keep * total + row", "Raise the sum to 0"),
    (3, STEP, "np.max(keep * total + row, 0)", "the 0 is an axis"),
    (
        3,
        """
        def leaky_sums(excess, total, keep):
            return [np.maximum(keep * total + row, 0, out=total) for row in excess]
        """,
        "Store a copy",
    ),
    (3, STEP, "np.maximum(keep * total * (t > 0) + row, 0)", "its own entry of total"),
]
