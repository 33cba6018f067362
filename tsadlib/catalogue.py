"""The one table of our detectors, and the classes that a saved file may name."""

from importlib import import_module
from typing import Any

# Each detector's class, its module, and its name on the command line. The first is the default.
DETECTORS = {
    "MAFLSTM": ("maflstm.detector", "maflstm"),
    "Telemanom": ("telemanom.detector", "telemanom"),
    "MSCRED": ("mscred.detector", "mscred"),
    "OracleAD": ("oraclead.detector", "oraclead"),
    "Mahalanobis": ("baselines", "mahalanobis"),
    "ZScore": ("baselines", "zscore"),
    "OutOfLimits": ("baselines", "limits"),
    "PCAError": ("baselines", "pca"),
    "NearestNeighbour": ("baselines", "nearest"),
    "RandomScore": ("baselines", "random"),
}
BASELINES = [name for name, (module, _) in DETECTORS.items() if module == "baselines"]
METHODS = [name for name in DETECTORS if name not in BASELINES]

_defined: dict[str, type] = {}


class State:
    """The base of what can be saved: detectors, streams, and the dataclasses that they hold.

    A dataclass's fields may be arrays, numbers, text, times, lists, dicts and other states.

    >>> from dataclasses import dataclass
    >>> @dataclass
    ... class Total(State):
    ...     value: float = 0.0
    >>> find(label(Total)) is Total
    True
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _defined[label(cls)] = cls


def label(kind: type) -> str:
    """Return a class's name in a file. A reader's includes its module, so it never shadows ours."""
    ours = kind.__module__.startswith("tsadlib.")
    return kind.__name__ if ours else f"{kind.__module__}.{kind.__name__}"


def find(name: str) -> Any:
    """Return the class of that label. No module is imported but ours."""
    home = {"Monitor": "findings.monitor"} | {kind: row[0] for kind, row in DETECTORS.items()}
    import_module(f"tsadlib.{home.get(name, 'detector')}")
    if name in _defined:
        return _defined[name]
    # A reader's class may have moved, as from a notebook to a module.
    short = name.rpartition(".")[2]
    moved = [kind for key, kind in _defined.items() if "." in name and key.endswith(f".{short}")]
    if len(moved) != 1:
        raise ValueError(f"It needs the class {name!r}. Define or import that class first.")
    return moved[0]
