SHARE = "(errors > level).mean()"
LEVEL = "(level,) = telemanom.candidate_thresholds(errors, [3])"

RIGHT = [
    (3, "share_flagged = lambda e: np.count_nonzero(e - e.mean() >= 3 * e.std(ddof=1)) / len(e)"),
    (3, SHARE, "1 - np.searchsorted(np.sort(errors), level) / errors.size"),
    (3, LEVEL, "errors -= errors.mean(); errors /= errors.std(); level = 3"),
]

CONSTANTS = [(3, SHARE, "0.0013", "the same for Gaussian values")]

MISTAKES = [
    (3, SHARE, "(errors < errors.mean() - 3 * errors.std()).mean()", "lower tail"),
    (3, SHARE, "(abs(errors - errors.mean()) > 3 * errors.std()).mean()", "both tails"),
    (3, SHARE, "(errors < level).mean()", "not flagged"),
    (3, SHARE, "(errors > level).sum()", "their count"),
    (3, SHARE, "100 * (errors > level).mean()", "percentage"),
    (3, SHARE, "errors > level", "one number"),
    (3, LEVEL, "level = 3", "own mean and deviation"),
    (3, LEVEL, "level = 3 * errors.std()", "Add the mean"),
]
