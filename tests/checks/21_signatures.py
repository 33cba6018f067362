MATRIX = "mscred.signature_matrices(rows, t, [30])[0]"
SCORE = f"np.abs({MATRIX} - typical).max()"

RIGHT = [
    (3, MATRIX, "rows[t - 29 : t + 1].T @ rows[t - 29 : t + 1] / 30"),
    (3, SCORE, "max(map(abs, (typical - np.mean([np.outer(r, r) for r in rows[: t + 1][-30:]], "
     "axis=0)).flat))"),
]  # fmt: skip

CONSTANTS = [
    (3, SCORE, "0.5", "same score"),
    (3, "(rows, t, [30])", "(x, t, [30])", "from `rows`, not from `x`"),
]

MISTAKES = [
    (3, MATRIX, "mscred.signature_matrix(rows[t - 30 : t])", "ends with row t - 1"),
    (3, MATRIX, "mscred.signature_matrix(rows[t - 29 : t])", "29 rows"),
    (3, MATRIX, "mscred.signature_matrix(rows[t - 28 : t + 1])", "29 rows"),
    (3, MATRIX, "mscred.signature_matrix(rows[t - 30 : t + 1])", "31 rows"),
    (3, MATRIX, f"30 * {MATRIX}", "Divide the sums"),
    (3, MATRIX, "np.cov(rows[t - 29 : t + 1].T)", "signature matrix of rows 16 to 45"),
    (3, " - typical", "", "Subtract the training"),
    (3, "signature_matrix(data.train)", "signature_matrix(x)", "from data.train"),
    (3, SCORE, SCORE.replace("np.abs", ""), "absolute differences"),
    (3, "typical).max()", "typical).mean()", "not the mean"),
    (3, "typical).max()", "typical).max(axis=0)", "one number"),
]
