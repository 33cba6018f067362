RIGHT = [
    (
        3,
        """
        def tickets(events, hours):
            times = pd.DataFrame([(e.start_time, e.end_time) for e in events], columns=["a", "b"])
            if times.empty:
                return []
            apart = times["a"] - times["b"].cummax().shift() >= pd.Timedelta(hours=hours)
            return times.groupby(apart.cumsum()).agg({"a": "min", "b": "max"}).to_numpy()
        """,
    ),
    (
        3,
        """
        def tickets(events, hours):
            while events:
                start, end, events = events[0].start_time, events[0].end_time, events[1:]
                while events and (events[0].start_time - end).total_seconds() < 3600 * hours:
                    end, events = max(end, events[0].end_time), events[1:]
                yield start, end
        """,
    ),
]
CONSTANTS = [(3, "tickets = lambda events, hours: []", "Distant events stay apart")]
MISTAKES = [
    (3, "event.start_time - joined[-1][1]", "event.start_time - joined[-1][0]", "one event's end"),
    (3, "max(joined[-1][1], event.end_time)", "event.end_time", "inside an earlier one"),
    (3, "< pd.Timedelta", "<= pd.Timedelta", "not less than 5"),
    (3, "hours=hours", "hours=5", "Do you use `hours`"),
]
