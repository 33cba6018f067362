"""A series that comes in pieces, such as a file every hour, and is judged as one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from tsadlib import saving
from tsadlib.catalogue import State
from tsadlib.detector import Detector
from tsadlib.events import Event
from tsadlib.files import Recording, read, tags
from tsadlib.files.habits import Habits, clock_changes
from tsadlib.files.notes import count
from tsadlib.findings.absences import Absences, in_order
from tsadlib.findings.stand_ins import StandIns
from tsadlib.saving.atomic import check_output
from tsadlib.saving.plain import Arrays, encode
from tsadlib.stream import Stream

LEAP = pd.Timedelta(days=366)
LATE = 1000  # rows after its start, within which a model has told of an event


@dataclass(init=False, eq=False, repr=False)
class Monitor(State):
    """Takes files or tables of any length, and gives the events of one unbroken series.

    Unlike a bare stream it reads text and missing cells, reports silent sensors and gaps, and
    skips rows that it has seen. An event's rows count from the first that the monitor took.

    ``model`` is a fitted detector, best from :func:`tsadlib.train`. ``notes`` says what the last
    update left out, changed or assumed, and ``stream`` is the :class:`~tsadlib.stream.Stream`.

    >>> import tsadlib
    >>> monitor = Monitor(tsadlib.baselines.ZScore().fit(pd.DataFrame({"flow": [1, 3] * 100})))
    >>> for flow in [1, 3, *[None] * 6]:
    ...     closed = monitor.update({"flow": flow})
    >>> [event.details["summary"] for event in monitor.ongoing]
    ['flow had no readings for 6 rows.']
    """

    stream: Stream
    absences: Absences
    stand_ins: StandIns
    notes: list[str]
    timed: bool
    seen: list[Any]  # digests of the rows that their times cannot tell from new ones
    held: tuple[Any, ...]  # the values, times and names of the last rows, if they are not sure yet

    def __init__(self, model: Detector) -> None:
        self.stream, self.stand_ins = model.stream(), StandIns.start(model)
        self.absences = Absences(max(model.warmup_, 1), Habits.of(model))
        self.notes, self.timed, self.seen, self.held = [], False, [], ()

    @property
    def model(self) -> Detector:
        return self.stream.model

    @property
    def habits(self) -> Habits:
        return self.absences.habits

    @property
    def ongoing(self) -> list[Event]:
        """The events that have begun and are not final. Each keeps its start, unless two merge."""
        return self._told(self.absences.sift(self.stream.ongoing) + self.absences.ongoing())

    def update(self, X: Any, **options: Any) -> list[Event]:
        """Take the next rows, and return the events that they close. Refused rows change nothing.

        ``X`` is a path, a DataFrame, or a dict of one row. The options are those of ``read``.
        """
        X = pd.DataFrame([X]) if isinstance(X, Mapping) else X
        data = X if isinstance(X, Recording) else read(X, like=self, **options)
        if self.stream.n_rows and data.timed != self.timed:
            had = "had" if self.timed else "had no"
            raise ValueError(f"{data.name}: The rows before it {had} times, so it needs the same.")
        habits, notes, held = Habits.of(data), list(data.notes), self.held
        habits.last |= self.habits.last
        raw, seen = self._unseen(data, notes)
        if len(raw) and data.timed:
            raw, held = self._completed(raw, habits, notes)
        closed = self._judge(raw, habits, data.timed) if len(raw) else []
        self.absences.habits, self.timed = habits, data.timed
        self.seen, self.held, self.notes = seen, held, notes
        return closed

    def close(self) -> list[Event]:
        """End the series, and return the events that were still open."""
        closed = self._judge(pd.DataFrame(*self.held), self.habits, True) if self.held else []
        self.held = ()
        last = self.absences.sift(self.stream.close()) + self.absences.ongoing()
        return in_order(closed + self._told(last))

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that it remembers. Deal with the closed events first, so that none is lost."""
        saving.save(self, path)

    @classmethod
    @contextmanager
    def resume(cls, model: Detector, path: str | PathLike[str]) -> Iterator["Monitor"]:
        """Open the monitor at ``path``, or start one, for a ``with`` block that ends in ``save``.

        A second process on the same file, and a file of another model, get a ValueError.
        """
        check_output(path, "stream")
        target = Path(path).resolve()
        try:
            lock = FileLock(target.with_name(f".{target.name}.lock")).acquire(blocking=False)
        except Timeout:
            raise ValueError(f"{path} is in use by another process.") from None
        with lock:
            begun = target.exists() and target.stat().st_size
            monitor = saving.load(path, getattr(model, "device", "cpu")) if begun else cls(model)
            if not isinstance(monitor, cls):
                raise ValueError(f"{path} holds a bare stream, not a monitor. Choose another name.")
            if begun and _fingerprint(monitor.model) != _fingerprint(model):
                raise ValueError(
                    f"{path} is the state of another model, or of other settings. Use those, or "
                    "start a new state."
                )
            yield monitor

    def _unseen(self, data: Recording, notes: list[str]) -> tuple[pd.DataFrame, list[Any]]:
        """Return the new rows, and the digests by which to know rows again."""
        raw = data.raw
        times: Any = raw.index
        latest: Any = self.absences.times.get(self.stream.n_rows - 1)
        if not data.timed or times.inferred_type == "time":
            # Without dates, only a file that starts with the whole of the last is known again.
            n_rows, digest = self.seen[0] if self.seen else (0, "")
            again = _digest(raw[:n_rows]) == digest and len(raw[:n_rows].drop_duplicates()) > 4
            new, seen = np.arange(len(raw)) >= n_rows * again, [(len(raw), _digest(raw))]
        else:
            if isinstance(times, pd.DatetimeIndex):
                raw, times = _believable(raw, times[0] if latest is None else latest, notes)
            new = np.ones(len(raw), bool) if latest is None else np.asarray(times > latest)
            # A coarse clock repeats a time, and one that is set back repeats an hour.
            end = max([*times[-2:][:1], *[latest] * (latest is not None)])  # the last may be held
            before, after = _doubtful_from(end if latest is None else latest), _doubtful_from(end)
            known = times.isin([time for time, _ in self.seen])
            recent = np.flatnonzero(np.where(new, times >= after, times >= before) | known)
            rows = [(times[n], _digest(raw.iloc[n])) for n in recent]
            if not (data.habits.tags or data.habits.every):
                new[recent] = [row not in self.seen for row in rows]
            seen = [row for row in dict.fromkeys(self.seen + rows) if row[0] >= after]
        if n_old := int(np.sum(~new)):
            until = f", up to {latest}" * data.timed
            notes.append(f"Skipped {count(n_old, 'row')} that came before{until}.")
        return raw[new], seen

    def _completed(
        self, raw: pd.DataFrame, habits: Habits, notes: list[str]
    ) -> tuple[pd.DataFrame, Any]:
        """Join the rows to those held back, and hold back the last if it is not sure yet.

        A long table's may get more readings. One after a gap may have a garbled time, and then
        all true ones would be taken for old.
        """
        long, dated = habits.tags or habits.every, isinstance(raw.index, pd.DatetimeIndex)
        if self.held:
            (values, times, names), zone = self.held, getattr(raw.index, "tz", None)
            index = pd.Index([time.tz_convert(zone) for time in times] if zone else times)
            before = pd.DataFrame(values, index, names)
            if dated and self.stream.n_rows and habits.gaps(raw.index[:1].append(index))[-1]:
                notes.append(f"Skipped the row of {index[-1]}, since much earlier ones follow it.")
                before = before[:-1]
            raw = pd.concat([before, raw])
            raw = raw.groupby(level=0).last() if long else raw.sort_index(kind="stable")
        if long:
            raw = tags.on_grid(raw, habits, [])
            full = raw if self.stream.n_rows else tags.from_full_row(raw)
            ready, rest = (raw[:0], raw) if full is None else (full[:-1], full[-1:])
        else:
            latest = self.absences.times.get(self.stream.n_rows - 1, raw.index[0])
            if not (dated and habits.gaps(raw.index.insert(0, latest))[-1]):
                return raw, ()
            ready, rest = raw[:-1], raw[-1:]
        return ready, (rest.to_numpy(), rest.index.tolist(), rest.columns.tolist())

    def _judge(self, raw: pd.DataFrame, habits: Habits, timed: bool) -> list[Event]:
        stream, absences = self.stream, self.absences
        if not stream.n_rows:
            habits.last |= raw.replace(np.inf, np.nan).bfill().iloc[0].dropna().to_dict()
        data = Recording.of(raw, self.model.n_features_in_, habits, timed, goes_on=True)
        self.model.check_rows(data.sensors, data.commands)  # before anything has changed
        stream.update(self.stand_ins(self.model, data).sensors, commands=data.commands)
        absences.habits, self.timed = habits, timed
        closed = absences.update(data) + absences.sift(stream.events)
        stream.events.clear()
        absences.forget(min([e.start for e in stream.ongoing] + [stream.n_rows - LATE]))
        return self._told(closed)

    def _told(self, events: list[Event]) -> list[Event]:
        if not self.timed:
            events = [replace(event, start_time=None, end_time=None) for event in events]
        return in_order(events)


