"""What each command does. All that can be checked is checked before any training."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

import tsadlib
from tsadlib.cli import models, running
from tsadlib.cli.options import NAMES
from tsadlib.cli.output import describe, say, say_notes, show, write
from tsadlib.detector import Detector
from tsadlib.files import Recording, read
from tsadlib.files.decisions import decisions, set_aside
from tsadlib.files.notes import count
from tsadlib.findings import Findings, comparison
from tsadlib.findings.training import FOLDS, check_history, train
from tsadlib.saving.atomic import check_output, write_atomically

Options = dict[str, Any]


@dataclass
class Source:
    """Where to learn what is normal. With none of these, from the judged file itself."""

    files: list[Path]
    n_rows: int | None = None
    model: Path | None = None
    state: Path | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.files, self.n_rows, self.model))) > 1:
            raise ValueError("Give at most one of --train FILE, --train-rows N and --load MODEL.")
        if self.state and not self.model:
            raise ValueError("--state needs --load, with a model from tsadlib fit.")

    def read(self, file: Path, reading: Options) -> tuple[list[Recording], Recording]:
        """Return the training runs, and the file to judge, which must hold any labels."""
        if not self.files:
            data = read(file, **reading)
            return [_head(data, self.n_rows, spare=1)] if self.n_rows else [], data
        normal = _read_runs(self.files, reading, ["labels", "ignore", "keep"])
        data = read(file, like=normal[0], optional=["ignore", "keep"], **reading)
        if unknown := [name for name in data.absent if name in normal[0].absent]:
            raise ValueError(
                f"Neither {normal[0].name} nor {data.name} has a column {unknown[0]!r}."
            )
        if any(file.samefile(other) for other in self.files):
            raise ValueError(
                f"A model finds little in the rows that it learned from. Leave out --train {file}: "
                "with no training file, each part is judged by a model of the others."
            )
        return normal, data


def detect(
    file: Path,
    source: Source,
    form: str,
    report: Path | None,
    any_interval: bool,
    reading: Options,
    recipe: Options,
) -> int:
    """Print the events in a file, and return their number."""
    if report is not None:
        if source.state:
            raise ValueError("A report needs the whole series, so it cannot go with --state.")
        check_output(report, "report")
    model = models.load(source.model, **recipe) if source.model else _new_model(reading, recipe)
    if source.state:
        return running.go_on(file, model, source.state, form, any_interval, reading)
    normal, data = (
        ([], read(file, like=model, **reading)) if source.model else source.read(file, reading)
    )
    history = not (normal or source.model)
    if not (any_interval or history):
        models.check_interval(data, normal[0].interval if normal else model.interval_)
    if normal:
        _train(model, normal, [*normal, data] if source.files else [data], recipe)
    elif history:
        models.treat(model, recipe.get("treat", ()), data.sensors.columns.tolist())
        with _naming(data.name):
            check_history(model, data)
        describe(data, data.notes)
        say(f"Training {type(model).__name__} {FOLDS} times, each without the part that it judges")
    if source.files:
        others = [f"{run.name}: {note}" for run in normal for note in run.notes]
        data = replace(data, notes=data.notes + others)

    with _naming(data.name):
        found = (Findings if report is None else tsadlib.Report)(
            model,
            data,
            trained_rows=source.n_rows or 0,
            training=normal[0] if len(normal) == 1 else None,
            cross_fit=history,
        )
    if source.model:
        describe(data, data.notes)
        say(f"Loaded {type(model).__name__} from {source.model.name}")
    say_notes(found.decisions * (not normal))
    metrics = [f"  {name:<24}{value}" for name, value in found.evaluate().items()]
    show(found.events, [found.summary(), *metrics], form, data.timed)
    if report is not None:
        cast("tsadlib.Report", found).save(report)
        say(f"Wrote the report to {report}")
    return len(found.events)


def fit(
    files: list[Path], output: Path, train_rows: int | None, reading: Options, recipe: Options
) -> None:
    """Train on one file or several, and save the model."""
    check_output(output, "model")
    model, runs = _new_model(reading, recipe), _read_runs(files, reading, [])
    _train(model, [_head(data, train_rows, spare=0) for data in runs], runs, recipe)
    if len(runs) == 1:  # so that --load can tell the file's rows and times
        model.set_aside_ = set_aside(model, runs[0])
    model.save(output)
    say(f"Saved the model to {output}")


def compare(
    file: Path, source: Source, budget: float, names: list[str], reading: Options, recipe: Options
) -> None:
    """Print what each model finds at what cost, and the command for the best."""
    if "labels" not in reading:
        raise ValueError("compare needs --labels, with the column that marks known incidents.")
    names = names or [NAMES[kind] for kind in comparison.CANDIDATES]
    made = [(name, models.make(name, **recipe)) for name in names]
    chosen = dict(sorted(made, key=lambda pair: comparison.ORDER.index(type(pair[1]).__name__)))
    normal, data = source.read(file, reading)
    models.check_interval(data, normal[0].interval if normal else None)
    describe(data, data.notes)
    say(f"Training {', '.join(chosen)}{f', each {FOLDS} times' * (not normal)}")
    runs, n_rows = normal * bool(source.files), source.n_rows or 0
    result = comparison.compare(data, *runs, models=chosen, trained_rows=n_rows, budget=budget)
    lines = [result.table.to_string(float_format="{:.1f}".format), ""]
    lines += ["False alarms are counted in 1,000 normal rows.", *result.notes]
    if result.best is None:
        lines.append(f"No model finds an incident within a --budget of {budget:g}.")
    else:
        name, level = result.best
        options = {"train": source.files, "train_rows": source.n_rows} | reading | recipe
        options |= {"model": name, "sensitivity": None if level == 1 else f"{level:g}"}
        lines.append(f"The best within a --budget of {budget:g}:\n  {_command(file, options)}")
    write(sys.stdout, "\n".join(lines) + "\n")


def _command(file: Path, options: Options) -> str:
    words = ["tsadlib", "detect", f"./{file}" if str(file).startswith("-") else str(file)]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given] * (given is not None):
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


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
    command = _command(today, {"train": normal, "labels": "label", "report": report} | recipe)
    say(f"Wrote a simulated power transformer's readings, with {len(data.events)} faults. Running:")
    say(f"  {command}")
    detect(today, Source([normal]), "table", report, False, {"labels": "label"}, recipe)


def _new_model(reading: Options, recipe: Options) -> Detector:
    model = models.make(**{name: value for name, value in recipe.items() if name != "treat"})
    if "commands" in reading and not model.takes_commands:
        raise ValueError("Only --model telemanom takes --commands; to the others they are sensors.")
    return model


def _read_runs(files: list[Path], reading: Options, optional: list[str]) -> list[Recording]:
    """Read files with the columns of the first, and with the operating modes of any."""
    first = read(files[0], optional=optional, **reading)
    lacking = ["labels", "ignore", "keep"]
    runs = [first, *(read(file, like=first, optional=lacking, **reading) for file in files[1:])]
    if modes := sorted({mode for run in runs for mode in run.modes} - set(first.modes)):
        like = replace(first, sensors=first.sensors.assign(**dict.fromkeys(modes, 0.0)))
        runs = [read(file, like=like, optional=lacking, **reading) for file in files]
    for run in runs:
        models.check_interval(run, first.interval)
    return runs


def _head(data: Recording, n_rows: int | None, spare: int) -> Recording:
    if n_rows is not None and n_rows + spare > len(data):
        left = ", and some must be left to judge" * spare
        raise ValueError(
            f"--train-rows is {n_rows:,}, but {data.name} has {len(data):,} rows{left}."
        )
    return data[:n_rows]


def _train(model: Any, normal: list[Recording], files: list[Recording], recipe: Options) -> None:
    """Describe the files, fit the model, and say what it decided."""
    longest = max(normal, key=len)
    with _naming(f"the training data from {longest.name}"):
        model.check_size(*longest.sensors.shape)
        models.treat(model, recipe.get("treat", ()), longest.sensors.columns.tolist())
    for data in files:
        describe(data, data.notes)
    if labelled := sum(data.labels.sum() for data in normal if data.labels is not None):
        say(f"  Training on {count(labelled, 'row')} labelled anomalous, labels unseen.")
    used = [data for data in normal if len(data) >= model.rows_needed()]
    names, kind = ", ".join(data.name for data in used), type(model).__name__
    say(f"Training {kind} on {count(sum(map(len, used)), 'row')} of {names}")
    train(model, *normal)
    for data in (normal[number] for number in model.skipped_runs_):
        needs = f"{kind} needs {model.rows_needed():,}"
        say(f"  Skipped {data.name}: it has {count(len(data), 'row')}, and {needs}.")
    say_notes(decisions(model, normal[0] if len(normal) == 1 else None))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Put a file's name where the library's errors say ``X``."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"(?<!['\w])X(?!['\w])", lambda _: name, str(error))
        raise ValueError(message) from None
