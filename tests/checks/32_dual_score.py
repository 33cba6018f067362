STICK = "rows[start:stop, channel] = 0"

RIGHT = [
    (3, STICK, "for t in range(start, stop): rows[t][channel] *= 0"),
    (3, """
        def freeze(rows, channel, start, stop):
            t, i = np.indices(rows.shape)
            return np.where((i == channel) & (start <= t) & (t < stop), 0, rows)
        """),
]  # fmt: skip
CONSTANTS = [
    (3, "freeze = lambda rows, *_: np.zeros(rows.shape)", "only the given channel"),
    (3, STICK, "rows[450:600, -2] = 0", "Use the arguments"),
]
MISTAKES = [
    (3, "    rows = rows.copy()\n", "", "changed your input"),
    (3, "start:stop, channel", "start : stop + 1, channel", "rows [2, 3, 4, 5]"),
    (3, "start:stop, channel", "start:stop", "only the given channel"),
    (3, STICK, "rows[start:stop, channel] = rows[start, channel]", "stick at 0"),
]
