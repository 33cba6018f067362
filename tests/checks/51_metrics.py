SHARE, COPY = "alarms[start:stop].mean() >= 0.2", "adjusted = alarms.copy()"
RIGHT = [
    (4, SHARE, "5 * sum(alarms[start:stop]) >= stop - start"),
    (
        4,
        """
        def strict_adjust(labels, alarms):
            stretch = np.cumsum(np.diff(labels, prepend=0) != 0)
            share = pd.Series(alarms).groupby(stretch).transform("mean")
            return np.where((labels == 1) & (share >= 0.2), 1, alarms).tolist()
        """,
    ),
]
CONSTANTS = [
    (4, "strict_adjust = lambda labels, alarms: np.ones(len(labels))", "and only it"),
    (4, "strict_adjust = lambda labels, alarms: labels", "and only it"),
]
MISTAKES = [
    (4, ">= 0.2", "> 0.2", "exactly 20%"),
    (4, SHARE, "alarms[start:stop].any()", "only 15% covered"),
    (4, SHARE, "alarms[start:stop].sum() >= 2", "only 15% covered"),
    (4, COPY, "adjusted = alarms", "Change a copy"),
    (4, COPY, "adjusted = alarms & (labels == 1)", "False alarms must stay"),
]
