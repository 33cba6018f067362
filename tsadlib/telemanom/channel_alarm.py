"""One channel's alarm as published: threshold, prune and score each batch of errors as it fills.

Each ``rules.name`` is a rule of the authors' code that ``Rules`` describes. None here is ours.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from tsadlib.catalogue import State
from tsadlib.events import Event, runs
from tsadlib.inputs import Array
from tsadlib.settings import check_number
from tsadlib.telemanom.pruning import prune, severity
from tsadlib.telemanom.rules import Rules
from tsadlib.telemanom.threshold import candidate_thresholds, dynamic_threshold, widen

START_ROWS, LONG_SERIES, SHORT_SERIES = 500, 2500, 1800

Found = list[tuple[int, int, float]]  # start and stop in the window, and severity


@dataclass(eq=False)
class ChannelAlarm(State):
    """Advances over one channel's smoothed errors and values, and collects its events."""

    rules: Rules
    p: float
    s_min: float
    # The window, and then the rows that wait for their batch to fill. Only the window has flags.
    errors: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty(0))
    flagged: NDArray[np.bool_] = field(init=False)
    n_judged: int = 0
    quiet_until: int = 0
    gap: int = 0  # sequences with no more rows between them are one event
    open: Event | None = None
    events: list[Event] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_number("p", self.p, 0, 1)
        check_number("s_min", self.s_min, 0)
        self.flagged = np.zeros(len(self.errors), dtype=bool)

    def update(self, errors: Array, values: Array, last: bool = False) -> Array:
        """Take the next rows, or the ``last``; return the thresholds of the rows now judged."""
        self.errors = np.concatenate([self.errors, errors])
        self.values = np.concatenate([self.values, values])
        rules, levels = self.rules, [np.empty(0)]
        while waiting := len(self.errors) - len(self.flagged):
            size = needed = rules.batch if len(self.flagged) else rules.window
            if self.n_judged == 0:
                needed = max(size, 2 * rules.level_start, LONG_SERIES * rules.quiet_start)
            if waiting < needed and not last:
                break
            if self.n_judged == 0:
                self.calm_the_start(self.errors[-waiting:])
            levels.append(self.judge(min(size, waiting)))
        if last:
            self.finish()
        return np.concatenate(levels)

    def calm_the_start(self, errors: Array) -> None:
        """Level the first errors, and settle how many may not alarm."""
        if count := self.rules.level_start:
            errors[:count] = errors[: 2 * count].mean()
        halves = (len(errors) >= SHORT_SERIES) + (len(errors) >= LONG_SERIES)
        self.quiet_until = self.rules.quiet_start * halves * START_ROWS // 2

    def judge(self, size: int) -> Array:
        """Slide the window over the next ``size`` rows, and return their thresholds."""
        dropped = max(len(self.flagged) + size - self.rules.window, 0)
        self.errors, self.values = self.errors[dropped:], self.values[dropped:]
        self.flagged = np.concatenate([self.flagged[dropped:], np.zeros(size, dtype=bool)])
        levels, found = self.search(self.errors[: len(self.flagged)], size)
        self.n_judged += size
        first = self.n_judged - len(self.flagged)
        for start, stop, score in sorted(found):
            if score >= self.s_min:
                self.join(first + int(start), first + int(stop), score)
        if self.open and self.n_judged > self.open.stop + self.gap:
            self.finish()
        return levels

    def search(self, errors: Array, size: int) -> tuple[Array, Found]:
        """Return the thresholds of the window's last ``size`` rows, and what stands out in them."""
        rules, floor = self.rules, self.floor(errors, size)
        z, buffer = np.arange(2.5, rules.z_max + 0.25, 0.5), max(rules.buffer - 1, 0)
        # Most windows are calm: no candidate passes the floor, and there is nothing to choose.
        calm = candidate_thresholds(errors, z[-1]) <= floor
        level = floor if calm else max(dynamic_threshold(errors, z, buffer, rules.sanity), floor)
        found = self.sequences(errors, level, size)
        if rules.mirror:
            mean = errors.mean()
            mirrored = 2 * mean - errors
            # Its threshold is not reported, so search only if a flag could reach the new rows.
            highest = mirrored[-size - rules.buffer :].max()
            if highest > floor and highest > mean + z[0] * errors.std():
                threshold = max(dynamic_threshold(mirrored, z, buffer, rules.sanity), floor)
                found += self.sequences(mirrored, threshold, size)
        return np.full(size, level), found

    def floor(self, errors: Array, size: int) -> float:
        """Return the least that a threshold may be."""
        ranks, values = np.arange(len(errors)), np.sort(self.values[: len(errors)])
        low, high = np.interp([0.05 * ranks[-1], 0.95 * ranks[-1]], ranks, values).tolist()
        return float(max(self.rules.floor, self.rules.relative_floor * (high - low)))

    def sequences(self, errors: Array, threshold: float, size: int) -> Found:
        """Widen the flags of the last ``size`` rows into sequences; prune, and score the rest."""
        if errors[-size - self.rules.buffer :].max() <= threshold:
            return []
        in_sequence = widen(errors, self.rules.buffer) > threshold
        in_sequence[: len(errors) - size + max(self.quiet_until - self.n_judged, 0)] = False
        normal = ~(in_sequence | (self.flagged & bool(self.rules.forget_flagged)))
        sequences = runs(in_sequence)
        peaks = np.array([errors[start:stop].max() for start, stop in sequences])
        kept = prune(peaks, errors[normal].max(initial=0), self.p)
        found = []
        for (start, stop), peak in zip(sequences[kept], peaks[kept], strict=True):
            self.flagged[start:stop] = True
            found.append((start, stop, max(severity(peak, threshold, errors), 0.0)))
        return found

    def join(self, start: int, stop: int, score: float) -> None:
        """Add a sequence to the open event if it is near enough, or else open the next."""
        if self.open and start > self.open.stop + self.gap:
            self.finish()
        so_far = self.open or Event(start, stop)
        worst = max(so_far.severity or 0.0, score)
        self.open = replace(so_far, stop=max(so_far.stop, stop), severity=worst)

    def finish(self) -> None:
        """End the open event."""
        if self.open:
            self.events.append(self.open)
        self.open = None
