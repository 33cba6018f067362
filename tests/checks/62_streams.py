RIGHT = [
    (3, "while not stream.ongoing:", "while not stream.ongoing + stream.events:"),
    (
        3,
        """
        def rows_until_alarm(watcher):
            stream = watcher.stream()
            for stop in range(10, len(craft.test), 10):
                rows = slice(stop - 10, stop)
                stream.update(craft.test[rows], commands=craft.test_commands[rows])
                if len(stream.ongoing) > 0:
                    return stop
        """,
    ),
]
CONSTANTS = [(3, "rows_until_alarm = lambda watcher: 860", "for both batches")]
MISTAKES = [
    (3, "while not stream.ongoing:", "while not stream.events:", "Watch `ongoing`"),
    (3, "return stream.n_rows", "return stream.n_rows - 10", "Count the ten rows"),
    (3, "return stream.n_rows", "return stream.n_rows - 800", "Count all rows"),
]
