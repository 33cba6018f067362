"""Sensor checks: each channel is watched by itself, for what a score over all of them hides."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsadlib.alarms.calibration import Calibration, room_for
from tsadlib.alarms.levels import RELEASE, DriftingLevel
from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.preparation.cleaning import BRIEF, Cleaned, quantiles
from tsadlib.preparation.residuals import Mask, Residuals
from tsadlib.smoothing import Smoother
from tsadlib.steps import Alarm, Context

SHORT, LONG, SLOW = 10, 30, 300  # rows in a running mean
OFFSET, SURPRISE = 0, 1
HOLD = 0.6  # of a gap; lower than a score's release, since one sensor's fault swings more
RESTLESS = 5  # in a plant past this, surprises and idle spells are its usual life
NEVER = 1e18  # the gap of a check that is off
ODD = 0.5  # of a gap
# Each check's kind of event; the residual that it goes by; its least gap, which normal noise does
# not reach; the least gap for each unit of that residual's sway; and whether it averages rows.
CHECKS = (
    ("frozen", SURPRISE, 10.0, 0.0, False),
    ("collapse", SURPRISE, 1.0, 0.0, True),
    ("shift", OFFSET, 1.4, 4.5, True),
    ("variance", SURPRISE, 1.3, 0.0, True),
    ("relation", OFFSET, 1.6, 5.2, True),
    ("spike", OFFSET, 4.5, 0.0, False),
    ("spike", SURPRISE, 4.6, 0.0, False),
)
KINDS = [kind for kind, *_ in CHECKS]
LINGERS = np.array([kind in ("shift", "variance", "relation") for kind in KINDS])
BY_OFFSET = np.array([view == OFFSET for _, view, *_ in CHECKS])


def running_mean(values: Array, length: int) -> Array:
    """Return the mean of the last ``length`` rows, at each row after the first ``LONG``.

    ``length`` is a multiple of 5.
    """
    # Sums of five, and then sums of those: quicker than a running total, which also gathers error.
    fives = reduce(np.add, (values[5 - k : len(values) - k] for k in range(5)))
    parts = (fives[LONG - 5 - k : len(fives) - k] for k in range(0, length, 5))
    return reduce(np.add, parts) / length


def repeats(readings: Array, before: Array | float = 0.0) -> Array:
    """Count how often in a row each reading after the first has repeated.

    >>> repeats(np.array([[4.0], [4], [4], [5], [5]]))[:, 0].tolist()
    [1.0, 2.0, 0.0, 1.0]
    """
    rows = np.arange(len(readings) - 1.0)[:, None]
    changed = np.where(readings[1:] != readings[:-1], rows, -1 - before)
    return rows - np.maximum.accumulate(changed, axis=0)


def measure(residuals: Array, repeated: Array, cap: NDArray[Any]) -> list[Array]:
    """Return each check's value, ``(T, D)``, from residuals with ``LONG`` rows of history.

    ``cap`` keeps one spike from filling a mean.
    """
    offset, surprise, move = residuals.astype(np.float32)  # ample, and twice as quick
    cap = cap.astype(np.float32)
    capped = offset.clip(-cap[OFFSET], cap[OFFSET])
    return [
        repeated.astype(np.float32),
        -np.log(0.05 + running_mean(np.minimum(move, 3), LONG)),
        np.abs(running_mean(capped, LONG)),
        running_mean(np.minimum(np.abs(surprise), cap[SURPRISE]), LONG),
        running_mean(np.abs(capped), SHORT),
        np.abs(offset[LONG:]),
        np.abs(surprise[LONG:]),
    ]


def _calm_history(n_channels: int) -> Array:
    return np.zeros((3, LONG, n_channels)) + np.array([0.0, 0.0, 1.0])[:, None, None]


@dataclass(eq=False)
class SensorChecks(State):
    """What the checks learned. Each series advances a copy of its own, which ``start`` makes."""

    residuals: Residuals
    calibration: Calibration
    cap: Array
    restless: float
    level: DriftingLevel | None = None
    history: Array | None = None
    readings: Context = field(default_factory=lambda: Context(1))
    repeated: Array | float = -1.0
    drift: Smoother = field(default_factory=lambda: Smoother(SLOW, None))  # of the offsets
    fraying: Smoother = field(default_factory=lambda: Smoother(SLOW, None))  # their size around it

    @classmethod
    def fit(cls, cleaned: Cleaned) -> Self:
        """Set each check's level on each channel, from the training rows' out-of-fold residuals.

        A command may explain any change but a frozen reading. So in a plant with commands, the
        other checks watch only channels whose surprises in training were plain noise, and never a
        lone channel, which the commands must be for.
        """
        residuals, unseen = cleaned.guesses
        readings, kept = cleaned.values, cleaned.kept
        normal, (n_rows, n_channels) = unseen[:2, kept], readings[kept].shape
        cap = np.maximum(8, 4 * np.abs(normal).max(axis=1))
        burstiness, restless = cleaned.burstiness, cleaned.restless
        # Sway is what is left of a residual after averaging: 0.2 of noise, and all of a slow swell.
        swayed = [running_mean(part.clip(-4, 4), LONG) for part in normal if n_rows > 2 * LONG]
        sway = np.sqrt(np.mean(np.square(swayed), axis=1)).clip(0, 1.2) if swayed else 0.2 + 0 * cap
        noisy = (np.abs(burstiness[SURPRISE] - 1) < 0.25) & (sway[SURPRISE] < 0.5)

        joined = np.concatenate([_calm_history(n_channels), unseen], axis=1)
        levels = []
        values = measure(joined, repeats(Context(1)(readings), -1), cap)
        for (kind, view, least, per_sway, averages), value in zip(CHECKS, values, strict=True):
            typical, high, record = quantiles(value[kept], 0.5, 0.9, 1)
            gap = np.maximum(3.3 * (high - typical), 1.3 * (record - typical)) * (1 + 30 / n_rows)
            gap = np.maximum(gap, np.maximum(least, per_sway * sway[view]))
            gap *= 1 + 0.7 * sway[view] * np.sqrt(LONG * n_channels / n_rows)  # few fresh rows
            room, power = (
                np.maximum(room_for(burstiness[view]), restless),
                0.6 if averages else 0.35,
            )
            if kind == "frozen":
                idles = (restless > RESTLESS) & (record > least)
                still = (readings[kept] == readings[kept][0]).all(axis=0) | (
                    residuals.scaler.scale == 0
                )
                gap = np.where(still | idles, NEVER, np.maximum(3 * record, least))
                typical, room = 0 * gap, 1 + 0 * gap
            elif view == SURPRISE and restless > RESTLESS:
                gap = np.full(n_channels, NEVER)
            elif cleaned.commanded:
                gap = np.where(noisy & (n_channels > 1), gap, NEVER)
            levels.append((typical, gap * restless**power, room))
        return cls(residuals, Calibration(*np.swapaxes(levels, 0, 1)), cap, restless)

    def start(self, sensitivity: float, margin: Array | float = 0.0) -> Self:
        """Begin a series. Each level is raised by ``margin``, a share of itself."""
        # These levels lie close above plain noise: half their gap would flag nearly every row.
        gentler, start = min(sensitivity, sensitivity**0.35), self.calibration
        hold = (RELEASE - (RELEASE - HOLD) / self.restless) * max(gentler, 1)
        raised = replace(start, gap=start.gap + margin * np.abs(start.typical + start.gap))
        return replace(deepcopy(self), level=DriftingLevel(raised, gentler, hold=min(hold, 1)))

    def update(self, departures: Array, readings: Array, too_early: int) -> Array:
        """Check the next rows after the first ``too_early``. Return their first two residuals."""
        assert self.level is not None
        history = _calm_history(readings.shape[1]) if self.history is None else self.history
        repeated = repeats(self.readings(readings), self.repeated)
        dead = repeated > self.level.least[0]
        joined = np.concatenate([history, self.residuals(departures, dead)], axis=1)
        self.history, self.repeated = joined[:, -LONG:].copy(), repeated[-1].copy()
        offsets = joined[OFFSET, LONG:].clip(-20, 20)
        frayed = self.fraying(np.abs(offsets - self.drift(offsets)))[too_early:]
        if too_early < len(readings):
            # Held at twice its level, the count settles like any lasting change.
            values = measure(joined, np.minimum(repeated, 2 * self.level.least[0]), self.cap)
            doubt = partial(self._doubt, frayed, dead[too_early:])
            self.level.update(np.stack(values, axis=1)[too_early:], _note, doubt)
        return joined[:2, LONG + too_early :].swapaxes(0, 1)

    def take_changes(self) -> list[tuple[int, list[int]]]:
        """Hand over the rows at which a change came or went, and all that then stand."""
        assert self.level is not None
        changes, self.level.changes = self.level.changes, []
        return changes

    def take(self, last: bool) -> list[Alarm]:
        """Hand over the alarms that are over."""
        assert self.level is not None
        over, self.level.over = self.level.close() if last else self.level.over, []
        return [self._describe(alarm) for alarm in over]

    def unfinished(self) -> list[Alarm]:
        """Return each channel's open alarm as it stands."""
        assert self.level is not None
        return [self._describe(alarm) for alarm in self.level.open.values()]

    def _doubt(self, frayed: Array, dead: Mask, i: int, rows: slice) -> Array:
        """An offset starts no alarm if its relation is long frayed, or a live partner moved."""
        assert self.level is not None
        partners = set(self.residuals.offsets.weights[:, i].nonzero()[0].tolist()) - {i}
        doubt = np.maximum(frayed[rows, i] / 0.9, 1)
        for partner in partners.intersection(self.level.changed):
            doubt[~dead[rows, partner]] = np.inf
        return np.where(BY_OFFSET & bool(partners), doubt[:, None], 1)

    def _describe(self, alarm: Alarm) -> Alarm:
        """Name an alarm by the first check that was up for half as many of its rows as any."""
        stop = max(
            alarm.notes.get("last odd", alarm.start + 1), alarm.stop - LONG * (not alarm.accepted)
        )
        up = alarm.notes["rows"]
        rows = np.maximum(up - LINGERS * (alarm.stop - stop), up > 0)
        kind = KINDS[int(np.argmax(rows >= rows.max() / 2))]
        if stop - alarm.start <= BRIEF and up[-2:].any():
            kind = "spike"
        return replace(alarm, kind=kind, lingered=alarm.stop - stop, notes={})


def _note(alarm: Alarm, rows: NDArray[np.intp], gaps: Array) -> None:
    notes = alarm.notes
    if not notes:
        alarm.sudden = bool(gaps[0, -1] > HOLD)
    # A mean lingers after its fault, so only rows that are odd by themselves are sure to be in it.
    odd = np.flatnonzero(gaps[:, ~LINGERS].max(axis=1) > ODD)
    if len(odd):
        notes["last odd"] = alarm.stop - int(rows[-1] - rows[odd[-1]])
    notes["rows"] = notes.get("rows", 0) + (gaps > 1).sum(axis=0)
