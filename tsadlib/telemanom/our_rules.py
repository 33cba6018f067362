"""Our five rules, each laid over one step of the published alarm. ``Rules`` describes them."""

from dataclasses import dataclass, field

import numpy as np

from tsadlib.events import Event, runs
from tsadlib.inputs import Array
from tsadlib.smoothing import span_weight
from tsadlib.telemanom.channel_alarm import START_ROWS, ChannelAlarm, Found
from tsadlib.telemanom.pruning import severity


@dataclass(eq=False, kw_only=True)
class AmendedAlarm(ChannelAlarm):
    """The published alarm, with those of our rules that are on.

    For ``history``, it starts with the ``errors`` and ``values`` of the last training rows.
    """

    span: float  # of the EWMA that smoothed the errors
    jump: float = field(init=False)  # the least rise of the smoothed error that is a spike
    finished: Event | None = None  # the last event, while it may yet be forgotten

    def __post_init__(self) -> None:
        super().__post_init__()
        self.gap = 2 * self.rules.buffer if self.rules.trim else 0
        usual_jump = np.diff(self.errors).max(initial=0)
        spike = span_weight(self.span) * self.rules.spike
        self.jump = min(max(spike, 2 * usual_jump), max(spike / 2, 5 * usual_jump))

    def floor(self, errors: Array, size: int) -> float:
        """``start_floor``: a new series may differ a little from the training rows."""
        floor = super().floor(errors, size)
        if self.rules.start_floor and self.n_judged < START_ROWS:
            own_median = float(np.median(errors[-self.n_judged - size :]))
            floor = max(floor, min(self.rules.start_floor, 4 * own_median))
        return floor

    def search(self, errors: Array, size: int) -> tuple[Array, Found]:
        """``spike``: flag a sudden rise too, and lower its row's threshold to match."""
        levels, found = super().search(errors, size)
        if self.rules.spike:
            limits = np.concatenate([errors[:1], errors[:-1]])[-size:] + self.jump
            for new in np.flatnonzero(errors[-size:] > limits).tolist():
                row, levels[new] = len(errors) - size + new, min(levels[new], limits[new])
                found.append((row, row + 1, severity(errors[row], levels[new], errors)))
        return levels, found

    def sequences(self, errors: Array, threshold: float, size: int) -> Found:
        """``trim``: keep only the rows of each sequence that are above the threshold."""
        if not self.rules.trim:
            return super().sequences(errors, threshold, size)
        if errors[-size:].max() <= threshold:
            return []
        return [
            (start + begin, start + end, score)
            for start, stop, score in super().sequences(errors, threshold, size)
            for begin, end in runs(errors[start:stop] > threshold)
        ]

    def judge(self, size: int) -> Array:
        """``forget_events``: after each calm batch, try to forget the last event."""
        levels = super().judge(size)
        if self.rules.forget_events and self.finished and not self.open:
            self.forget(self.finished)
        return levels

    def finish(self) -> None:
        self.finished = self.open
        super().finish()

    def forget(self, event: Event) -> None:
        """Cut a large event's errors down to the usual size, if the errors since are usual."""
        errors, first = self.errors[: len(self.flagged)], self.n_judged - len(self.flagged)
        start, stop = max(event.start - self.rules.buffer - first, 0), max(event.stop - first, 1)
        usual = errors[:start][~self.flagged[:start]].max(initial=0)
        # What the EWMA still carries of the event says nothing about the rows after it.
        fading = (1 - span_weight(self.span)) ** np.arange(1, len(errors) - stop + 1)
        since = errors[stop:] - max(errors[stop - 1] - usual, 0) * fading
        changed = (1 - self.p) * since.max(initial=0) > usual
        if changed or errors[start:].max() < 3 * usual:
            self.finished = None  # a new level or a mild surprise is worth remembering
        elif (1 - self.p) * errors[-1] <= usual:
            errors[start:], self.finished = np.minimum(errors[start:], usual), None
