"""The contract that every detector keeps, as checks that run on any detector."""

import gc
import pickle
import random
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch.overrides import TorchFunctionMode

from tsadlib.detector import Detector
from tsadlib.events import Event, event_rows
from tsadlib.inputs import Array
from tsadlib.saving import load
from tsadlib.settings import check_number

LINES = {
    1: "Each row has one finite score, and the rows of the warm-up never alarm.",
    2: "A row's score depends on that row and earlier ones only, however they arrive.",
    3: "Scoring changes neither the model nor another stream.",
    4: "Units do not matter.",
    5: "Flat, duplicated and binary channels do no harm, and a flat one that steps is reported.",
    6: "A plain fault is reported in time, with its cause. At most 1% of normal rows alarm.",
    7: "Columns are matched by name, and wrong input gets a ValueError that names the cause.",
    8: "The caller's rows, global random state, and torch's and matplotlib's settings are kept.",
    9: "The same settings and random_state give the same result, whatever the labels.",
    10: "Memory beyond the input and the result does not grow with the series.",
    11: "A model or a stream that is saved, pickled or copied goes on as it would have.",
}
FLOAT32 = 1e-4  # a network's sums round differently in batches of another size

Check = Callable[["Trial"], None]
CHECKS: dict[Check, int] = {}  # and the line that each one tests


def check_detector(detector: Detector, *, delay: int = 5) -> str:
    """Hold a detector, one of your own too, to the contract. It fits seven copies on small series.

    It returns a sentence if all is well, or raises an AssertionError that lists each line that is
    broken, and why. ``detector`` is not changed, and a ``random_state`` of None is taken as 0.
    ``delay`` is how many rows after the start of a plain fault its event may start.

    What :class:`Detector` does whatever the hooks, such as matching columns, is not tried again.

    >>> from tsadlib import baselines
    >>> check_detector(baselines.ZScore())
    'ZScore keeps all 11 lines of the contract.'
    """
    if not isinstance(detector, Detector):
        raise ValueError(f"detector must be a tsadlib.Detector, such as Mine(), not {detector!r}.")
    check_number("delay", delay, 0, whole=True)
    name, trial = type(detector).__name__, Trial(detector, delay)
    try:
        trial.model.judge(trial.test)
    except Exception as error:
        raise AssertionError(f"{name} cannot fit and score a series. {_why(error)}") from error
    broken: dict[int, dict[str, Exception]] = {}
    for check, line in CHECKS.items():
        try:
            check(trial)
        except Exception as error:
            if check is scoring_does_not_change_the_model:  # the other checks compare two calls
                why = f"{name} breaks a line that the other checks rely on.\n{line}. {LINES[line]}"
                raise AssertionError(f"{why}\n   - {_why(error)}") from None
            broken.setdefault(line, {})[_why(error)] = error
    if not broken:
        return f"{name} keeps all {len(LINES)} lines of the contract."
    report = [f"{name} breaks {len(broken)} of the contract's {len(LINES)} lines."]
    for line, errors in broken.items():
        report += [f"{line}. {LINES[line]}", *(f"   - {why}" for why in errors)]
    crashes = (e for errors in broken.values() for e in errors.values() if type(e) is not Broken)
    raise AssertionError("\n".join(report)) from next(crashes, None)


class Broken(AssertionError):
    """A check's verdict, in plain words."""


def _why(error: Exception) -> str:
    if isinstance(error, Broken):
        return str(error)
    hint = " It writes to the caller's rows: copy them first." * ("read-only" in str(error))
    return f"It raised {type(error).__name__}: {str(error).rstrip('.')}.{hint}"


# The series, and the models that the checks share


def normal(n_rows: int, seed: int) -> Array:
    """Return three noisy waves, read-only."""
    rng = np.random.default_rng(seed)
    time = np.arange(n_rows)[:, None] + rng.integers(1000)
    rows = np.sin(2 * np.pi * time / [50, 50, 80] + [0, 1, 2]) + 0.1 * rng.normal(size=(n_rows, 3))
    rows.flags.writeable = False
    return rows


def shifted(rows: Array, where: slice | int, channel: int = 1, size: float = 8.0) -> Array:
    """Return a copy with a fault."""
    rows = rows.copy()
    rows[where, channel] += size
    return rows


def awkward(rows: Array) -> Array:
    """Return two of the waves, a flat channel, a duplicate and a binary one."""
    return np.column_stack([rows[:, :2], np.full(len(rows), 0.7), rows[:, 0], rows[:, 0] > 0])


