"""What each command does. All that can be checked is checked before any training."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

import tsadlib
from tsadlib.cli import models
from tsadlib.cli.output import say, show
from tsadlib.detector import Detector
from tsadlib.files import Recording, read
from tsadlib.files.decisions import decisions, set_aside
from tsadlib.files.notes import channel_name, count, listed
from tsadlib.findings import Findings
from tsadlib.inputs import as_table
from tsadlib.saving.atomic import check_output, write_atomically

Options = dict[str, Any]


def detect(
    file: Path,
    train: Path | None,
    train_rows: int | None,
    load: Path | None,
    form: str,
    report: Path | None,
    any_interval: bool,
    reading: Options,
    recipe: Options,
) -> None:
    """Print the events in a file."""
    if sum(source is not None for source in (train, train_rows, load)) != 1:
        raise ValueError(
            "Say what is normal, with exactly one of --train FILE, --train-rows N and --load MODEL."
        )
    if report is not None:
        check_output(report, "report")
    model = models.load(load, **recipe) if load else _new_model(reading, recipe)
    normal: Recording | None
    if train:
        normal, data = _read_both(train, file, reading)
    else:
        data = read(file, like=model if load else None, **reading)
        normal = None if load else _head(data, train_rows, spare=1)
    if not any_interval:
        _check_interval(data, model.interval_ if normal is None else normal.interval)
    if normal is not None:
        _train(model, normal, [normal, data] if train else [data], recipe)
        if train:
            data = replace(data, notes=data.notes + [f"{normal.name}: {n}" for n in normal.notes])

    with _naming(data.name):
        found = (Findings if report is None else tsadlib.Report)(
            model, data, trained_rows=train_rows or 0, training=normal
        )
    if load:
        _describe(data)
        say(f"Loaded {type(model).__name__} from {load.name}")
        _say_notes(found.decisions)
    show(found, form)
    if report is not None:
        import matplotlib

        matplotlib.use("agg")  # no window is opened, so a broken display must not matter
        cast("tsadlib.Report", found).save(report)
        say(f"Wrote the report to {report}")


def fit(
    file: Path, output: Path, train_rows: int | None, reading: Options, recipe: Options
) -> None:
    """Train on a file, and save the model."""
    check_output(output, "model")
    model = _new_model(reading, recipe)
    data = read(file, **reading)
    _train(model, _head(data, train_rows, spare=0), [data], recipe)
    model.set_aside_ = set_aside(model, data)  # so that --load can tell the file's rows and times
    model.save(output)
    say(f"Saved the model to {output}")


def demo(folder: Path, model: str | None) -> None:
    """Write a simulated transformer's files, and run ``detect`` on them."""
    from tsadlib.datasets.transformer import TRANSFORMER_CHANNELS, make_transformer

    data, recipe = make_transformer(), {"model": model} if model else {}
    rows = np.vstack([data.train, data.test]) * [20, 4, 6, 15] + [120, 25, 55, 0]
    times = pd.date_range("2026-01-01", periods=len(rows), freq="15min", name="time")
    table = pd.DataFrame(rows, times, TRANSFORMER_CHANNELS).round(2)
    normal, today, report = (folder / name for name in ("normal.csv", "today.csv", "report.html"))
    parts = {
        normal: table[: len(data.train)],
        today: table[len(data.train) :].assign(label=data.labels),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, part in parts.items():
        content = part.to_csv(lineterminator="\n").encode()
        if path.exists() and path.read_bytes() != content:
            raise ValueError(f"{path} exists and is not the demo's. Choose another --folder.")
        write_atomically(path, content)
    command = ["detect", today, "--train", normal, "--labels", "label", "--report", report]
    command += ["--model", model] if model else []
    say(f"Wrote a simulated power transformer's readings, with {len(data.events)} faults. Running:")
    say(f"  tsadlib {shlex.join(map(str, command))}")
    detect(today, normal, None, None, "table", report, False, {"labels": "label"}, recipe)


def _new_model(reading: Options, recipe: Options) -> Detector:
    model = models.make(**{name: value for name, value in recipe.items() if name != "treat"})
    if "commands" in reading and not model.takes_commands:
        raise ValueError("Only --model telemanom takes --commands; to the others they are sensors.")
    return model


def _read_both(train: Path, file: Path, reading: Options) -> tuple[Recording, Recording]:
    """A column that an option names may be in either file, but labels must be in the one judged."""
    normal = read(train, optional=["labels", "ignore", "keep"], **reading)
    data = read(file, like=normal, optional=["ignore", "keep"], **reading)
    if unknown := [name for name in data.absent if name in normal.absent]:
        raise ValueError(f"Neither {normal.name} nor {data.name} has a column {unknown[0]!r}.")
    return normal, data


def _describe(data: Recording) -> None:
    names = [channel_name(name) for name in data.sensors]
    say(f"{data.name}: {count(len(data), 'row')} of {count(len(names), 'sensor')}: {listed(names)}")
    _say_notes(data.notes)


def _say_notes(notes: list[str]) -> None:
    for note in notes:
        say(f"  {note}")


def _head(data: Recording, n_rows: int | None, spare: int) -> Recording:
    if n_rows is not None and n_rows + spare > len(data):
        left = ", and some must be left to judge" * spare
        raise ValueError(
            f"--train-rows is {n_rows:,}, but {data.name} has {len(data):,} rows{left}."
        )
    return data[:n_rows]


def _check_interval(data: Recording, trained: float | None) -> None:
    if trained and data.interval and not 0.8 < data.interval / trained < 1.25:
        raise ValueError(
            f"{data.name} has a row every {data.interval:g} s, but the sampling interval in "
            f"training was {trained:g} s, so every rhythm would look wrong. Resample one of them, "
            "or pass --any-interval."
        )


def _train(model: Any, normal: Recording, files: list[Recording], recipe: Options) -> None:
    """Describe the files, fit the model, and say what it decided."""
    with _naming(f"the training data from {normal.name}"):
        model.check_size(*normal.sensors.shape)
        models.treat(model, recipe.get("treat", ()), normal.sensors.columns.tolist())
    for data in files:
        _describe(data)
    if normal.labels is not None and normal.labels.any():
        say(f"  Training on {count(normal.labels.sum(), 'row')} labelled anomalous, labels unseen.")
    say(f"Training {type(model).__name__} on {count(len(normal), 'row')} of {normal.name}")
    # Numbered columns are matched by position, so the model must not take them for names.
    named = any(isinstance(name, str) for name in normal.sensors)
    table = as_table(normal.sensors)
    if not named and isinstance(model.preparation, dict):
        place = normal.sensors.columns.get_loc
        model.set_params(preparation={place(name): how for name, how in model.preparation.items()})
    model.fit(table if named else replace(table, names=None), commands=normal.commands)
    _say_notes(decisions(model, normal))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Put a file's name where the library's errors say ``X``."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"(?<!['\w])X(?!['\w])", lambda _: name, str(error))
        raise ValueError(message) from None
