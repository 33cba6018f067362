FLIP = "rows[np.arange(len(rows)) // 300 % 2 == 1, 2] *= -1"

RIGHT = [
    (3, FLIP, "for t in range(300, len(rows), 600): rows[t : t + 300, 2] *= -1"),
    (3, """
        def two_modes(rows):
            negated = (np.arange(len(rows))[:, None] % 600 >= 300) & (np.arange(6) == 2)
            return np.where(negated, -rows, rows).astype("float32")
        """),
]  # fmt: skip
CONSTANTS = [(3, "two_modes = lambda rows: np.zeros((2400, 6))", "Only channel 2")]
MISTAKES = [
    (3, "    rows = rows.copy()\n", "", "changed your input"),
    (3, "== 1, 2]", "== 1]", "Only channel 2"),
    (3, "% 2 == 1", "% 2 == 0", "Row 0 has the wrong sign"),
    (3, FLIP, "rows[300:600, 2] *= -1", "Row 900 has the wrong sign"),
    (3, FLIP, "rows[np.arange(len(rows)) // 300 % 2 == 1][:, 2] *= -1", "has not changed"),
    (3, "*= -1", "= -1", "only the signs"),
]
