RIGHT = [
    (
        4,
        "rows = healthy.assign(humidity=healthy.humidity + shift * (t >= 400))",
        "rows = healthy.copy(); rows.loc[400:, 'humidity'] += shift",
    ),
    (
        4,
        "coverage(alarms(model, rows), without, t >= 400) >= 0.5",
        "(model.predict(rows) > without)[400:].sum() >= 200",
    ),
]
CONSTANTS = [(4, "smallest_shift = lambda model: 12", "return None")]
MISTAKES = [
    (4, "without, t >= 400) >= 0.5", "without, t >= 0) >= 0.5", "rows 400 to 799"),
    (4, "without, t >= 400) >= 0.5", "without, t >= 400) > 0", "at least a half"),
    (4, "    return None", "    return 20", "return None"),
]
