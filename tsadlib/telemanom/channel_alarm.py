"""One channel's alarm: threshold, prune and score each batch of smoothed errors as it fills."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.events import Event, runs
from tsadlib.inputs import Array, as_table
from tsadlib.settings import check_number
from tsadlib.smoothing import span_weight
from tsadlib.telemanom.pruning import prune, severity
from tsadlib.telemanom.rules import Rules
from tsadlib.telemanom.threshold import dynamic_threshold, widen

START_ROWS, LONG_SERIES, SHORT_SERIES = 500, 2500, 1800


@dataclass
class ChannelAlarm:
    """Advances over one channel's smoothed errors and values, and collects its events.

    ``history`` holds the smoothed errors and the values before the series, shape ``(2, rows)``.
    ``span`` is that of the EWMA which smoothed the errors.
    """

    rules: Rules
    p: float
    s_min: float
    span: float
    history: Array
    events: list[Event] = field(default_factory=list, init=False)
    open: Event | None = field(default=None, init=False)
    finished: Event | None = field(default=None, init=False)
    n_judged: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        check_number("p", self.p, 0, 1)
        check_number("s_min", self.s_min, 0)
        self.z = np.arange(2.5, self.rules.z_max + 0.25, 0.5)
        self.gap = 2 * self.rules.buffer if self.rules.trim else 0
        self.errors, self.values = self.history
        self.flagged = np.zeros(len(self.errors), dtype=bool)  # one flag for each judged row
        usual_jump = np.diff(self.errors).max(initial=0)
        spike = span_weight(self.span) * self.rules.spike  # as it shows in the smoothed error
        self.jump = min(max(spike, 2 * usual_jump), max(spike / 2, 5 * usual_jump))

    def update(self, errors: Array, values: Array) -> Array:
        """Take the next rows, and return the thresholds of the batches that they complete."""
        self.errors = np.concatenate([self.errors, errors])
        self.values = np.concatenate([self.values, values])
        return self._judge_batches(closing=False)

    def close(self) -> Array:
        """End the series, and return the remaining thresholds."""
        levels = self._judge_batches(closing=True)
        self._finish()
        return levels

    def _judge_batches(self, closing: bool) -> Array:
        rules, levels = self.rules, [np.empty(0)]
        while waiting := len(self.errors) - len(self.flagged):
            size = needed = rules.batch if len(self.flagged) else rules.window
            if self.n_judged == 0:
                needed = max(size, 2 * rules.level_start, LONG_SERIES * rules.quiet_start)
            if waiting < needed and not closing:
                break
            if self.n_judged == 0:
                self._start(waiting)
            levels.append(self._judge(min(size, waiting)))
        return np.concatenate(levels)

    def _start(self, length: int) -> None:
        own = self.errors[len(self.flagged) :]
        if count := self.rules.level_start:
            own[:count] = own[: 2 * count].mean()
        halves = (length >= SHORT_SERIES) + (length >= LONG_SERIES)
        self.quiet_until = self.rules.quiet_start * halves * START_ROWS // 2

    def _judge(self, size: int) -> Array:
        """Judge the next ``size`` rows against the window that ends with them."""
        first = max(len(self.flagged) + size - self.rules.window, 0)
        self.errors, self.values = self.errors[first:], self.values[first:]
        self.flagged = np.concatenate([self.flagged[first:], np.zeros(size, dtype=bool)])
        errors = self.errors[: len(self.flagged)]
        floor = self._floor(errors, self.values[: len(errors)], size)

        level, found = self._search(errors, floor, size)
        levels = np.full(size, level)
        if self.rules.mirror:
            # Its level is not reported, so search only if a flag could reach the new rows.
            mean = errors.mean()
            highest = 2 * mean - errors[-size - self.rules.buffer :].min()
            if highest > floor and highest > mean + self.z[0] * errors.std():
                found += self._search(2 * mean - errors, floor, size)[1]
        if self.rules.spike:
            before = np.concatenate([errors[:1], errors[:-1]])
            jumps = np.flatnonzero(errors[-size:] > before[-size:] + self.jump) - size
            for row in jumps.tolist():
                levels[row] = min(level, before[row] + self.jump)
                found.append(Event(row, row + 1, severity(errors[row], levels[row], errors)))

        self.n_judged += size
        for event in sorted(found, key=lambda event: event.start):
            self._join(int(event.start) + self.n_judged, int(event.stop) + self.n_judged, event)
        if self.open is not None and self.n_judged > self.open.stop + self.gap:
            self._finish()
        if self.rules.forget_events and self.finished is not None and self.open is None:
            self._forget(self.finished)
        return levels

    def _floor(self, errors: Array, values: Array, size: int) -> float:
        last = len(values) - 1
        ranks = np.arange(last + 1.0)
        low, high = np.interp([0.05 * last, 0.95 * last], ranks, np.sort(values)).tolist()
        floor = max(self.rules.floor, self.rules.relative_floor * (high - low))
        if self.rules.start_floor and self.n_judged < START_ROWS:
            # A new series often differs a little from the training rows; that is no event.
            own_median = np.median(errors[-self.n_judged - size :])
            floor = max(floor, min(self.rules.start_floor, 4 * own_median))
        return float(floor)

    def _search(self, errors: Array, floor: float, size: int) -> tuple[float, list[Event]]:
        """Return the threshold, and what survives pruning in the last ``size`` rows.

        Rows are counted back from the end of the window, as negative indices are.
        """
        rules, length = self.rules, len(errors)
        threshold = dynamic_threshold(errors, self.z, max(rules.buffer - 1, 0), rules.sanity)
        threshold = max(threshold, floor)
        reach = size if rules.trim else size + rules.buffer
        if errors[-reach:].max() <= threshold:
            return threshold, []
        in_sequence = widen(errors, rules.buffer) > threshold
        in_sequence[: length - size + max(self.quiet_until - self.n_judged, 0)] = False
        normal = ~(in_sequence | (self.flagged & bool(rules.forget_flagged)))
        sequences = runs(in_sequence)
        peaks = np.array([errors[start:stop].max() for start, stop in sequences])
        kept = prune(peaks, errors[normal].max(initial=0), self.p)
        found = []
        for (start, stop), peak in zip(sequences[kept], peaks[kept], strict=True):
            self.flagged[start:stop] = True
            parts = runs(errors[start:stop] > threshold) + start if rules.trim else [(start, stop)]
            score = max(severity(peak, threshold, errors), 0.0)
            found += [Event(begin - length, end - length, score) for begin, end in parts]
        return threshold, found

    def _join(self, start: int, stop: int, part: Event) -> None:
        if self.open is not None and start > self.open.stop + self.gap:
            self._finish()
        first = self.open or Event(start, stop)
        score = max(first.severity or 0.0, part.severity or 0.0)
        self.open = Event(first.start, max(first.stop, stop), score)

    def _finish(self) -> None:
        if self.open is not None and (self.open.severity or 0.0) >= self.s_min:
            self.events.append(self.open)
        self.finished, self.open = self.open, None

    def _forget(self, event: Event) -> None:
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


def find_events(
    errors: ArrayLike,
    values: ArrayLike,
    rules: Rules | None = None,
    *,
    p: float = 0.13,
    s_min: float = 0.0,
    span: float = 105,
) -> tuple[Array, list[Event]]:
    """Threshold one channel's smoothed errors, whatever made the forecast.

    Parameters
    ----------
    errors, values : array of shape (T,)
        Smoothed errors and the telemetry, in units where the channel's range is 2.
    rules : Rules, default ``Rules.published()``
    p, s_min : float
        The least drop that pruning accepts, and the least severity that is reported.
    span : float
        The span that smoothed the errors; only the ``spike`` rule needs it.

    Returns
    -------
    The threshold at each row, and the events.

    Examples
    --------
    >>> errors = np.full(1000, 0.1)
    >>> errors[600:605] = 0.5
    >>> [(event.start, event.stop) for event in find_events(errors, np.zeros(1000))[1]]
    [(500, 705)]
    """
    errors, values = as_table(errors, "errors").values, as_table(values, "values").values
    if errors.shape != values.shape or errors.shape[1] != 1 or (errors < 0).any():
        raise ValueError("errors and values must be one channel of one length, with errors >= 0.")
    alarm = ChannelAlarm(rules or Rules.published(), p, s_min, span, np.empty((2, 0)))
    levels = np.concatenate([alarm.update(errors[:, 0], values[:, 0]), alarm.close()])
    return levels, alarm.events
