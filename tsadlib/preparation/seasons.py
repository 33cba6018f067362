"""Daily, weekly and yearly rhythms: each row is judged against its own time of the cycle."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import detrend
from scipy.spatial.distance import cdist

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.smoothing import ewma

DAY = 86_400.0
DAYS = {"daily": 1, "weekly": 7, "yearly": 365.2425}
MOST_SLOTS = 2016  # five minutes each, in a week
FOLDS = 5
# Without times, the rows in a day are guessed: one every hour, half hour, ... or minute.
ROWS_A_DAY = (24, 48, 96, 144, 288, 1440)
SHORTEST_GUESS = 100  # rows; a quicker rhythm is left to the method's window


def slots_of(position: np.ndarray, period: float, n_slots: int) -> NDArray[np.intp]:
    """Return the slot of each position in a cycle. Both are counted in rows.

    >>> slots_of(np.array([0, 6, 24, 30]), period=24, n_slots=4).tolist()
    [0, 1, 0, 1]
    """
    return np.floor(position / period * n_slots + 0.499).astype(np.intp) % n_slots


def slot_means(values: Array, position: Array, period: float) -> tuple[Array, Array]:
    """Return the mean of each slot, ``(slots, D)``, and each row's from other cycles alone.

    >>> profile, unseen = slot_means(np.array([[1.0], [5], [3], [7]]), np.arange(4), period=2)
    >>> profile[:, 0].round(6).tolist(), unseen[:, 0].round(6).tolist()
    ([2.0, 6.0], [3.0, 7.0, 1.0, 5.0])
    """
    n_slots = min(round(period), MOST_SLOTS)
    folds = ((position + 0.5) // period).astype(np.intp) % FOLDS
    cells = folds * n_slots + slots_of(position, period, n_slots)
    columns = np.ones(len(values)), *values.T
    sums = np.stack([np.bincount(cells, column, FOLDS * n_slots) for column in columns], -1)
    profile, unseen = np.empty((n_slots, values.shape[1])), np.empty(values.shape)
    least = np.full(values.shape[1], np.inf)
    # Neighbouring slots are pooled too, as far as that helps each channel.
    for width in (w for w in (1, 3, 9, 27) if w == 1 or 12 * w <= n_slots):
        pooled = uniform_filter1d(sums.reshape(FOLDS, n_slots, -1), width, 1, mode="wrap")
        whole = pooled.sum(axis=0)
        others = (whole - pooled).reshape(sums.shape)
        guess = (others[:, 1:] / np.maximum(others[:, :1], 0.01))[cells]  # 0 in an empty slot
        error = np.square(values - guess).mean(axis=0)
        better, least = error < least, np.minimum(error, least)
        profile[:, better] = (whole[:, 1:] / np.maximum(whole[:, :1], 0.01))[:, better]
        unseen[:, better] = guess[:, better]
    return profile, unseen


@dataclass(eq=False)
class Season(State):
    """What some channels usually add to their level, in each slot of a cycle of ``period`` rows."""

    name: str
    period: float
    channels: list[int]
    profile: Array  # (slots, channels)
    level: Array
    hour: int = 0  # in slots
    growth: Array | float = 0.0  # of the swing, as a share of its size at the middle, in each row
    middle: float = 0.0  # of the training rows
    # How badly each shift of the slots has fitted the series lately, and the best one.
    misfit: Array | float = 0.0
    shift: int = 0
    n_rows: int = 0

    def expected(self, values: Array, position: Array | None) -> Array:
        """Return what the season adds to the next rows of its channels.

        Without times, a series may start at any slot. With them it may still be an hour off, as
        the sun is in summer time. Either way the readings so far say which shift fits.
        """
        rows, n_slots = self.n_rows + np.arange(len(values)), len(self.profile)
        slots = slots_of(rows if position is None else position, self.period, n_slots)
        shifts, handicap, memory = np.arange(n_slots), np.ones(1), 3 * self.period
        gain: Array = np.ones((len(values), 1))
        if position is not None:
            gain = (1 + (position[:, None] - self.middle) * self.growth).clip(1e-9)
            shifts, handicap = np.array([0, self.hour, -self.hour]), np.array([1, 2, 2])
            memory = max(self.period / DAYS[self.name] / 2, 1)
        if np.size(self.misfit) != len(shifts):
            self.misfit, self.shift = np.zeros(len(shifts)), 0
        every = ceil(min(self.period / 200, memory / 6))
        best, looked = np.array([self.shift]), np.flatnonzero(rows % every == 0)
        if len(looked):
            # Clipped, so that a fault in one channel cannot outvote the others.
            swing = ((values[looked] - self.level) / gain[looked]).clip(
                self.profile.min(0), self.profile.max(0)
            )
            size = self.profile.std(axis=0).clip(1e-300)
            costs = cdist(swing / size, self.profile / size, "cityblock")
            costs = np.take_along_axis(costs, (slots[looked, None] + shifts) % n_slots, axis=1)
            misfits = ewma(costs, every / memory, self.misfit)
            best = np.r_[best, shifts[(misfits * handicap).argmin(axis=1)]]
            self.misfit = misfits[-1].copy()
        self.shift, self.n_rows = int(best[-1]), self.n_rows + len(values)
        shifted = (slots + best[looked.searchsorted(rows - rows[0], "right")]) % n_slots
        return self.profile[shifted] * gain


def find_seasons(
    values: Array, position: Array | None, interval: float | None, wanted: dict[int, bool]
) -> tuple[list[Season], Array]:
    """Give each channel in ``wanted`` the cycle that best foretells it: any, if marked True.

    Also returns what the seasons add to each row, learned without that row's own cycle.
    """
    position = np.arange(len(values), dtype=float) if position is None else position
    days = [DAY / interval] if interval else ROWS_A_DAY
    cycles = sorted((day * length, name) for day in days for name, length in DAYS.items())
    centred = detrend(values, axis=0)
    variances = centred.var(axis=0)
    # The share of its variance that a cycle may leave. A guessed one must be plainer.
    needed = {i: np.inf if must else 0.5 if interval else 0.25 for i, must in wanted.items()}
    chosen: dict[int, tuple[float, str, Array, Array]] = {}
    for period, name in (cycle for cycle in cycles if 4 <= cycle[0] <= len(values) / 2):
        # A quicker rhythm that happens to fit into the cycle has nothing at the cycle's own pace,
        # nor, in a week, at that of its days.
        waves = 2 * np.pi * np.outer([1, 7 if name == "weekly" and period > 20 else 1], position)
        power = (np.cos(waves / period) @ centred) ** 2 + (np.sin(waves / period) @ centred) ** 2
        plain = np.all(2 * power / len(values) ** 2 > np.outer([0.005, 0.1], variances), axis=0)
        tried = [i for i, must in wanted.items() if must or plain[i]]
        if tried:
            swing = values[:, tried] - _cycle_level(values[:, tried], round(period))
            profile, unseen = slot_means(swing, position, period)
            left = np.square(swing - unseen).mean(axis=0) / swing.var(axis=0).clip(1e-300)
            sure = _beyond_doubt(values[:, tried], profile, unseen, period)
            sure &= name == "daily" or len(values) >= 3 * period  # two weeks can match by chance
            for k, i in enumerate(tried):
                if left[k] < needed[i] and (wanted[i] or interval or sure[k]):
                    needed[i], chosen[i] = (
                        0.8 * left[k],
                        (period, name, profile[:, k], unseen[:, k]),
                    )
    seasons, added = [], np.zeros(values.shape)
    for period, name in cycles:
        own = [i for i, (best, *_) in chosen.items() if best == period]
        if own := [i for i in own if interval or wanted[i] or period > SHORTEST_GUESS]:
            profile, added[:, own] = (np.column_stack([chosen[i][k] for i in own]) for k in (2, 3))
            hour = round(len(profile) / DAYS[name] / 24)
            since = (position - position.mean())[:, None]
            usual = profile[slots_of(position, period, len(profile))]
            growth = _growth(values[:, own], usual, since, period) * bool(interval)
            added[:, own] += usual * since * growth
            level, middle = values[:, own].mean(axis=0), float(position.mean())
            seasons.append(Season(name, period, own, profile, level, hour, growth, middle))
    return seasons, added


def _growth(values: Array, season: Array, since: Array, period: float) -> Array:
    """Return how fast each swing grows, as that of sales does; 0 unless it plainly does."""
    misses, change = values - _cycle_level(values, round(period)) - season, season * since
    growth = (misses * change).sum(axis=0) / np.square(change).sum(axis=0).clip(1e-300)
    plain = (misses - growth * change).var(axis=0) < 0.8 * misses.var(axis=0)
    return growth * (plain & (len(values) >= 4 * period))


def _beyond_doubt(rows: Array, profile: Array, unseen: Array, period: float) -> NDArray[np.bool_]:
    """Say in which channels a season that was guessed without times is safe to take out.

    A pure wave is more likely a machine's than the day's, and drifts. And a profile that is wrong
    for hours on end adds more false alarms than it saves.
    """
    harmonics = np.abs(np.fft.rfft(profile, axis=0)[1:]) ** 2
    pure = harmonics[0] > 0.97 * harmonics.sum(axis=0)
    lasting = uniform_filter1d(rows - unseen, int(period // 24) + 1, axis=0).var(axis=0)
    return ~pure & (lasting < 0.06 * rows.var(axis=0))


def _cycle_level(values: Array, period: int) -> Array:
    """Return the mean of the cycle around each row, which takes out any trend."""
    before, after = period // 2, (period - 1) // 2
    means = uniform_filter1d(values, period, axis=0)[before : len(values) - after]
    return np.pad(means, ((before, after), (0, 0)), "edge")
