"""An event in one plain sentence: which channel, what it read against what, and for how long."""

from collections import Counter
from dataclasses import dataclass
from math import floor, log10
from typing import Any, Self

import numpy as np

from tsadlib.alarms.checks import LONG, OFFSET, SURPRISE
from tsadlib.alarms.journal import OPENING
from tsadlib.events import Event
from tsadlib.inputs import Array, channel_name
from tsadlib.preparation.cleaning import BRIEF
from tsadlib.preparation.residuals import ODD, Residuals

UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def figure(value: float, step: float = 0.0) -> str:
    """Write a number finely enough to show a difference of ``step``, and no finer.

    >>> figure(1026.137, step=6.056), figure(9.9e37, step=9.9e37), figure(3.25, step=1e4)
    ('1,026.1', '9.9e+37', '3.25')
    """
    if not step:
        return f"{value:,.7g}"
    decimals = max(1 - floor(log10(abs(step))), 0)
    if abs(value) < min(abs(step) / 1000, 0.01):
        return "0"
    plain = decimals < 10 and 10 ** (1 - decimals) <= abs(value) < 1e12
    return f"{value:,.{decimals}f}" if plain else f"{value:.{2 + (abs(step) > 10)}g}"


def length(n_rows: int, seconds: float | None) -> str:
    """Say how long some rows last.

    >>> length(1, None), length(40, 36_000)
    ('1 row', '10 hours (40 rows)')
    """
    rows = f"{n_rows:,} row{'s' * (n_rows != 1)}"
    if not seconds:
        return rows
    unit = next((name for name, size in UNITS.items() if seconds >= 2 * size), "second")
    count = figure(seconds / UNITS[unit], seconds / UNITS[unit]).removesuffix(".0")
    return f"{count} {unit}{'s' * (count != '1')} ({rows})"


@dataclass(frozen=True)
class Witness:
    """What an event's first cause did in its opening, beside the guess at it."""

    read: Array
    expected: Array
    errors: Array  # in their usual size
    size: float
    times: int  # that it left its course, if it kept coming back

    @classmethod
    def of(cls, i: int, kind: str, seen: dict[str, Array], guesses: Residuals) -> Self:
        """Choose the more telling guess at channel ``i``, and the rows until it was right again."""
        residuals, departures = seen["residuals"], seen["departures"]
        sizes = np.abs(residuals[..., i]).max(axis=0)
        # A channel's own past is the better guess at a brief fault, but follows a lasting one.
        by_past = kind not in ("shift", "relation") and sizes[SURPRISE] > 1.5 * sizes[OFFSET]
        errors = residuals[:, SURPRISE if by_past else OFFSET]
        expected = guesses.guesses(departures, errors, by_past) + (seen["readings"] - departures)
        size = (guesses.surprises if by_past else guesses.offsets).size * guesses.scaler.scale
        # A smoothed score outlasts its fault. Noise averages 0.8, so there this sum falls.
        evidence = np.cumsum(np.abs(errors[:, i]).clip(0, 2 * ODD) - 1.5)
        cut = evidence.max() > ODD - 1.5 and len(evidence) < OPENING
        rows = slice(int(evidence.argmax()) + 1 if cut else None)
        off = np.abs(errors[:, i])
        odd = np.flatnonzero(off > max(1.3 * ODD, off.max() / 3))
        times = 1 + int(np.sum(np.diff(odd) > BRIEF))
        if recurs := times > 1 and np.quantile(off[odd[0] : odd[-1]], 0.75) < 2:  # calm between
            rows = slice(odd[-1] + 1 if len(off) < OPENING else None)
        elif len(odd) and len(off[rows]) <= LONG:  # a brief fault's echo is far smaller than itself
            rows = slice(odd[-1] + 1) if off.max() > 3 * ODD else rows
        read, times = seen["readings"][rows, i], times if recurs else 1
        return cls(read, expected[rows, i], errors[rows, i], size[i], times)

    @property
    def one_sided(self) -> bool:
        return bool(abs(self.errors.mean()) > 0.8 * np.abs(self.errors).mean())

    def kind(self, usual_move: float, related: bool) -> str:
        """Name the fault. In a broken relation the channel moves as much as ever, but alone."""
        if len(self.read) <= BRIEF or self.times > 1:
            return "spike"
        if self.one_sided:
            return "shift"
        as_ever = np.abs(np.diff(self.read)).mean() < 1.5 * usual_move
        return "relation" if related and as_ever else "variance"

    def against(self, rows: Any = None) -> str:
        """Set the median of some readings, or else the worst one, against what was expected."""
        # The first of the nearly worst: a forecast is as wrong again when the channel comes back.
        off = np.abs(self.errors)
        rows = np.argmax(off >= 0.7 * off.max()) if rows is None else rows
        a, b = np.median(self.read[rows]), np.median(self.expected[rows])
        return f"{figure(a, a - b)}, where {figure(b, a - b)} was expected"


