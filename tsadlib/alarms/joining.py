"""One fault is one event: joining the alarms of the method's score and of the sensor checks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tsadlib.alarms.checks import SensorChecks
from tsadlib.alarms.levels import JOIN, TOGETHER
from tsadlib.catalogue import State
from tsadlib.events import Event
from tsadlib.inputs import Array
from tsadlib.steps import Alarm, AlarmRule, Scored

ECHO = 200  # rows by which a method's windows can make its score outlast a fault


def belongs(alarm: Alarm, group: list[Alarm], partners: Array) -> bool:
    """Say whether an alarm in a new channel, during an event, is more of the same fault.

    It is a fault of its own if the channel jumps well after the event began. So is a slow change,
    unless the event has no channel yet, or has one on which this channel's check relies.
    """
    first = group[0]
    if not alarm.by_check or alarm.start - first.start <= TOGETHER:
        return True
    if alarm.channel == first.channel:  # the score blamed it from the start
        return True
    blamed = [other.channel for other in group if other.by_check]
    return not alarm.sudden and (not blamed or bool(partners[blamed, alarm.channel].any()))


def culprits(group: list[Alarm]) -> list[int]:
    """Return the channels that checks blamed. A dead sensor's partners only rang at its death."""
    frozen = [alarm.channel for alarm in group if alarm.kind == "frozen"]
    return frozen or [alarm.channel for alarm in group if alarm.by_check]


def gather(alarms: list[Alarm], partners: Array, join: int) -> list[list[Alarm]]:
    """Sort alarms into events. An alarm's place depends only on those that began before it."""
    groups: list[list[Alarm]] = []
    near: list[list[Alarm]] = []  # the latest first
    for alarm in sorted(alarms, key=lambda a: (a.start, not a.by_check, a.channel)):
        near = [group for group in near if alarm.start < max(a.stop for a in group) + join]
        fitting = [group for group in near if alarm.by_check and alarm.channel in culprits(group)]
        fitting = fitting or [group for group in near if belongs(alarm, group, partners)]
        if fitting:
            fitting[0].append(alarm)
        else:
            groups.append([alarm])
            near.insert(0, groups[-1])
    return groups


def tell(group: list[Alarm]) -> Event:
    """Make one event of its alarms. A still channel is blamed first, then one that jumped."""
    start, last = group[0].start, max(group, key=lambda alarm: alarm.end)

    # A check knows its channel, so it outranks the score, unless it saw little of a long event.
    checked = [alarm for alarm in group if alarm.by_check]
    seen, scored = sum(alarm.end - alarm.start for alarm in checked), len(group) > len(checked)
    by_checks = not scored or (seen > 0 and 2 * seen + ECHO > last.end - start)

    def size(alarm: Alarm) -> float:
        return (alarm.end - alarm.start) * (1 + alarm.severity)

    def weight(alarm: Alarm) -> tuple[bool, bool, bool, float]:
        began_it = alarm.sudden and alarm.start <= start + 2
        return (
            alarm.by_check == by_checks,
            alarm.kind in ("frozen", "collapse"),
            began_it,
            size(alarm),
        )

    ranked = sorted(group, key=weight, reverse=True)
    blame: dict[int, float] = {}
    for alarm in ranked:
        counted = size(alarm) * (alarm.by_check == ranked[0].by_check)
        for channel, share in (alarm.shares or {alarm.channel: 1.0}).items():
            blame[channel] = blame.get(channel, 0.0) + counted * share
    details: dict[str, Any] = {"kind": ranked[0].kind}
    details["raised_by"] = sorted({alarm.kind for alarm in group})
    details["checked"] = len({alarm.channel for alarm in checked}) * by_checks
    total = sum(blame.values()) or 1.0
    details["shares"] = [int(100 * part / total + 1e-6) / 100 for part in blame.values()]
    if any(alarm.accepted for alarm in group if alarm.by_check or alarm is last):
        details["new_level_accepted"] = True
    return Event(start, last.end, max(a.severity for a in group), list(blame), details=details)


@dataclass(eq=False)
class Alarms(State):
    """All that follows the method in one series. Rows count from the end of the warm-up."""

    rule: AlarmRule
    checks: SensorChecks | None = None
    join: int = JOIN
    waiting: list[Alarm] = field(default_factory=list)  # alarms that are over, in open events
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

    def unfinished(self) -> list[Alarm]:
        """Return the alarms of every event that may still grow."""
        by_checks = self.checks.unfinished() if self.checks else []
        return self.waiting + self.rule.unfinished() + by_checks

    def ongoing(self) -> list[Event]:
        """Return the events that may still grow, as they stand."""
        return [tell(group) for group in self._gather(self.unfinished())]

    def take(self, last: bool) -> list[Event]:
        """Hand over the events that nothing still to come can join."""
        self.waiting += self.rule.take() + (self.checks.take(last) if self.checks else [])
        if not self.waiting:
            return []
        alarms, over, final = self.unfinished(), set(self.waiting), []
        # A rule may bridge more than ``join`` rows, and so grow over a later event.
        growing = [alarm.stop for alarm in alarms[len(over) :] if not alarm.by_check]
        for group in self._gather(alarms):
            quiet = last or max(alarm.stop for alarm in group) + self.join <= self.n_decided
            awaited = any(stop + self.join <= group[0].start for stop in growing)
            if quiet and not awaited and over.issuperset(group):
                final.append(tell(group))
                over -= set(group)
        self.waiting = [alarm for alarm in self.waiting if alarm in over]
        return final

    def _gather(self, alarms: list[Alarm]) -> list[list[Alarm]]:
        partners = self.checks.residuals.offsets.weights if self.checks else np.empty(0)
        return gather(alarms, partners, self.join)
