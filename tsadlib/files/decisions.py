"""What a model's preparation decided, in the terms of the file that it learned from."""

from collections import defaultdict
from dataclasses import replace

from tsadlib.detector import Detector
from tsadlib.events import Event
from tsadlib.files.notes import Notes, listed, row_range
from tsadlib.files.recording import Recording
from tsadlib.inputs import channel_name

HOW = {
    "counter": "as a counter, by the rate",
    "season": "against a {}",
    "trend": "by the departures from a trend",
}
MOST_NAMED, MOST_STRETCHES = 100, 20


def decisions(model: Detector, training: Recording | None = None, aside: bool = True) -> Notes:
    """Say which channels are not judged as they stand, and which training rows taught nothing.

    >>> import numpy as np
    >>> from tsadlib import baselines
    >>> rows = np.random.default_rng(0).uniform(1, 2, (300, 2))
    >>> rows[:, 0], rows[70, 1] = rows[:, 0].cumsum(), 85
    >>> print(*decisions(baselines.ZScore().fit(rows)), sep="\\n")
    Judged as a counter, by the rate: 'column 0'.
    Set aside as a fault: training row 70 of 'column 1'.
    """
    treated = defaultdict(list)
    # A model without names counts the sensors, and a file counts its other columns too.
    own = list(model.treatments_)
    in_file = dict(
        zip(own, own if training is None or model.columns_ else training.sensors, strict=True)
    )
    for column, treatment in model.treatments_.items():
        for part in treatment.split(" + "):
            if (word := part.split()[-1]) in HOW:
                # Without times, nothing says that a cycle is a day.
                how = HOW[word].format(part if model.interval_ else word)
                treated[how].append(channel_name(in_file[column]))
    notes = [f"Judged {how}: {listed(names, MOST_NAMED)}." for how, names in treated.items()]
    if (rows := model.trained_on_) and (sampled := rows.details.get("sampled")):
        notes.append(f"Learned from {sampled:,} of the {rows.stop:,} rows, in stretches.")
    stretches = set_aside(model, training) * aside
    for event in stretches[:MOST_STRETCHES]:
        times = dict.fromkeys(str(t) for t in (event.start_time, event.end_time) if t is not None)
        when = f" ({' to '.join(times)})" if times else ""
        rows = f"row{'s' * (event.stop - event.start > 1)} {row_range(event)}{when}"
        names = listed(channel_name(in_file[column]) for column in event.causes)
        where = f" in {event.details['file']}" if "file" in event.details else ""
        notes.append(f"Set aside as a fault: training {rows} of {names}{where}.")
    if rest := stretches[MOST_STRETCHES:]:
        notes.append(f"Set aside {len(rest):,} more, which the model's set_aside_ lists.")
    return notes


def set_aside(model: Detector, training: Recording | None) -> list[Event]:
    """Return ``model.set_aside_``, in the rows and times of its training file if that is known."""
    if training is None:
        return model.set_aside_
    times = training.sensors.index
    return [
        training.locate(
            replace(event, start_time=times[event.start], end_time=times[event.stop - 1])
        )
        for event in model.set_aside_
    ]