def describe(
    event: Event, seen: dict[str, Array], model: Any, names: Any, interval: float | None
) -> dict[str, Any]:
    """Return an event's ``summary``, its ``kind``, and a broken relation's ``partner``.

    ``seen`` holds the rows of its opening, which are ``interval`` seconds apart.
    """
    i, kind, n_rows = event.causes[0], event.details["kind"], event.stop - event.start
    guesses, read, more = model.checks_ and model.checks_.residuals, seen["readings"][:, i], {}
    counter, at_first = i in model.preparation_.counters, " at first" * (n_rows > OPENING)
    reads, how = ("changed by" if read.min() < 0 else "rose by") if counter else "read", ""
    columns = names or range(model.n_features_in_)

    if guesses is None:  # so nothing says what was expected
        ends = dict.fromkeys(figure(end, np.ptp(read)) for end in (read.min(), read.max()))
        did, how = "raised the score most", f"it {reads} {' to '.join(ends)}{at_first}"
    elif kind == "frozen":
        value, n_equal = Counter(read.tolist()).most_common(1)[0]
        n_rows = n_rows if at_first and read[-1] == value else n_equal
        did = "stood still" if counter else f"was frozen at {figure(value)}"
    elif kind == "collapse":
        usual = guesses.move_in_units[i]
        did, how = "went quiet", "it moved by " + _unusual(np.diff(read, prepend=read[0]), usual)
    else:
        saw = Witness.of(i, kind, seen, guesses)
        n_rows -= len(read) - len(saw.read)
        partners = np.abs(guesses.offsets.weights[:, i]) * (np.arange(model.n_features_in_) != i)
        if kind != "score":  # several checks ring for most faults, and the rows tell which it was
            kind = saw.kind(guesses.move_in_units[i], related=bool(partners.any()))
        once = f"at one point it {reads} {saw.against()}"
        if saw.times > 1:
            did, how = f"spiked {'at least ' * bool(at_first)}{saw.times} times", once
        elif kind == "spike":
            did, how = "spiked", f"it {reads} {saw.against()}"
        elif kind == "relation":
            j = int(partners.argmax())
            more["partner"] = columns[j]
            did, how = f"stopped moving with {channel_name(columns[j])}", once
        elif kind == "variance":
            off = _unusual(saw.read - saw.expected, 0.8 * saw.size)
            did, how = "swung off its course", f"it was off by {off}"
        elif kind == "shift" or (saw.one_sided and abs(saw.errors.mean()) > 2):
            did = f"was too {'high' if saw.errors.mean() > 0 else 'low'}"
            how = f"{'at first ' * bool(at_first)}it{' typically' * (n_rows > 1)} {reads} "
            how += saw.against(slice(None))
        elif np.abs(saw.errors).max() > ODD:
            did, how = "was out of line", once
        else:
            did, how = "raised the score most", "no single reading was far off"

    name = channel_name(columns[i], "Column")
    span = length(n_rows, interval and interval * n_rows)
    words = f"{name} {did} {'in' if did.endswith('times') else 'for'} {span}{how and ': '}{how}"
    if (others := event.details["checked"] - 1) > 1:
        words += f"; checks rang on {others} other channels too"
    return {"kind": kind, "summary": f"{words}."} | more


def _unusual(changes: Array, usual: float) -> str:
    now = np.abs(changes).mean()
    return f"{figure(now, usual)} on average, where {figure(usual, usual)} is usual"
