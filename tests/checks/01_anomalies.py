SETUP = "spread = lambda rows, **how: pd.Series(rows[:, 0]).rolling(10, **how).std()"
RIGHT = [
    (4, "stillness_score = lambda rows: -spread(rows)"),
    (4, "stillness_score = lambda rows: 1 - spread(rows).fillna(0)"),
    (4, "stillness_score = lambda rows: np.exp(-spread(rows))"),
    (4, "stillness_score = lambda rows: 1 / spread(rows)"),
    (4, "stillness_score = lambda rows: spread(rows).max() - spread(rows)"),
    (
        4,
        """
        def stillness_score(rows):
            windows = [rows[t - 10 : t] for t in range(10, len(rows))]
            return [0] * 10 + [(window == window[0]).all() for window in windows]
        """,
    ),
]
CONSTANTS = [
    (4, "stillness_score = lambda rows: np.ones(len(rows))", "the same score"),
    (4, "stillness_score = lambda rows: np.arange(len(rows)) // 40 == 9", "rows 120 to 154"),
]
MISTAKES = [
    (4, "stillness_score = spread", "Turn the score round"),
    (4, "stillness_score = lambda rows: -spread(rows).dropna()", "each of the 600 rows"),
    (4, "stillness_score = lambda rows: -rows.std(axis=1)", "one channel vary"),
    (4, "stillness_score = lambda rows: -spread(rows, center=True)", "no later ones"),
    (4, "stillness_score = lambda rows: spread(rows) / spread(rows)", "0 / 0"),
]
