"""The wording that notes and errors share."""

from collections.abc import Iterable
from typing import Any

from tsadlib.events import Event

Notes = list[str]


def count(number: int, noun: str) -> str:
    """Return a number with its noun.

    >>> count(1, "row"), count(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[Any], limit: int = 6) -> str:
    """Quote the first few items.

    >>> listed("abc", limit=2)
    "'a', 'b' and 1 more"
    """
    items = list(items)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(repr(_shortened(item)) for item in items[:limit]) + rest


def _shortened(item: Any) -> Any:
    return f"{item[:250]}…" if isinstance(item, str) and len(item) > 250 else item


def lines(numbers: Iterable[Any]) -> str:
    """Name the first few lines of a file.

    >>> lines([4]), lines(range(1, 6))
    ('line 4', 'lines 1, 2, 3 and 2 more')
    """
    numbers = sorted(map(int, numbers))
    return f"line{'s' * (len(numbers) > 1)} {listed(numbers, 3)}"


def row_range(event: Event) -> str:
    """Return an event's first and last row.

    >>> row_range(Event(3, 6)), row_range(Event(3, 4)), row_range(Event(3, 3))
    ('3-5', '3', 'before 3')
    """
    if event.start == event.stop:
        return f"before {event.start}"
    return f"{event.start}-{event.stop - 1}" if event.stop - event.start > 1 else str(event.start)
