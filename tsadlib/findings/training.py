"""Training on recordings: on several runs, and on a history that has no clean period."""

from copy import copy
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib import events
from tsadlib.alarms.checks import KINDS, NEVER, RESTLESS, repeats
from tsadlib.catalogue import find
from tsadlib.detector import Detector
from tsadlib.files.habits import PATIENCE
from tsadlib.files.notes import count
from tsadlib.files.recording import Recording

Model = TypeVar("Model", bound=Detector)
FOLDS = 5
MOST_LEFT_OUT = 0.4  # of the training rows; what is more common than this is normal
FAR = 9  # median distances from the median: 6 deviations of a bell curve
MARGIN, MOST_SPELLS = 15, 12  # rows around a suspect, and suspects in one sensor


class Part(NamedTuple):
    """Some rows of a series, and the model that judges them."""

    rows: slice
    model: Detector


def train(model: Model, *recordings: Recording) -> Model:
    """Fit a model to one or more recordings, and let it remember how they were read.

    Beyond ``model.fit(recording.sensors)``, it leaves out the stretches in which a sensor was
    missing, and gives operating modes to Telemanom as commands. ``read(path, like=model)`` then
    knows the units, the tags, the interval and the usual silences, also after ``save``.

    >>> import pandas as pd, tsadlib
    >>> rows = pd.DataFrame({"memory": [f"{900 + n % 7} MiB" for n in range(200)]})
    >>> model = train(tsadlib.baselines.ZScore(), tsadlib.read(rows))
    >>> tsadlib.read(pd.DataFrame({"memory": ["2 GiB"]}), like=model).sensors["memory"].tolist()
    [2048.0]
    """
    _fit(model, recordings, [np.zeros(len(data), bool) for data in recordings])
    vars(model)["habits_"]["trained_on"] = trained_on(*recordings)
    return model


def trained_on(*recordings: Recording) -> str:
    """Say which rows a model learned from."""
    names, first, last = ", ".join(data.name for data in recordings), recordings[0], recordings[-1]
    when = f", from {first.sensors.index[0]} to {last.sensors.index[-1]}" * first.timed
    n_rows = count(sum(map(len, recordings)), "row")
    return f"Trained on {n_rows} of {names}{when}."


def _fit(model: Any, recordings: Any, left_out: list[NDArray[np.bool_]]) -> Any:
    """Fit to each run between the rows that are left out, and those that are long missing."""
    recordings = [data.commanded() if model.takes_commands else data for data in recordings]
    pieces, needed, first = [], model.rows_needed(), recordings[0]
    for number, (data, out) in enumerate(zip(recordings, left_out, strict=True)):
        for unused in (out | _missing(data), out):
            stretches = [(a, b) for a, b in events.runs(~unused).tolist() if b - a >= needed]
            if sum(b - a for a, b in stretches) >= (1 - MOST_LEFT_OUT) * np.sum(~out):
                break
        pieces += [(number, a, data[a:b]) for a, b in stretches]
    if not pieces:
        model.check_size(max(np.diff(events.runs(~out)).max() for out in left_out), 2)

    tables, asked = [data.sensors for *_, data in pieces], model.preparation
    # Numbered columns are matched by position, so the model must not take them for names.
    if numbered := not any(isinstance(name, str) for name in first.sensors):
        tables = [table.set_axis(range(table.shape[1]), axis=1) for table in tables]
        if isinstance(asked, dict):
            place = first.sensors.columns.get_loc
            model.set_params(preparation={place(name): how for name, how in asked.items()})
    commands = None if first.commands is None else [data.commands for *_, data in pieces]
    model.fit(tables, commands=commands)
    for own in filter(None, (model, model.baseline_)) if numbered else ():
        own.columns_ = None

    if model.checks_:  # an operating mode may last as long as it likes
        modes = first.sensors.columns.isin(first.modes)
        model.checks_.calibration.gap[KINDS.index("frozen"), modes] = NEVER
    model.habits_ = asdict(first.habits)
    model.skipped_runs_ = sorted(set(range(len(recordings))) - {number for number, *_ in pieces})
    for n, event in enumerate(model.set_aside_):
        number, offset, _ = pieces[event.details.get("run", 0)]
        event = replace(event, start=event.start + offset, stop=event.stop + offset, details={})
        if len(recordings) > 1:
            details = {"run": number, "file": recordings[number].name}
            event = replace(recordings[number].locate(event), details=details)
        model.set_aside_[n] = event
    return model


