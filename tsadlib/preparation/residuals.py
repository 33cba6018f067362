"""Two linear guesses at each reading: from a few other channels, and from its own past."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsadlib.catalogue import State
from tsadlib.inputs import Array
from tsadlib.preparation.scaling import Scaler
from tsadlib.steps import Context

Mask = NDArray[np.bool_]

PARTNERS, FOLDS = 6, 5
PAST = 16  # rows of its own from which a channel is forecast
SMALLEST = 0.02  # of a channel's deviation: a smaller residual is not magnified further
SLACK = 3  # deviations past the training range, up to which a reading feeds the forecasts
ODD = 3.5  # usual residuals


def partner_weights(covariance: Array) -> Array:
    """Regress each channel on its best partner, its best two, and so on: ``(partners + 1, D, D)``.

    ``rows @ weights[k]`` is what ``k`` partners leave unexplained.

    >>> partner_weights(np.array([[1.0, 0.5], [0.5, 1.0]]))[1].round(2).tolist()
    [[1.0, -0.5], [-0.5, 1.0]]
    """
    each = np.arange(len(covariance))
    covariance = covariance + np.diag(1e-3 * covariance.diagonal() + 1e-9)
    weights, chosen = [np.eye(len(each))], np.empty((len(each), 0), dtype=np.intp)
    for _ in range(min(PARTNERS, len(each) - 1)):
        # The next partner is the channel that best goes with what is still unexplained.
        fit = np.abs(weights[-1].T @ covariance) / np.sqrt(covariance.diagonal())
        fit[each, each] = fit[each[:, None], chosen] = -1
        chosen = np.column_stack([chosen, fit.round(9).argmax(axis=1)])  # twins tie in any unit
        among = covariance[chosen[:, :, None], chosen[:, None]]
        slopes = np.linalg.solve(among, covariance[each[:, None], chosen, None])[..., 0]
        weights.append(np.eye(len(each)))
        weights[-1][chosen, each[:, None]] = -slopes
    return np.array(weights)


@dataclass(frozen=True, eq=False)
class Relations(State):
    """How the channels move together: ``rows @ weights`` is what its partners leave of each.

    >>> three = Relations(1.5 * np.eye(3) - 0.5, size=np.ones(3))  # each is the others' mean
    >>> three(np.array([[5.0, 5, 5], [5, 15, 5]])).tolist()
    [[0.0, 0.0, 0.0], [0.0, 10.0, 0.0]]
    """

    weights: Array  # (D, D), with 1 on the diagonal
    size: Array  # of a usual residual

    @classmethod
    def fit(cls, rows: Array, kept: Mask) -> tuple[Self, Array]:
        """Also return each row's residuals under weights that were fitted without its fold."""
        # Stretches are dealt out to the folds in turn, so that each fold spans the whole period.
        stretches = FOLDS * np.clip(len(rows) // 300, 1, 5)
        folds, each = np.arange(len(rows)) * stretches // len(rows) % FOLDS, range(rows.shape[1])
        parts = (rows[kept & (folds == fold)] for fold in range(FOLDS))
        products = np.array([part.T @ part for part in parts]) / kept.sum()
        whole = products.sum(axis=0)
        unseen = [partner_weights(whole - own) for own in products]
        left = np.sum([(w * (p @ w)).sum(1) for w, p in zip(unseen, products, strict=True)], axis=0)
        count = np.argmin(left * 1.02 ** np.arange(len(left))[:, None], axis=0)  # 2% a partner
        size = np.where(whole.diagonal() > 0, left[count, each].clip(SMALLEST**2) ** 0.5, 1.0)
        residuals = np.empty(rows.shape)
        for fold, weights in enumerate(unseen):
            residuals[folds == fold] = cls(weights[count, :, each].T, size)(rows[folds == fold])
        return cls(partner_weights(whole)[count, :, each].T, size), residuals

    def __call__(self, rows: Array) -> Array:
        """Return the residuals in their usual sizes, without one channel's fault in the others'."""
        residuals, blamed = rows @ self.weights, list[tuple[Any, Any, Array]]()
        odd = np.flatnonzero((np.abs(residuals) > ODD * self.size).any(axis=1))
        while len(odd) and len(blamed) < 4:
            # The likeliest culprit is put back where its partners expect it.
            # Where the partners cannot tell, it is the one that is furthest from its mean.
            left = residuals[odd]
            likeness = np.abs(left @ self._marks)
            worst = (likeness * (1 + 0.02 * np.minimum(np.abs(rows[odd]), 5))).argmax(axis=1)
            fault = residuals[odd, worst]
            blamed.append((odd, worst, fault))
            residuals[odd] = left = left - fault[:, None] * self.weights[worst]
            odd = odd[(np.abs(left) > ODD * self.size).any(axis=1)]
        for odd, worst, fault in blamed:
            residuals[odd, worst] += fault
        return residuals / self.size

    def without(self, rows: Array, dead: Mask, low: Array, high: Array) -> Array:
        """Return the residuals when the ``dead`` cells say nothing of their partners.

        Each is replaced by what its partners expect, once they are kept within their limits.

        >>> pair = Relations(np.array([[1.0, -1], [-1, 1]]), size=np.ones(2))
        >>> pair.without(np.array([[-9.0, 2], [-9, 8]]), np.array([[True, False]] * 2), -3, 3)
        array([[-11.,   0.],
               [-12.,   5.]])
        """
        if not dead.any():
            return self(rows)
        tame = np.where(dead, 0, rows.clip(low, high))
        guess = tame - tame @ self.weights
        mended = np.where(dead, guess, rows)
        related = (self.weights != 0).astype(int)
        lost, left = dead @ related, ~dead @ related - 1
        # A fault in the one partner that is left would be blamed on the dead cell half the time.
        others = np.where((lost > 0) & (left == 0), mended @ self.weights / self.size, self(mended))
        # Dead cells cannot stand in for each other, so after two only the limits remain.
        others = np.where(lost > 1, (rows - tame) / self.size, others)
        return np.where(dead, (rows - guess) / self.size, others)

    @cached_property
    def _marks(self) -> Array:
        """Column ``j`` measures how much residuals look like those of a fault in channel ``j``."""
        marks = self.weights / self.size
        ties = 1 - 1e-9 * np.arange(len(marks))[:, None]  # twins are blamed alike in any unit
        return (ties * marks / np.linalg.norm(marks, axis=1, keepdims=True) / self.size).T


def recent_means(rows: Array) -> list[Array]:
    """Sum up the 16 rows before each row in five means: ``(16 + T, D)`` to five of ``(T, D)``.

    >>> np.ravel(recent_means(np.arange(17.0))).tolist()
    [15.0, 14.0, 12.5, 9.5, 3.5]
    """
    n_rows, means = len(rows) - PAST, [rows[PAST - 1 : -1]]
    for lag in (1, 2, 4, 8):  # `rows` are means of this many; take those that end as many back
        means.append(rows[PAST - 2 * lag :][:n_rows])
        rows = (rows[:-lag] + rows[lag:]) * 0.5 if 2 * lag < PAST else rows
    return means


def commotion(errors: Array) -> Array:
    """Return by how much to shrink each row's errors, ``(T, 1)``, when most channels jump at once.

    That is a change of mode, and no one sensor's fault. The method's score still sees it.

    >>> commotion(np.array([[9.0, 1, 0], [9, 8, -8]])).tolist()
    [[1.0], [13.0]]
    """
    if errors.shape[1] < 3:
        return np.ones((len(errors), 1))
    middle = (errors.shape[1] - 1) // 2
    return np.maximum(2 * np.sort(np.abs(errors), axis=1)[:, [middle]] - 3, 1)


@dataclass(eq=False)
class Residuals(State):
    """What each channel does that nothing explains, in three ways, each of usual size 1.

    The *offset* is what its partners leave of a reading. The *surprise* is what they leave of its
    forecast error. The *move* is how far it went since the row before.
    """

    scaler: Scaler
    offsets: Relations
    surprises: Relations
    past_weights: Array  # (5, D)
    limits: Array  # (2, D): a reading beyond them would spoil the forecasts after it
    usual_error: Array
    usual_move: Array
    context: Context = field(default_factory=lambda: Context(PAST))
    n_rows: int = 0

    @classmethod
    def fit(cls, values: Array, kept: Mask) -> tuple[Self, Array]:
        """Learn from the ``kept`` rows. Also return every row's three residuals, out of fold."""
        scaler = Scaler.standard(values[kept])
        rows, used = scaler(values), kept[PAST:]
        limits = np.array([rows[kept].min(axis=0) - SLACK, rows[kept].max(axis=0) + SLACK])
        weights, errors = np.zeros((5, rows.shape[1])), np.zeros(rows.shape)
        for i, column in enumerate(rows.T if len(used) else []):
            # Five weights are too few to need held-out rows.
            past = np.array(recent_means(column.clip(*limits[:, i])))
            gram = (past * used) @ past.T + (1 + 1e-4 * len(used)) * np.eye(len(past))
            weights[:, i] = np.linalg.solve(gram, (past * used) @ column[PAST:])
            errors[PAST:, i] = column[PAST:] - weights[:, i] @ past
        usual_error = errors[kept].std(axis=0).clip(SMALLEST)
        offsets, offset = Relations.fit(rows, kept)
        surprises, surprise = Relations.fit(errors / commotion(errors / usual_error), kept)
        moves = np.abs(np.diff(rows, axis=0, prepend=rows[:1]))
        usual_move = moves[kept].mean(axis=0).clip(1e-9)
        learned = cls(scaler, offsets, surprises, weights, limits, usual_error, usual_move)
        return learned, np.stack([offset, surprise, moves / usual_move])

    @property
    def band(self) -> Array:
        """How far each channel may lie from its partners' guess, in its own units."""
        return ODD * self.offsets.size * self.scaler.scale + self.scaler.rounding

    @property
    def move_in_units(self) -> Array:
        """How far each channel usually goes from one row to the next, in its own units."""
        return self.usual_move * self.scaler.scale

    def guesses(self, values: Array, residuals: Array, by_past: bool = False) -> Array:
        """Return the guesses that left these offsets, or surprises, in the units of ``values``."""
        size = (self.surprises if by_past else self.offsets).size
        return self.scaler.restore(self.scaler(values) - residuals * size)

    def __call__(self, values: Array, dead: Mask | None = None) -> Array:
        """Return the offsets, surprises and moves of the next rows: ``(T, D)`` to ``(3, T, D)``."""
        joined = self.context(self.scaler(values))
        rows, past = joined[PAST:], recent_means(joined.clip(*self.limits))
        errors = rows - reduce(np.add, map(np.multiply, past, self.past_weights))
        errors[: max(PAST - self.n_rows, 0)] = 0  # too early to forecast
        errors /= commotion(errors / self.usual_error)
        self.n_rows += len(rows)
        moves = np.abs(rows - joined[PAST - 1 : -1]) / self.usual_move
        dead, most = np.zeros(rows.shape, bool) if dead is None else dead, ODD * self.usual_error
        offsets = self.offsets.without(rows, dead, *(self.limits + [[SLACK], [-SLACK]]))
        return np.stack([offsets, self.surprises.without(errors, dead, -most, most), moves])
