SETUP = "zeros = lambda x, n=50, **how: pd.Series(x == 0).rolling(n, **{'min_periods': 1} | how)"
RIGHT = [
    (4, "dropouts = lambda x: np.convolve(x == 0, np.ones(50) / 50)[: len(x)]"),
    (4, "dropouts = lambda x: [np.mean(x[max(t - 49, 0) : t + 1] == 0) for t in range(len(x))]"),
]
CONSTANTS = [(4, "dropouts = lambda x: np.full(len(x), 0.2)", "must get 0")]
MISTAKES = [
    (4, "dropouts = lambda x: zeros(x, center=True).mean()", "look ahead"),
    (4, "dropouts = lambda x: zeros(x, min_periods=50).mean()", "first rows need one"),
    (4, "dropouts = lambda x: zeros(x).sum()", "ten zeros"),
    (4, "dropouts = lambda x: zeros(x, 25).mean()", "49 rows later"),
    (4, "dropouts = lambda x: zeros(x).mean().shift(fill_value=0)", "own reading"),
]
