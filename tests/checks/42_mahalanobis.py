FOLDED = "np.corrcoef(abs(errors).T)[0, 1]"

RIGHT = [
    (3, FOLDED, "pd.DataFrame(3 * errors).abs().corr().iloc[1, 0]"),
    (3, """
        def folded(rho):
            a, b = np.random.default_rng(7).normal(size=(2, 100_000))
            return np.corrcoef(abs(a), abs(rho * a + (1 - rho**2) ** 0.5 * b))[0, 1]
        """),
]  # fmt: skip
CONSTANTS = [(3, "folded = lambda rho: 0.78", "hardly depends on rho")]
MISTAKES = [
    (3, "abs(errors).T", "errors.T", "rho itself"),
    (3, FOLDED, "abs(np.corrcoef(errors.T)[0, 1])", "not of their correlation"),
    (3, "np.corrcoef", "np.cov", "their covariance"),
    (3, "abs(errors).T", "errors.T**2", "their squares"),
    (3, ".T)[0, 1]", ".T)", "Return one number"),
    (3, "[0, 0], [[1, rho]", "[1, 1], [[1, rho]", "with mean 0"),
]
