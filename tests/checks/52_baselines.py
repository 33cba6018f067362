SETUP = "lagged = lambda rows, lag, i=0: np.column_stack([rows[lag:], rows[:-lag, i]])"
RIGHT = [
    (3, "with_column = lambda rows: lagged(rows, 100)"),
    (3, "with_column = lambda rows: lagged(rows, 50, 1)"),
    (3, "with_column = lambda rows: np.c_[rows, np.arange(len(rows)) // 50 % 2]"),
]
CONSTANTS = [(3, "with_column = lambda rows: np.c_[rows, np.ones(len(rows))]", "ought to be quiet")]
MISTAKES = [
    (3, "with_column = lambda rows: rows", "three columns"),
    (3, "with_column = lambda rows: lagged(rows, 1)", "ought to be quiet"),
    (3, "with_column = lambda rows: np.c_[rows, np.r_[[np.nan] * 50, rows[:-50, 0]]]", "missing"),
]
