"""From the options to a detector."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tsadlib
from tsadlib.catalogue import find
from tsadlib.cli.options import DEFAULT_MODEL, NAMES
from tsadlib.detector import Detector
from tsadlib.files.habits import ENOUGH
from tsadlib.files.notes import listed
from tsadlib.files.recording import Recording
from tsadlib.files.roles import find_column
from tsadlib.preparation.treatments import TREATMENTS, asked_treatments


def make(model: str = DEFAULT_MODEL, window: int | None = None, **recipe: Any) -> Detector:
    """Return an unfitted detector.

    >>> make("z-score", sensitivity=2.0, settings=["smoothing=5"])
    ZScore(sensitivity=2.0, smoothing=5)
    """
    asked = re.sub(r"[-_ ]", "", model.lower())
    for kind, name in NAMES.items():
        if asked in (name, kind.lower()):
            detector = find(kind)()
            windows = {} if window is None else detector.window_settings(window)
            return _configure(detector, windows | _settings(detector, **recipe))
    raise ValueError(f"There is no model {model!r}. Choose from {', '.join(NAMES.values())}.")


def load(path: Path, device: str = "auto", **recipe: Any) -> Detector:
    """Return a saved detector, with any new settings of its alarm."""
    detector = tsadlib.load(path, device)
    if not isinstance(detector, Detector):
        raise ValueError(f"{path.name} holds a stream, not a model.")
    if "model" in recipe and type(make(recipe.pop("model"))) is not type(detector):
        raise ValueError(f"{path.name} holds a {type(detector).__name__} model; leave out --model.")
    fixed = sorted({"window", "seed", "treat"} & set(recipe))
    settings = {} if fixed else _settings(detector, **recipe)
    if fixed := fixed or sorted(set(settings) - detector.live_settings):
        name = "preparation" if fixed[0] == "treat" else fixed[0]
        raise ValueError(f"A saved model's {name} cannot change. Fit a new model with it.")
    _configure(detector, settings).check_fitted()
    return detector


def treat(detector: Detector, wishes: Sequence[str], columns: list[Any]) -> None:
    """Overrule the preparation for some columns, and check it."""
    chosen = {}
    for wish in wishes:
        name, equals, how = wish.rpartition("=")
        if not equals or not set(how.lower().replace(" ", "").split("+")) <= set(TREATMENTS):
            raise ValueError(
                f"--treat takes COLUMN=HOW, where HOW is {', '.join(TREATMENTS)}, or several "
                f"joined by '+', not {wish!r}."
            )
        if (column := find_column(name, columns)) is None:
            raise ValueError(
                f"--treat names {name!r}, but the sensors are {listed(columns, 12)}. "
                "--keep makes a sensor of a column that was left out."
            )
        chosen[column] = how.lower()
    asked = asked_treatments(detector.preparation, columns)
    if chosen:
        others = {columns[i]: "+".join(words) for i, words in asked.items()}
        detector.set_params(preparation=others | chosen)


def check_interval(data: Recording, trained: float | None) -> None:
    """Refuse another sampling interval than in training, if the file has the rows to show it."""
    shown = data.interval if len(data) >= ENOUGH else None
    if trained and shown and not 0.8 < shown / trained < 1.25:
        raise ValueError(
            f"{data.name} has a row every {shown:g} s, but the sampling interval in "
            f"training was {trained:g} s, so every rhythm would look wrong. Pass --every "
            f"{max(trained, shown):g}s in training and here, or --any-interval."
        )


def _settings(
    detector: Detector,
    sensitivity: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    settings: tuple[str, ...] = (),
) -> dict[str, Any]:
    known = detector.get_params()
    if sensitivity is not None and "sensitivity" not in known:
        message = f"{type(detector).__name__} has no --sensitivity."
        if {"p", "s_min"} <= set(known):
            more = f"--set p={known['p'] / 2:g}"
            message += f" For more alarms use {more}; for fewer, raise p or s_min."
        raise ValueError(message)
    # A baseline has no use for a seed or a device, and a script may pass them to every model.
    general = {"sensitivity": sensitivity, "random_state": seed, "device": device}
    chosen = {name: value for name, value in general.items() if name in known and value is not None}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, such as smoothing=5, not {setting!r}.")
        chosen[name] = _literal(value)
    return chosen


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _configure(detector: Detector, settings: dict[str, Any]) -> Detector:
    known = detector.get_params()
    try:
        return detector.set_params(**settings)
    except ValueError as error:
        if not str(error).startswith("Invalid parameter"):  # scikit-learn's words
            raise
        unknown = next(name for name in settings if name not in known)
        raise ValueError(
            f"{type(detector).__name__} has no setting {unknown!r}. It has {', '.join(known)}."
        ) from None
