"""Whether a detector's events tell an operator the right story about known faults."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from tsadlib.events import Event, event_rows
from tsadlib.settings import check_number

if TYPE_CHECKING:
    from tsadlib.datasets import Dataset

MOST_EVENTS = 2
MOST_FALSE_ALARMS = 0.01
LEAST_OPEN_ROWS = 1000


def fault_failures(data: "Dataset", events: list[Event], *, tail: int = 50) -> list[str]:
    """Return the reasons why a detector's events fail on a data set: none if they pass.

    - Every fault has an event of its own, or two at most. An event counts for one fault only:
      of those that it touches, one in the channel that it blames first, then the nearest.
    - None of these events starts before the fault, and each has a faulty channel as first cause.
    - A fault with ``details["lasting"]`` has an event that is open until its repair, or else for
      at least 1,000 rows and with ``details["new_level_accepted"]``.
    - At most 1% of the other rows alarm.

    The faults are ``data.events``, and ``tail`` rows after one still count as part of it.
    ``events`` are what a detector found in ``data.test``; their causes are column numbers or
    ``data.columns``.

    >>> from tsadlib.datasets import Dataset
    >>> rows = [[0, 0, 0]] * 1000
    >>> data = Dataset("mine", rows, rows, [Event(300, 500, causes=[2], details={"kind": "step"})])
    >>> fault_failures(data, [Event(301, 510, causes=[2, 0])])
    []
    >>> fault_failures(data, [Event(301, 510, causes=[0, 2])])
    ['step in rows 300-499: the event at row 301 blames 0, not 2']
    """
    check_number("tail", tail, 0, whole=True)
    numbers = {name: number for number, name in enumerate(data.columns or [])}
    own: list[list[Event]] = [[] for _ in data.events]
    for event in events:
        event = replace(event, causes=[numbers.get(cause, cause) for cause in event.causes])
        touched = [
            (not _blames(event, fault), abs(event.start - fault.start), i)
            for i, fault in enumerate(data.events)
            if event.start < fault.stop + tail and fault.start < event.stop
        ]
        if touched:
            own[min(touched)[-1]].append(event)
    reasons = [
        f"{fault.details.get('kind', 'fault')} in rows {fault.start}-{fault.stop - 1}: {reason}"
        for fault, its_events in zip(data.events, own, strict=True)
        for reason in _misreported(fault, its_events, tail)
    ]
    excused = [Event(fault.start, fault.stop + tail) for fault in data.events]
    other = event_rows(events, len(data.test))[event_rows(excused, len(data.test)) == 0]
    if other.sum() > MOST_FALSE_ALARMS * len(other):
        reasons.append(f"{other.sum()} of {len(other)} normal rows alarm")
    return reasons


def _blames(event: Event, fault: Event) -> bool:
    """Tell if the first cause is a faulty channel. Any will do for a fault that names none."""
    return not fault.causes or any(cause in fault.causes for cause in event.causes[:1])


def _misreported(fault: Event, events: list[Event], tail: int) -> Iterator[str]:
    if not events:
        yield "no event of its own"
        return
    if len(events) > MOST_EVENTS:
        yield f"{len(events)} events"
    if (start := min(event.start for event in events)) < fault.start:
        yield f"an event starts before it, at row {start}"
    if wrong := [event for event in events if not _blames(event, fault)]:
        blamed = wrong[0].causes[0] if wrong[0].causes else "no channel"
        faulty = " or ".join(map(str, fault.causes))
        yield f"the event at row {wrong[0].start} blames {blamed}, not {faulty}"
    if fault.details.get("lasting"):
        longest = max(events, key=lambda event: min(event.stop, fault.stop) - event.start)
        open_rows = max(min(longest.stop, fault.stop) - longest.start, 0)
        if open_rows < min(LEAST_OPEN_ROWS, fault.stop - fault.start - tail):
            yield f"its event is open for only {open_rows} of these rows"
        elif longest.stop < fault.stop and not longest.details.get("new_level_accepted"):
            yield f"its event ends like a recovery, at row {longest.stop}"