def _believable(raw: pd.DataFrame, latest: Any, notes: list[str]) -> tuple[pd.DataFrame, Any]:
    """Drop a time that is years ahead. All true ones after it would be taken for old."""
    times: Any = raw.index
    if (times.tz is None) != (latest.tz is None):
        raise ValueError("The new times and the old must all have an offset from UTC, or none.")
    if (ahead := times > max(latest, pd.Timestamp.now(latest.tz)) + LEAP).any():
        notes.append(f"Skipped {count(ahead.sum(), 'row')} in the future: {times[ahead][0]}.")
    return raw[~ahead], times[~ahead]


def _doubtful_from(time: Any) -> Any:
    set_back = isinstance(time, pd.Timestamp) and clock_changes(time)
    return time - pd.Timedelta(hours=1) if set_back else time


def _digest(*arrays: Any) -> str:
    return sha256(b"".join(np.ascontiguousarray(array).tobytes() for array in arrays)).hexdigest()


def _fingerprint(model: Detector) -> Any:
    """Return what tells two models apart: all that they learned, and their alarms' settings."""
    arrays: Arrays = {}
    encode(model, arrays)
    settings = model.get_params(deep=False) | {"device": None, "progress": None}
    return type(model), json.dumps(encode(settings, {})), _digest(*arrays.values())
