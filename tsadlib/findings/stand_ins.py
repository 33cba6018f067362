"""What a model is shown in place of a silent sensor, so that its partners are not blamed."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tsadlib.catalogue import State
from tsadlib.detector import Detector
from tsadlib.files.habits import PATIENCE
from tsadlib.files.recording import Recording
from tsadlib.inputs import Array
from tsadlib.preparation.treatments import Preparation
from tsadlib.steps import chunks

SPAN = 100  # rows to average: one row's noise, if it were held, would pass for a shift in a partner


@dataclass(eq=False)
class StandIns(State):
    """Lets a reading that is overdue move on with its season and its partners.

    Held still, it would break every relation that it is in. No later row is used.
    """

    preparation: Preparation
    waited: Array  # the rows for which each sensor has been silent
    last: Array  # (2, D): each one's departure, and what its partners left of it, until then

    @classmethod
    def start(cls, model: Detector) -> Self:
        """Begin a series."""
        n_sensors = model.n_features_in_
        return cls(deepcopy(model.preparation_), np.zeros(n_sensors), np.zeros((2, n_sensors)))

    def __call__(self, model: Detector, data: Recording) -> Recording:
        """Return the next rows with their stand-ins. A counter or a trend just stands still."""
        if model.checks_ is None:
            return data
        values, order = np.empty(data.sensors.shape), model.callers_order(data.sensors)
        guesses, as_trained = model.checks_.residuals, np.argsort(order)
        for rows in chunks(len(data)):
            values[rows] = self._next(guesses, data[rows], as_trained)[:, order]
        sensors = pd.DataFrame(values, data.sensors.index, data.sensors.columns, copy=False)
        return replace(data, sensors=sensors)

    def _next(self, guesses: Any, data: Recording, own: Any) -> Array:
        values, rows = data.sensors.to_numpy(float)[:, own], np.arange(len(data))[:, None]
        waited = rows - np.maximum.accumulate(np.where(data.filled[:, own], -1 - self.waited, rows))
        patience = [data.habits.patience.get(name, PATIENCE) for name in data.sensors.columns[own]]
        overdue = waited >= np.divide(patience, 3)
        overdue[:, [*self.preparation.counters, *self.preparation.trends]] = False

        def held(now: Array, before: Array, span: int = 1) -> Any:
            table = pd.DataFrame(np.vstack([before, np.where(overdue, np.nan, now)]))
            return table.ewm(span=span, adjust=False, ignore_na=True).mean().to_numpy()[1:]

        shown = guesses.scaler(self.preparation.departures(values, data.sensors.index))
        moved, weights = held(shown, self.last[0]), guesses.offsets.weights
        left = held(moved @ weights, self.last[1], SPAN)
        self.waited, self.last = waited[-1], np.array([moved[-1], left[-1]])
        moved = moved + overdue * (left - moved @ weights)
        return values + (moved - shown) * guesses.scaler.scale
