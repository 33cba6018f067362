EITHER = "three_scales.predict(rows) | long_only.predict(rows)"

RIGHT = [
    (3, "either = lambda rows: three_scales.predict(rows) + long_only.predict(rows) > 0"),
    (3, "either = lambda x: list(map(max, long_only.predict(x), three_scales.predict(x)))"),
]
CONSTANTS = [
    (3, "either = lambda rows: np.zeros(2000)", "no row at all"),
    (3, "either = lambda rows: np.ones(2000)", "neither model flags"),
    (3, EITHER, EITHER.replace("rows", "stalled"), "the rows that you are given"),
]
MISTAKES = [
    (3, EITHER, EITHER.replace("|", "&"), "One model's alarm is enough"),
    (3, EITHER, EITHER.replace("|", "+"), "only 0 and 1"),
    (3, EITHER, "three_scales.predict(rows)", "that `long_only` flags"),
    (3, EITHER, f"({EITHER}).any()", "for each row"),
]
