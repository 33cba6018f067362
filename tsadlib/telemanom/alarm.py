"""From smoothed errors to events: of one channel, or of several that are each judged alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array, as_table
from tsadlib.steps import Scored
from tsadlib.telemanom.channel_alarm import ChannelAlarm
from tsadlib.telemanom.our_rules import AmendedAlarm
from tsadlib.telemanom.rules import Rules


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
    alarm = AmendedAlarm(rules or Rules.published(), p, s_min, span=span)
    return alarm.update(errors[:, 0], values[:, 0], last=True), alarm.events


def merge(events: list[Event]) -> list[Event]:
    """Make one event of those that overlap or touch, with its most severe channel first."""
    merged: list[Event] = []
    for event in sorted(events, key=lambda event: event.start):
        if merged and event.start <= merged[-1].stop:
            earlier = merged.pop()
            worst = dict(zip(earlier.causes, earlier.details["severities"], strict=True))
            for channel, score in zip(event.causes, event.details["severities"], strict=True):
                worst[channel] = max(score, worst.get(channel, score))
            event = _blame(earlier.start, max(earlier.stop, event.stop), worst)
        merged.append(event)
    return merged


def _blame(start: int, stop: int, severities: dict[int, Any]) -> Event:
    causes = sorted(severities, key=lambda channel: (-severities[channel], channel))
    ranked = [severities[channel] for channel in causes]
    return Event(start, stop, ranked[0], causes, details={"severities": ranked})


@dataclass(eq=False)
class MergedAlarm(State):
    """Gives each channel's errors to its own alarm, and merges their events.

    An event's causes are the channels that alarmed, and its severity is the first one's.
    ``details["severities"]`` holds the severity of each cause.
    """

    channels: list[ChannelAlarm]
    events: list[Event] = field(default_factory=list)
    growing: list[Event] = field(default_factory=list)  # sure to be reported
    doubtful: list[Event] = field(default_factory=list)  # open, and still below s_min
    errors: Array = field(init=False)  # of the rows that are not judged
    values: Array = field(init=False)  # of the rows that no channel has been given

    def __post_init__(self) -> None:
        self.errors = self.values = np.empty((0, len(self.channels)))

    def update(self, scored: Scored) -> Array:
        """Take smoothed errors, with the values as evidence; return the levels now decided."""
        assert scored.evidence is not None
        self.errors = np.concatenate([self.errors, scored.channel_scores])
        self.values = np.concatenate([self.values, scored.evidence])
        # No channel decides anything before its batch is full, so single rows skip the loop.
        return self._judge() if len(self.errors) >= self.channels[0].rules.batch else np.empty(0)

    def accept(self, channels: list[int]) -> None:
        """Each channel's threshold follows its own errors anyway."""

    def take(self) -> list[Event]:
        """Hand over the events that are over."""
        over, self.events = self.events, []
        return over

    def unfinished(self) -> list[Event]:
        """Return the events that may still grow or merge."""
        return sorted(self.growing + self.doubtful, key=lambda event: event.start)

    def close(self) -> Array:
        """End the series."""
        return self._judge(last=True)

    def _judge(self, last: bool = False) -> Array:
        new = self.errors[len(self.errors) - len(self.values) :]
        each = zip(self.channels, new.T, self.values.T, strict=True)
        thresholds = np.column_stack([alarm.update(e, x, last) for alarm, e, x in each])
        self._collect_events(last)
        errors, self.errors = np.split(self.errors, [len(thresholds)])
        self.values = np.empty((0, len(self.channels)))
        # The level that the largest error passes just when any error passes its own threshold.
        return (thresholds + (errors.max(axis=1, keepdims=True) - errors)).min(axis=1)

    def _collect_events(self, last: bool) -> None:
        """Merge all that is sure, and report each event that nothing still to come can join."""
        sure, self.doubtful = self.growing, []
        for channel, alarm in enumerate(self.channels):
            for event in filter(None, [*alarm.events, alarm.open]):
                blamed = _blame(event.start, event.stop, {channel: event.severity})
                (sure if alarm.is_severe(event) else self.doubtful).append(blamed)
            alarm.events.clear()
        settled = min(alarm.open.start if alarm.open else alarm.n_judged for alarm in self.channels)
        self.growing = merge(sure)
        while self.growing and (last or self.growing[0].stop < settled):
            self.events.append(self.growing.pop(0))
