"""One fault is one event: joining the alarms of the method's score and of the sensor checks."""

from dataclasses import dataclass, field

import numpy as np

from tsadlib.alarms.checks import SensorChecks
from tsadlib.alarms.levels import JOIN, TOGETHER
from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.steps import AlarmRule, Scored


def by_check(alarm: Event) -> bool:
    """Say whether a sensor check raised an alarm, and not the method's score."""
    return "sudden" in alarm.details


def held(group: list[Event]) -> int:
    """Return the row up to which any of these alarms was on, which may be past its ``stop``."""
    return max(alarm.details.get("held", alarm.stop) for alarm in group)


def belongs(alarm: Event, group: list[Event], partners: Array) -> bool:
    """Say whether an alarm in a new channel, during an event, is more of the same fault.

    It is a fault of its own if the channel jumps well after the event began. So is a slow change,
    unless the event has no channel yet, or has one on which this channel's check relies.
    """
    if not by_check(alarm) or alarm.start - group[0].start <= TOGETHER:
        return True
    if alarm.causes[0] == group[0].details.get("suspect"):  # the score blamed it from the start
        return True
    blamed = [other.causes[0] for other in group if by_check(other)]
    related = not blamed or bool(partners[blamed, alarm.causes[0]].any())
    return related and not alarm.details["sudden"]


def gather(alarms: list[Event], partners: Array, join: int) -> list[list[Event]]:
    """Sort alarms into events. An alarm's place depends only on those that began before it."""
    groups: list[list[Event]] = []
    for alarm in sorted(alarms, key=lambda a: (a.start, not by_check(a), a.causes[0])):
        near = [g for g in groups[::-1] if alarm.start < held(g) + join]
        own = (
            g
            for g in near
            for a in g
            if by_check(a) and by_check(alarm) and a.causes == alarm.causes
        )
        group = next(own, None) or next((g for g in near if belongs(alarm, g, partners)), None)
        if group is None:
            groups.append(group := [])
        group.append(alarm)
    return groups


def tell(group: list[Event]) -> Event:
    """Make one event of its alarms. A frozen channel is blamed first, then one that jumped."""
    start, last = group[0].start, max(group, key=lambda alarm: alarm.stop)

    def weight(alarm: Event) -> tuple[bool, bool, bool, float]:
        first = alarm.details.get("sudden", False) and alarm.start <= start + 2
        size = (alarm.stop - alarm.start) * (1 + (alarm.severity or 0))
        return by_check(alarm), alarm.details.get("kind") == "frozen", first, size

    ranked = sorted(group, key=weight, reverse=True)
    kinds = [alarm.details.get("kind", "score") for alarm in ranked]
    # What the method says of its first alarm, such as a duration, stays.
    details = dict(next((alarm.details for alarm in group if not by_check(alarm)), {}))
    details |= {"kind": kinds[0], "raised_by": sorted(set(kinds))}
    for private in ("suspect", "new_level_accepted"):
        details.pop(private, None)
    if any(a.details.get("new_level_accepted") for a in group if by_check(a) or a is last):
        details["new_level_accepted"] = True
    causes = list(dict.fromkeys(cause for alarm in ranked for cause in alarm.causes))
    severity = max(alarm.severity or 0.0 for alarm in group)
    return Event(start, last.stop, severity, causes, details=details)


@dataclass(eq=False)
class Alarms(State):
    """All that follows the method in one series. Rows count from the end of the warm-up."""

    rule: AlarmRule
    checks: SensorChecks | None
    join: int = JOIN
    waiting: list[Event] = field(default_factory=list)  # alarms that are over, in open events
    n_rows: int = 0
    n_decided: int = 0  # rows whose level is known, so that no alarm can start there any more

    def update(self, scored: Scored) -> Array:
        """Judge the next scores, and return the levels that are now decided."""
        # The checks have seen these rows already, and know where a change came or went.
        changes, levels, done = self.checks.take_changes() if self.checks else [], [np.empty(0)], 0
        for row, channels in [*changes, (self.n_rows + len(scored.scores), None)]:
            if done < row - self.n_rows:
                levels.append(self.rule.update(scored[done : row - self.n_rows]))
            if channels is not None:
                self.rule.accept(channels)
            done = row - self.n_rows
        self.n_rows += len(scored.scores)
        self.n_decided += sum(map(len, levels))
        return np.concatenate(levels)

    def unfinished(self) -> list[Event]:
        """Return the alarms of every event that may still grow."""
        return self.waiting + self._open()

    def ongoing(self) -> list[Event]:
        """Return the events that may still grow, as they stand."""
        return [tell(group) for group in self._gather(self.unfinished())]

    def take(self, last: bool) -> list[Event]:
        """Hand over the events that nothing still to come can join."""
        self.waiting += self.rule.take() + (self.checks.take(last) if self.checks else [])
        if not self.waiting:
            return []
        over, final, still_open = set(map(id, self.waiting)), [], self.rule.unfinished()
        for group in self._gather(self.unfinished()):
            quiet = last or held(group) + self.join <= self.n_decided
            # A rule may bridge more than ``join`` rows, and so grow over a later event.
            awaited = any(alarm.stop + self.join <= group[0].start for alarm in still_open)
            if quiet and not awaited and over.issuperset(map(id, group)):
                final.append(tell(group))
                over -= set(map(id, group))
        self.waiting = [alarm for alarm in self.waiting if id(alarm) in over]
        return final

    def _open(self) -> list[Event]:
        return self.rule.unfinished() + (self.checks.unfinished() if self.checks else [])

    def _gather(self, alarms: list[Event]) -> list[list[Event]]:
        partners = self.checks.residuals.offsets.weights if self.checks else np.empty(0)
        return gather(alarms, partners, self.join)