def frame(rows: Array) -> pd.DataFrame:
    """Add names and times. The clocks go back at row 630, in the middle of the usual fault."""
    times = pd.date_range("2024-10-26 16:30", periods=len(rows), freq="min", tz="Europe/Berlin")
    return pd.DataFrame(rows, times, ["flow", "heat", "level"])


@dataclass(eq=False)
class Trial:
    """One detector on trial. Each of its fits is made when first needed, and only once."""

    detector: Detector
    delay: int
    rounding: float = 1e-6  # a saved array may come back in another order in memory
    changed: set[str] = field(default_factory=set)

    def unfitted(self) -> Detector:
        model = clone(self.detector)
        unseeded = model.get_params().get("random_state", 0) is None
        return model.set_params(random_state=0) if unseeded else model

    @cached_property
    def train(self) -> Array:
        return normal(max(1500, self.detector.rows_needed()), seed=0)

    @cached_property
    def model(self) -> Detector:
        # A first fit imports modules, and some of them draw from Python's generator.
        with self.watching(but="Python's random state"):
            return self.unfitted().fit(frame(self.train))

    @cached_property
    def awkward_model(self) -> Detector:
        return self.unfitted().fit(awkward(self.train))

    @cached_property
    def fault(self) -> slice:
        start = max(600, self.model.warmup_ + 300)
        return slice(start, start + 60)

    @cached_property
    def test(self) -> Array:
        rows = shifted(normal(self.fault.start + 400, seed=1), self.fault)
        rows.flags.writeable = False
        return rows

    @cached_property
    def scores(self) -> Array:
        return self.model.decision_function(self.test)

    @cached_property
    def second_scores(self) -> Array:
        """The scores of a second model, which is given labels, and rows that it could write to."""
        train, test = self.train.copy(), self.test.copy()
        with self.watching():
            scores = self.unfitted().fit(train, np.ones(len(train))).decision_function(test)
        if not (np.array_equal(train, self.train) and np.array_equal(test, self.test)):
            self.changed.add("the caller's rows")
        return scores

    @contextmanager
    def watching(self, but: str = "") -> Iterator[None]:
        """Add to ``changed`` each global setting that is not left as it was."""
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        with torch.random.fork_rng([]):
            # Or a method that reseeds a generator would leave it just where its last fit did.
            random.random(), np.random.random(), torch.rand(1)  # noqa: NPY002
            before = _surroundings()
            try:
                yield
                after = _surroundings()
                self.changed |= {name for name in before if before[name] != after[name]} - {but}
            finally:
                random.setstate(python)
                np.random.set_state(numpy)  # noqa: NPY002

    def lasting_fault(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return a series cut 80 rows into a fault, and the rest of it."""
        start = self.fault.start
        table = frame(shifted(self.test, slice(start, start + 120)))
        return table[: start + 80], table[start + 80 :]

    def expect_event(self, events: list[Event], fault: slice, what: str, cause: Any) -> Event:
        """Return the event that reports a fault, once its start and any cause are checked."""
        found = [e for e in events if e.stop > fault.start and e.start < fault.stop]
        _require(found, f"{what} raised no alarm. Are higher scores more anomalous?")
        event = found[0]
        _require(
            fault.start <= event.start <= fault.start + self.delay,
            f"{what} began at row {fault.start}, and its event at row {event.start}. "
            f"The delay allowed is {self.delay}.",
        )
        blamed = event.causes[0]
        _require(blamed == cause, f"{what} was in channel {cause!r}, but {blamed!r} is blamed.")
        return event


def _check(line: int) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CHECKS[check] = line
        return check

    return register


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


def _same(found: Any, expected: Any, otherwise: str, tolerance: float = 0.0) -> None:
    _require(np.shape(found) == np.shape(expected), otherwise)
    wrong = np.argwhere(~np.isclose(found, expected, tolerance, tolerance * np.std(expected) / 10))
    if len(wrong):
        at = tuple(wrong[0])
        raise Broken(f"{otherwise} Row {at[0]} has {found[at]:.7g}, not {expected[at]:.7g}.")


def _same_events(found: list[Event], expected: list[Event], otherwise: str, within: float) -> None:
    _require(len(found) == len(expected), f"{otherwise} {len(found)}, not {len(expected)}.")
    for one, other in zip(found, expected, strict=True):
        for name, value in vars(one).items():
            wanted = getattr(other, name)
            if name == "severity":
                alike = np.isclose(1 + value, 1 + wanted, within, 0)
            elif name == "details":  # they may hold scores, which round
                alike = within or value == wanted
            else:
                alike = str(value) == str(wanted)  # as text, a time shows its zone
            _require(alike, f"{otherwise} not the same: one has {name} {value}, not {wanted}.")


def _surroundings() -> dict[str, Any]:
    modes = torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()
    return {
        "Python's random state": random.getstate(),
        "NumPy's random state": pickle.dumps(np.random.get_state()),  # noqa: NPY002
        "torch's random state": torch.get_rng_state().tolist(),
        "torch's settings": (torch.get_num_threads(), torch.get_default_dtype(), modes),
        "matplotlib's style": {key: str(value) for key, value in dict.items(matplotlib.rcParams)},
    }


def _reopened(state: Any) -> Any:
    with TemporaryDirectory() as folder:
        state.save(Path(folder, "saved"))
        return load(Path(folder, "saved"))


class _CountedTensors(TorchFunctionMode):
    """tracemalloc cannot see a tensor's memory, so each gets as many plain bytes while it lives."""

    def __init__(self) -> None:
        self.twins = WeakKeyDictionary[Any, bytes]()

    def __torch_function__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = call(*args, **(kwargs or {}))
        for part in result if isinstance(result, tuple | list) else [result]:
            with suppress(AttributeError, RuntimeError):  # not a tensor, or a sparse one
                if (storage := part.untyped_storage()) not in self.twins:
                    self.twins[storage] = bytes(storage.nbytes())
        return result


@contextmanager
def traced_memory() -> Iterator[None]:
    """Run tracemalloc, and make it count tensors as well as arrays and Python's objects.

    >>> with traced_memory():
    ...     tensor = torch.zeros(1_000_000)
    ...     tracemalloc.get_traced_memory()[0] // 1_000_000
    4
    """
    tracemalloc.start()
    try:
        with _CountedTensors():
            yield
    finally:
        tracemalloc.stop()


def _memory_in_use() -> int:
    gc.collect()
    # Python's cache of attribute names, which fills slowly, would look like a leak.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    return tracemalloc.get_traced_memory()[0]


# The checks


@_check(1)
def every_call_gives_one_finite_value_a_row(trial: Trial) -> None:
    model, rows = trial.model, trial.test
    for call in (model.decision_function, model.thresholds, model.predict, model.channel_scores):
        values, shape = call(rows), rows.shape if call == model.channel_scores else (len(rows),)
        _require(values.shape == shape, f"{call.__name__} has shape {values.shape}, not {shape}.")
        _require(np.isfinite(values).all(), f"{call.__name__} holds NaN or inf.")
    absurd = model.decision_function(shifted(rows, trial.fault, size=1e300))
    _require(np.isfinite(absurd).all(), "A reading of 1e300 gives a score of NaN or inf.")


@_check(2)
def a_prefix_gives_a_prefix_of_the_scores(trial: Trial) -> None:
    for n_rows in trial.fault.start + np.array([-267, 0, 17]):
        why = f"It looks ahead: the scores change when the rows from {n_rows} on are left out."
        prefix = trial.model.decision_function(trial.test[:n_rows])
        _same(prefix, trial.scores[:n_rows], why, FLOAT32)


@_check(2)
def a_stream_equals_a_batch(trial: Trial) -> None:
    table = frame(trial.test)[trial.fault.start - 200 - trial.model.warmup_ : -100]
    scores, _, events = trial.model.judge(table)
    rng, start = np.random.default_rng(0), 200 + trial.model.warmup_
    uneven = [np.sort(rng.integers(len(table), size=count)).tolist() for count in (2, 30)]
    for cuts in [*uneven, [0, 1, 1, 2], range(start - 10, start + 90)]:
        stream = trial.model.stream()
        streamed = [stream.update(table[a:b]) for a, b in pairwise([0, *cuts, len(table)])]
        why = "Scores depend on how rows are cut into chunks. For the past, use warmup_ or memory."
        _same(np.concatenate(streamed), scores, why, FLOAT32)
        _same_events(stream.close(), events, "A stream's events are", 10 * FLOAT32)
        _require(not stream.ongoing, "An event is ongoing after close().")


@_check(3)
def scoring_does_not_change_the_model(trial: Trial) -> None:
    scores, events = trial.model.decision_function(trial.test), trial.model.detect(trial.test)
    for call in (trial.model.detect, trial.model.decision_function):
        call(5 * trial.test[::-1] + 3)
    why = "Two calls on one series differ. Keep state in memory, not on self; seed any draws."
    _same(trial.model.decision_function(trial.test), scores, why)
    _same_events(trial.model.detect(trial.test), events, "The second time, the events are", 0)


@_check(3)
def streams_share_nothing(trial: Trial) -> None:
    first, rest = trial.lasting_fault()
    alone = trial.model.stream()
    expected = np.concatenate([alone.update(first), alone.update(rest)])
    stream, other = trial.model.stream(), trial.model.stream()
    scores = [stream.update(first), other.update(5 * first + 3), stream.update(rest)]
    why = "One stream changes another's scores. new_memory must make a new object each time."
    _same(np.concatenate([scores[0], scores[2]]), expected, why)
    _same_events(stream.close(), alone.close(), "Beside another stream, the events are", 0)


@_check(4)
def units_do_not_matter(trial: Trial) -> None:
    alarms = trial.model.predict(trial.test)
    for factor, offset in [(1000, 273), (1e-3, 1e5)]:
        model = trial.unfitted().fit(factor * trial.train + offset)
        why = f"{factor:g} * X + {offset:g} has other alarms than X."
        _same(model.predict(factor * trial.test + offset), alarms, why)
        # The sensor checks raise the same alarms whatever the method does, so look at it too.
        scores = model.decision_function(factor * trial.test + offset)
        close = np.abs(scores - trial.scores).mean() <= 0.2 * np.abs(trial.scores).mean()
        _require(close, f"{factor:g} * X + {offset:g} has other scores than X.")


@_check(5)
def awkward_channels_are_quiet(trial: Trial) -> None:
    rows = awkward(normal(2000 + trial.model.warmup_, seed=2))
    exact = trial.awkward_model.decision_function(rows)
    rows[::3, 2] = np.float32(0.7)
    scores, _, events = trial.awkward_model.judge(rows)
    _same(scores, exact, "Rounding noise in a flat channel changes the scores.")
    share = event_rows(events, len(rows)).mean()
    _require(share <= 0.01, f"With such channels, {share:.1%} of normal rows alarm.")


@_check(5)
def a_flat_channel_that_steps_is_reported(trial: Trial) -> None:
    step = slice(trial.fault.start, len(trial.test))
    for size in (1e-3, -50):
        rows = shifted(awkward(normal(step.stop, seed=2)), step, channel=2, size=size)
        trial.expect_event(trial.awkward_model.detect(rows), step, f"A step of {size:g}", 2)


@_check(5)
def a_step_among_flat_channels_is_reported(trial: Trial) -> None:
    model = trial.unfitted().fit(np.full((len(trial.train), 2), 3.0))
    rows = np.full((len(trial.test), 2), 3.0)
    _require(not model.detect(rows), "Channels that are all flat, and stay so, raise an alarm.")
    events = model.detect(shifted(rows, trial.fault, size=0.5))
    trial.expect_event(events, trial.fault, "A step among flat channels", 1)


@_check(6)
def a_fault_is_reported_with_its_cause(trial: Trial) -> None:
    table = frame(trial.test)
    scores, levels, events = trial.model.judge(table)
    event = trial.expect_event(events, trial.fault, "A large step", "heat")
    _require((event.severity or 0) > 0, f"An event has a severity of {event.severity}.")
    # The sensor checks see this fault too, so the score must show that it does by itself.
    seen = np.flatnonzero((scores > levels)[trial.fault])
    _require(len(seen), "A large step raised no alarm of the score. Are higher scores stranger?")
    _require(
        seen[0] <= trial.delay + 5, f"The score passes its level {seen[0]} rows into a large step."
    )
    blamed = table.columns[trial.model.channel_scores(table)[trial.fault].sum(axis=0).argmax()]
    _require(blamed == "heat", f"A large step was in channel 'heat', but {blamed!r} is blamed.")
    times = table.index[event.start], table.index[event.stop - 1]
    _require((event.start_time, event.end_time) == times, "An event's times are not its rows'.")
    trial.expect_event(trial.model.detect(trial.test), trial.fault, "A large step", 1)


@_check(6)
def a_fault_in_a_short_series_is_reported(trial: Trial) -> None:
    fault = slice(trial.model.warmup_ + 30, trial.model.warmup_ + 70)
    events = trial.model.detect(shifted(normal(fault.stop + 10, seed=3), fault))
    trial.expect_event(events, fault, "A large step in a short series", 1)


@_check(6)
def a_fault_that_still_lasts_is_reported(trial: Trial) -> None:
    stream, table = trial.model.stream(), trial.lasting_fault()[0]
    stream.update(table)
    told = [*stream.events, *stream.ongoing]
    event = trial.expect_event(told, trial.fault, "After 80 rows of a stream, a large step", "heat")
    _require(event.start_time == table.index[event.start], "An event's time is not its row's.")


@_check(6)
def normal_rows_rarely_alarm(trial: Trial) -> None:
    for seed in (4, 5):
        share = trial.model.predict(normal(4500 + trial.model.warmup_, seed)).mean()
        why = f"{share:.1%} of normal rows alarm. Does learn fit to the held-out rows?"
        _require(share <= 0.01, why)


@_check(7)
def one_channel_and_the_fewest_rows_are_enough(trial: Trial) -> None:
    model = trial.unfitted()
    rows, test = normal(model.rows_needed(), seed=0), trial.test
    try:
        model.check_settings(1)
    except ValueError as error:
        _require("channels" in str(error), f"The error for one channel does not say so: {error}")
    else:
        rows, test = rows[:, 0], test[:, 0]
    scores = model.fit(rows).decision_function(test)
    _require(np.isfinite(scores).all(), "After a fit on rows_needed() rows, scores are not finite.")


@_check(8)
def nothing_else_is_changed(trial: Trial) -> None:
    _ = trial.model, trial.second_scores  # both are watched
    _require(not trial.changed, f"It changes {' and '.join(sorted(trial.changed))}.")


@_check(9)
def a_second_fit_gives_the_same_scores(trial: Trial) -> None:
    why = "A second fit has other scores. Seed every random draw from a random_state setting."
    _same(trial.second_scores, trial.scores, why)


@_check(10)
def memory_does_not_grow_with_the_series(trial: Trial) -> None:
    def peak(n_rows: int) -> int:
        rows = normal(n_rows + trial.model.warmup_, seed=6)
        with traced_memory():
            trial.model.decision_function(rows)
            return tracemalloc.get_traced_memory()[1]

    short, long = peak(8_500), peak(17_000)
    growth = (long - short) / 8_500 - 8  # a score takes 8 bytes
    # Python's own caches add a few bytes a row; a copy of the series would add 24.
    _require(growth < 16, f"Scoring takes {growth:,.0f} more bytes for each row of the series.")


@_check(10)
def a_stream_holds_no_more_as_it_runs(trial: Trial) -> None:
    stream, rows, held = trial.model.stream(), normal(7700, seed=7), []
    stream.update(frame(normal(trial.model.warmup_, seed=7)))
    with traced_memory():
        for part in (rows[:2800], rows[2800:]):  # the first fills whatever is bounded
            for start in range(0, len(part), 700):
                stream.update(frame(part[start : start + 700]))
            stream.events.clear()
            held.append(_memory_in_use())
    growth = (held[1] - held[0]) / 4900
    _require(growth < 4, f"A stream keeps {growth:,.0f} more bytes for each row that it is given.")


@_check(11)
def a_saved_model_opens_whole(trial: Trial) -> None:
    model, table, before = trial.model, frame(trial.test), _surroundings()
    opened = _reopened(model)
    _require(_surroundings() == before, "Saving and loading changed a global setting.")
    fresh = vars(trial.unfitted())
    lost = [name for name in vars(model) if name not in fresh and not hasattr(opened, name)]
    _require(not lost, f"Saving loses {lost}. The name of what is learned must end in '_'.")
    alike = (type(opened), repr(opened.get_params())) == (type(model), repr(model.get_params()))
    _require(alike, f"{model} opens as {opened}.")
    scores, _, events = opened.judge(table)
    _same(scores, model.decision_function(table), "A loaded model's scores differ.", trial.rounding)
    _same_events(events, model.detect(table), "A loaded model's events are", trial.rounding)


@_check(11)
def a_stream_resumes_in_the_middle_of_an_event(trial: Trial) -> None:
    first, rest = trial.lasting_fault()
    stream, undisturbed = trial.model.stream(), trial.model.stream()
    undisturbed.update(first)
    scores, events = undisturbed.update(rest), undisturbed.close()
    stream.update(first)
    ways: dict[str, Callable[[Any], Any]] = {
        "deepcopy": deepcopy,
        "save and load": _reopened,
        "pickle": lambda original: pickle.loads(pickle.dumps(original)),
        "its copies have run": lambda original: original,
    }
    for way, resume in ways.items():
        resumed, why = resume(stream), f"After {way}, a stream has other scores."
        _same(resumed.update(rest), scores, why, trial.rounding)
        _same_events(resumed.close(), events, f"After {way}, its events are", trial.rounding)
