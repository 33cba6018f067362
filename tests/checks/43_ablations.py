MODEL, SHARE = "MAFLSTM(**bare, **settings)", "flags[event.start : event.stop].mean()"

RIGHT = [
    (4, SHARE, "sum(flags[event.start : event.stop]) / (event.stop - event.start)"),
    (4, """
        def ablate(**settings):
            data = datasets.make_transformer()
            alarms = MAFLSTM(**bare).set_params(**settings).fit(data.train).detect(data.test)
            rows = [t for alarm in alarms for t in range(alarm.start, alarm.stop)]
            return np.array([np.isin(range(e.start, e.stop), rows).mean() for e in data.events])
        """),
]  # fmt: skip
CONSTANTS = [(4, "ablate = lambda **settings: [1, 0.7, 0.6, 0.3]", "Train on `train`")]
MISTAKES = [
    (4, SHARE, "flags[event.start : event.stop].sum()", "not counts"),
    (4, "predict(data.test)", "predict(data.train)", "Predict on `test`"),
    (4, MODEL, "MAFLSTM(**settings)", "The layer is on"),
    (4, MODEL, "MAFLSTM(**bare)", "never reach"),
]
