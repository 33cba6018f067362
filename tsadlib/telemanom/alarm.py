"""From smoothed errors to events: of one channel, or of several that are each judged alone."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array, as_table
from tsadlib.steps import Alarm, Scored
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
        The rules around the dynamic threshold.
    p, s_min : float
        The least drop that pruning accepts, and the least severity of a sequence.
    span : float
        The span that smoothed the errors; ``spike`` and ``trim`` need it.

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


@dataclass(eq=False)
class ChannelAlarms(State):
    """Gives each channel's errors to its own alarm. The alarm layer joins what they raise."""

    channels: list[ChannelAlarm]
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

    def take(self) -> list[Alarm]:
        """Hand over the alarms that are over."""
        over = []
        for channel, alarm in enumerate(self.channels):
            over += [_as_alarm(channel, event) for event in alarm.events]
            alarm.events.clear()
        return over

    def unfinished(self) -> list[Alarm]:
        """Return each channel's open alarm as it stands."""
        return [_as_alarm(i, alarm.open) for i, alarm in enumerate(self.channels) if alarm.open]

    def close(self) -> Array:
        """End the series."""
        return self._judge(last=True)

    def _judge(self, last: bool = False) -> Array:
        new = self.errors[len(self.errors) - len(self.values) :]
        each = zip(self.channels, new.T, self.values.T, strict=True)
        thresholds = np.column_stack([alarm.update(e, x, last) for alarm, e, x in each])
        errors, self.errors = np.split(self.errors, [len(thresholds)])
        self.values = np.empty((0, len(self.channels)))
        # The level that the largest error passes just when any error passes its own threshold.
        return (thresholds + (errors.max(axis=1, keepdims=True) - errors)).min(axis=1)


def _as_alarm(channel: int, event: Event) -> Alarm:
    accepted = "new_level_accepted" in event.details
    return Alarm(channel, event.start, event.stop, event.severity or 0.0, accepted)