def _missing(data: Recording) -> NDArray[np.bool_]:
    missing = np.zeros(len(data), bool)
    for name, filled in zip(data.sensors, data.filled.T, strict=True):
        holes, long = events.runs(filled), 2 * data.habits.patience.get(name, PATIENCE)
        for start, stop in holes[np.diff(holes)[:, 0] >= long]:
            missing[start:stop] = True
    return missing


def check_history(model: Detector, data: Recording) -> None:
    """Refuse a history that is too short to have enough rows on one side of its middle part."""
    if len(data) < (least := FOLDS * (model.rows_needed() + 1) // (FOLDS // 2)):
        raise ValueError(
            f"{data.name} has {count(len(data), 'row')}, and {type(model).__name__} needs {least} "
            "to judge each part by the others. Pass --train, or --train-rows."
        )
    model.check_size(*data.sensors.shape)


def cross_fitted(model: Detector, data: Recording) -> list[Part]:
    """Cut a history into parts, and fit a copy of the model for each, to the other parts.

    A fault among those rows would blind it, so the ones that a baseline suspects are left out.
    """
    check_history(model, data)
    edges = np.linspace(0, len(data), FOLDS + 1).astype(int).tolist()
    suspect, parts = suspects(data), []
    for rows in (slice(*pair) for pair in pairwise(edges)):
        own = np.zeros(len(data), bool)
        own[rows] = True
        left = np.diff(events.runs(~(own | suspect)))
        enough = left[left >= model.rows_needed()].sum() >= MOST_LEFT_OUT * np.sum(~own)
        parts.append(Part(rows, _fit(copy(model), [data], [own | suspect & enough])))
    return parts


def suspects(data: Recording) -> NDArray[np.bool_]:
    """Mark the rows around anything that stands far from the median of its kind.

    That is a reading, its departure from what is expected or from its partners, or a baseline's
    score, each within its operating mode; or a reading that stands still. Medians do not mind
    faults among the rows.
    """
    from scipy.ndimage import binary_dilation, median_filter

    own = ~data.sensors.columns.isin(data.modes)
    sensors = data.sensors.loc[:, own]
    scout = find("Mahalanobis")().fit(sensors)
    departures = scout.prepare(*scout.check_series(sensors))[0]
    unmixing = np.linalg.pinv(np.atleast_2d(np.cov(departures.T)), 1e-9, hermitian=True)
    # Only each row's worst: with a view for every sensor, too much of a real server is suspect.
    apart = np.zeros(len(data))
    for view in (departures @ weights for weights in unmixing.T):
        apart = np.maximum(apart, np.abs(view - np.median(view)) / max(view.std(), 1e-12))
    modes = data.raw[[name for name in data.raw if name in data.modes]].ffill().fillna(0).to_numpy()
    mode = pd.factorize(modes @ np.arange(modes.shape[1], dtype=float))[0]
    readings, marks = [cells.to_numpy(float) for _, cells in sensors.items()], []
    for view in [*readings, *departures.T, apart, scout.decision_function(sensors)]:
        off = view - pd.Series(view).groupby(mode).transform("median")
        z = off / off.abs().groupby(mode).transform("median").replace(0, np.inf)
        marks.append((np.abs(z) > FAR) | (np.abs(median_filter(z, 2 * PATIENCE + 1)) > FAR / 2))
    for view, filled in zip(readings, data.filled.T[own], strict=True):
        held = repeats(np.r_[view[:1], view][:, None], -1)[:, 0] * ~filled
        marks.append((held > 2 * PATIENCE) & (np.mean(held > 0) < MOST_LEFT_OUT))
    suspect = np.zeros(len(data), bool)
    for odd in sorted(map(np.asarray, marks), key=np.sum):
        wider = binary_dilation(odd, iterations=MARGIN)
        # What comes often, or comes back and fills much of the time, is the sensor's usual life.
        most = MOST_SPELLS if odd.mean() < MOST_LEFT_OUT / 2 else 3
        if len(events.runs(wider)) <= most and np.mean(suspect | wider) < 1 - MOST_LEFT_OUT:
            suspect |= wider * (odd.mean() < MOST_LEFT_OUT)
    # A restless plant's bursts are its usual life, and a model that never saw one would flood.
    usual_life = (scout.restless_ or 1) > RESTLESS and suspect.mean() > MOST_LEFT_OUT / 2
    return suspect & (not usual_life)
