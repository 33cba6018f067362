LEADER, PARTS = "part.mean(axis=0).argmax()", "np.array_split(row_sums, n_parts)"

RIGHT = [
    (3, "leaders = lambda sums, n: sums.reshape(n, -1, sums.shape[1]).sum(1).argmax(1)"),
    (3, """
        def leaders(row_sums, n_parts):
            parts = np.arange(len(row_sums)) * n_parts // len(row_sums)
            return pd.DataFrame(row_sums).groupby(parts).mean().idxmax(axis=1)
        """),
]  # fmt: skip
CONSTANTS = [(3, "leaders = lambda row_sums, n_parts: [18] * n_parts", "that you are given")]
MISTAKES = [
    (3, LEADER, "part.mean(axis=0).max()", "with argmax"),
    (3, LEADER, "part.max(axis=0).argmax()", "by their peaks"),
    (3, LEADER, "part.mean(axis=1).argmax()", "Average over time"),
    (3, PARTS, "(row_sums[n::n_parts] for n in range(n_parts))", "unbroken stretch"),
    (3, LEADER, "part.mean(axis=0)", "not shape (3, 7)"),
]
