"""Our rules, each laid over one step of the published alarm. ``Rules`` describes them."""

from dataclasses import dataclass, field, replace

import numpy as np

from tsadlib.alarms.levels import MARGIN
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
    least: float = 0.0  # what ``record`` makes of the channel's errors in training
    held: float = np.inf  # the threshold at which the open event began, for ``hold``
    jump: float = field(init=False)  # the least rise of the smoothed error that is a spike
    restless: bool = False  # in such a plant, a spike must also beat the window's earlier ones
    record_jump: float = 0.0
    finished: Event | None = None  # the last event, while it may yet be forgotten

    def __post_init__(self) -> None:
        super().__post_init__()
        self.gap = self.rules.join if self.rules.trim else 0
        usual_jump = np.diff(self.errors).max(initial=0)
        spike = span_weight(self.span) * self.rules.spike
        self.jump = min(max(spike, 2 * usual_jump), max(spike / 2, 5 * usual_jump))

    def floor(self, errors: Array, size: int) -> float:
        """``record``; and ``start_floor``, since a new series may differ a little at first."""
        floor = max(super().floor(errors, size), self.least)
        if self.rules.start_floor and self.n_judged < START_ROWS:
            own_median = float(np.median(errors[-self.n_judged - size :]))
            floor = max(floor, min(self.rules.start_floor, 4 * own_median))
        return floor

    def search(self, errors: Array, size: int) -> tuple[Array, Found]:
        """``hold`` and ``spike``: flag more rows, and lower their thresholds to match."""
        levels, found = super().search(errors, size)
        if self.open and self.rules.hold:
            lasting = self.above(errors, self.held, len(errors) - size, len(errors))
            reach = self.open.stop + self.gap - self.n_judged + len(errors) - size  # in the window
            if lasting and lasting[0][0] <= reach:
                levels = np.minimum(levels, self.held)
                found += [(start, stop, self.open.severity or 0.0) for start, stop in lasting]
        if self.rules.spike:
            if self.restless and not self.open:
                self.record_jump = MARGIN * float(np.diff(errors[:-size]).max(initial=0))
            before = np.concatenate([errors[:1], errors[:-1]])[-size:]
            limits = before + max(self.jump, self.record_jump)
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
            (begin, end, score)
            for start, stop, score in super().sequences(errors, threshold, size)
            for begin, end in self.above(errors, threshold, start, stop)
        ]

    def above(self, errors: Array, threshold: float, start: int, stop: int) -> list[list[int]]:
        """Return the runs in which both the smoothed and the raw error pass the threshold."""
        before = np.concatenate([errors[:1], errors[:-1]])
        raw = before + (errors - before) / span_weight(self.span)  # the EWMA, undone
        return (start + runs(np.minimum(raw, errors)[start:stop] > threshold)).tolist()

    def judge(self, size: int) -> Array:
        """``hold``: begin and end it. ``forget_events``: after a calm batch, try to forget."""
        levels = super().judge(size)
        if self.open and self.open.start >= self.n_judged - size:
            self.held = float(levels.max())
        if self.open and 0 < self.rules.hold <= self.open.stop - self.open.start:
            self.open, self.held = replace(self.open, details={"new_level_accepted": True}), np.inf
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
            # The last error stays, or the next would look like a spike.
            errors[start:-1], self.finished = np.minimum(errors[start:-1], usual), None
