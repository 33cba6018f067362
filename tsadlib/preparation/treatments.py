"""Which channels are counters, have a season or follow a trend; and the rows without all that."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from tsadlib.catalogue import State
from tsadlib.inputs import Array, as_seconds, usual_step
from tsadlib.preparation.seasons import Season, find_seasons
from tsadlib.preparation.trends import Counter, Trend, is_counter, wanders

TREATMENTS = ("plain", "counter", "season", "trend")
Asked = dict[int, list[str]]


def asked_treatments(setting: Any, columns: Sequence[Any]) -> Asked:
    """Check the ``preparation`` setting, and return the treatments that it fixes, by channel.

    >>> asked_treatments({"heat": "season+trend"}, ["flow", "heat"])
    {1: ['season', 'trend']}
    """
    if isinstance(setting, bool | np.bool_):
        return {} if setting else {i: ["plain"] for i in range(len(columns))}
    if not isinstance(setting, Mapping):
        raise ValueError(f"preparation must be True, False or a dict by column, not {setting!r}.")
    asked = {}
    for column, wish in setting.items():
        if column not in columns:
            raise ValueError(f"preparation names {column!r}, which is not a column of X.")
        asked[columns.index(column)] = words = re.sub(" |daily|weekly|yearly", "", str(wish)).split(
            "+"
        )
        if words != ["plain"] and not set(words) <= set(TREATMENTS[1:]):
            raise ValueError(
                f"The preparation of {column!r} must be one of {list(TREATMENTS)}, or several "
                f"joined by '+', not {wish!r}."
            )
    return asked


def _without_jumps(values: Array, position: Array | None, cuts: Sequence[int]) -> Array:
    """Take out the line through the stretches' means: a trend's jumps would look like a season."""
    if position is None or not len(cuts):
        return values
    middles, means = ([part.mean(0) for part in np.split(v, cuts)] for v in (position, values))
    times, first = np.unique(middles, return_index=True)  # runs may come in any order
    line = make_interp_spline(times, np.array(means)[first], k=min(len(times) - 1, 1))
    return values - line(position) + values.mean(axis=0)


@dataclass(eq=False)
class Preparation(State):
    """Takes from each reading what is expected of it. Each series advances a copy of its own.

    >>> meter = np.cumsum(np.tile([1.0, 3.0], 50))[:, None]
    >>> preparation, rates = Preparation.fit(meter)
    >>> preparation.describe(0), preparation.departures(meter[10:13] + 5000)[:, 0].round(2).tolist()
    ('counter', [2.01, 3.0, 1.0])
    """

    interval: float | None = None  # None if the training rows had no times
    origin: float = 0.0  # the second at which every cycle starts
    counters: dict[int, Counter] = field(default_factory=dict)
    seasons: list[Season] = field(default_factory=list)
    trends: dict[int, Trend] = field(default_factory=dict)
    zone: str | None = None  # of the training rows, whose wall clock the seasons go by
    last_second: float | None = None

    @classmethod
    def fit(
        cls,
        values: Array,
        index: Any = None,
        asked: Asked | None = None,
        starts: Sequence[int] = (0,),
        cuts: Sequence[int] = (),
    ) -> tuple[Self, Array]:
        """Decide each channel's treatment, unless ``asked``. Also return the rows' departures.

        A run begins at each of ``starts``, and goes on after skipped rows at each of ``cuts``.
        """
        seconds = as_seconds(index)
        learned = cls() if seconds is None else cls(usual_step(seconds), float(seconds.min()))
        zone = getattr(index, "tz", None)
        learned.zone = "UTC" if zone == UTC else getattr(zone, "key", None)
        position, steps = deepcopy(learned)._clock(index, len(values))
        steps[[*starts[1:], *cuts]] = np.inf  # one stretch cannot say where the next one starts
        rest, asked = np.array(values, dtype=np.float64, order="C"), asked or {}
        free = [i for i, column in enumerate(rest.T) if i not in asked and np.ptp(column) > 0]

        def given(treatment: str) -> list[int]:
            return [i for i, words in asked.items() if treatment in words]

        def wandering(i: int) -> bool:
            runs = np.split(rest[:, i], starts[1:])
            return 2 * sum(map(wanders, runs)) > len(runs)

        for i in given("counter") + [i for i in free if is_counter(rest[:, i])]:
            learned.counters[i] = Counter.fit(rest[:, i], steps)
        unknown = deepcopy(learned)._take_rates(rest, steps)
        free = [i for i in free if np.ptp(rest[:, i]) > 0]

        # Without times, a row's slot is told from its reading, which a trend would move.
        wanted = {i: False for i in free if learned.interval or not wandering(i)}
        if wanted := wanted | dict.fromkeys(given("season"), True):
            level = _without_jumps(rest, position, cuts)
            learned.seasons, added = find_seasons(level, position, learned.interval, wanted)
            rest -= added * ~unknown

        for i in given("trend") + [i for i in free if wandering(i)]:
            learned.trends[i] = Trend.fit(rest[:, i], steps)
            rest[:, i] -= deepcopy(learned.trends[i]).follow(rest[:, i], steps)
        for season in learned.seasons:  # under a trend, a reading cannot tell if it is an hour off
            season.hour *= learned.trends.keys().isdisjoint(season.channels)
        return learned, rest

    def describe(self, channel: int) -> str:
        """Say how a channel is treated, such as ``"counter + daily season"``."""
        seasons = [f"{season.name} season" for season in self.seasons if channel in season.channels]
        parts = ["counter"] * (channel in self.counters) + seasons
        return " + ".join(parts + ["trend"] * (channel in self.trends)) or "plain"

    def needs_times(self) -> bool:
        """Say whether a channel has both a trend and a season, so that only times place a row."""
        return bool(self.interval) and any(
            i in self.trends for season in self.seasons for i in season.channels
        )

    def departures(self, values: Array, index: Any = None, rows: slice = slice(None)) -> Array:
        """Return the next rows less what is expected of them. Their times are ``index[rows]``."""
        return self.advance(values, index, rows)[1]

    def advance(self, values: Array, index: Any, rows: slice) -> tuple[Array, Array]:
        """Return the next rows with counters as rates, and their departures."""
        if not (self.counters or self.seasons or self.trends):
            return values, values
        position, steps = self._clock(None if index is None else index[rows], len(values))
        rest = np.array(values, dtype=np.float64, order="C")
        unknown = self._take_rates(rest, steps)
        rates = rest.copy() if self.counters else values
        for season in self.seasons:
            own = season.channels
            rest[:, own] -= season.expected(rest[:, own], position) * ~unknown[:, own]
        for i, trend in self.trends.items():
            rest[:, i] -= trend.follow(rest[:, i], steps)
        return rates, rest

    def _take_rates(self, rows: Array, steps: Array) -> NDArray[np.bool_]:
        """Turn counts into rates, in place. Return where one is unknown, and taken as usual."""
        unknown = np.zeros(rows.shape, dtype=bool)
        for i, counter in self.counters.items():
            rates = counter.rates(rows[:, i], steps)
            unknown[:, i], rows[:, i] = np.isnan(rates), np.nan_to_num(rates, nan=counter.usual)
        return unknown

    def _clock(self, index: Any, n_rows: int) -> tuple[Array | None, Array]:
        """Return each row's time on the wall, and that since the row before, in usual intervals."""
        if self.zone and getattr(index, "tz", None):
            index = index.tz_convert(self.zone)
        seconds, real = as_seconds(index), as_seconds(index, wall=False)
        if seconds is None or real is None or not self.interval:
            return None, np.ones(n_rows)
        elapsed = np.diff(real, prepend=real[0] if self.last_second is None else self.last_second)
        self.last_second = float(real[-1])
        return (seconds - self.origin) / self.interval, np.rint(elapsed / self.interval).clip(1)
