"""Choosing a detector by a few known incidents, without marking its own homework."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsadlib.alarms.levels import JOIN
from tsadlib.catalogue import BASELINES, DETECTORS, find
from tsadlib.detector import Detector
from tsadlib.events import runs
from tsadlib.files.notes import count
from tsadlib.files.recording import Recording
from tsadlib.findings import Findings
from tsadlib.findings.training import train
from tsadlib.settings import check_number

SENSITIVITIES = (1.0, 0.5, 2.0)  # a tie goes to the first
FEWEST = 3  # incidents in each part, for a choice to mean something
# The simplest and cheapest come first, and so win a tie.
_FIRST = ["OutOfLimits", "ZScore", *BASELINES, "MAFLSTM", "OracleAD", "MSCRED"]
ORDER = list(dict.fromkeys([*_FIRST, *DETECTORS]))
CANDIDATES = [kind for kind in ORDER if kind != "RandomScore"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What :func:`tsadlib.compare` found.

    Attributes
    ----------
    table : DataFrame
        A row for each model and sensitivity. ``"choosing"`` and ``"testing"`` each have the
        incidents ``"found"``, the ``"false alarms"`` in 1,000 normal rows, and the ``"% flagged"``
        of those rows.
    best : (name, sensitivity) or None
        The row that finds most in the choosing part within the budget.
    notes : list of str
        Where the labels were cut, whether they are too few, and which models could not run.
    """

    table: pd.DataFrame
    best: tuple[str, float] | None
    notes: list[str]


def compare(
    data: Recording,
    *normal: Recording,
    models: Mapping[str, Detector] | None = None,
    trained_rows: int = 0,
    budget: float = 1.0,
) -> Comparison:
    """Run several detectors, choose on the earlier incidents, and test the choice on the later.

    Parameters
    ----------
    data : Recording
        With labels, which no model sees.
    *normal : Recording
        What to train on. With none, and no ``trained_rows``, ``data`` is judged as a history.
    models : dict of Detector by name, optional
        By default every method and baseline. A tie goes to the earlier, so put simple ones first.
    budget : float
        The most false alarms in 1,000 normal rows. A long one counts once for every 50 rows.

    Examples
    --------
    >>> import tsadlib
    >>> fault = np.isin(range(900), [500, 800])
    >>> flow = np.random.default_rng(0).normal(size=900) + 20 * fault
    >>> data = tsadlib.read(pd.DataFrame({"flow": flow, "fault": fault}), labels="fault")
    >>> compare(data, trained_rows=400, models={"z": tsadlib.baselines.ZScore()}).best
    ('z', 1.0)
    """
    check_number("budget", budget, 0)
    if data.labels is None or not data.labels[trained_rows:].any():
        raise ValueError(f"{data.name} has no labelled incident in the rows to be judged.")
    labels, notes = data.labels[trained_rows:], []
    incidents = runs(labels)
    half = (len(incidents) + 1) // 2
    cut = (incidents[half - 1, 1] + np.r_[incidents[:, 0], len(labels)][half]) // 2
    parts = {"choosing": slice(cut), "testing": slice(cut, None)}

    results = {}
    for name, model in (models or {DETECTORS[k][1]: find(k)() for k in CANDIDATES}).items():
        try:
            if runs_ := normal or [data[:trained_rows]] * bool(trained_rows):
                train(model, *runs_)
            found = Findings(model, data, trained_rows=trained_rows, cross_fit=not runs_)
        except ValueError as error:
            notes.append(f"Left out {name}: {error}")
            continue
        for level in SENSITIVITIES if "sensitivity" in model.get_params() else SENSITIVITIES[:1]:
            own = found if level == 1 else found.with_settings(sensitivity=level)
            alarms = own.alarms[-len(labels) :]
            results[name, level] = {
                (part, key): value
                for part, rows in parts.items()
                for key, value in _tally(labels[rows], alarms[rows]).items()
            }
    if not results:
        raise ValueError(f"No model could run. {' '.join(notes)}")

    table = pd.DataFrame(results).T.rename_axis(["model", "sensitivity"])
    table = table.astype({(part, "found"): int for part in parts})
    when = data.sensors.index[min(trained_rows + cut, len(data) - 1)]
    notes.append(
        f"Chose on the {count(half, 'incident')} before {'row ' * (not data.timed)}{when}, and "
        f"tested on the {len(incidents) - half} after."
    )
    if len(incidents) - half < FEWEST:
        notes.append(
            f"These are too few to trust: it takes {FEWEST} or more in each part. Without more "
            "labels, prefer the default model, or a baseline that agrees with it."
        )
    return Comparison(table, _best(table["choosing"], budget), notes)


def _tally(labels: NDArray[Any], alarms: NDArray[Any]) -> dict[str, float]:
    incidents, normal = runs(labels), np.ones(len(labels), bool)
    for start, stop in incidents:
        normal[start : stop + JOIN] = False  # a smoothed score takes time to fall
    wrong, n_rows = np.diff(runs(alarms * normal)), max(normal.sum(), 1)
    return {
        "found": sum(bool(alarms[start:stop].any()) for start, stop in incidents),
        "false alarms": 1000 * np.ceil(wrong / JOIN).sum() / n_rows,
        "% flagged": 100 * wrong.sum() / n_rows,
    }


def _best(table: Any, budget: float) -> Any:
    def cost(key: tuple[str, float]) -> tuple[float, ...]:
        return -table.loc[key, "found"], table.loc[key, "false alarms"], SENSITIVITIES.index(key[1])

    allowed = table[(table["false alarms"] <= budget) & (table["found"] > 0)]
    return min(allowed.index.tolist(), key=cost, default=None)
