"""The time and memory of everything that a user waits for. It needs Linux, to read peak memory.

The series are noisy waves with a fault every 2,000 rows, on which nothing was tuned. Times are CPU
seconds on one thread, unless they are said to be by the clock.

speed has four parts. The training and the test series both have the stated size.

    python   fit, judge (scores, levels and events), one streamed row, save and load
    command  tsadlib fit and tsadlib detect --load on CSV files, from start to exit
    tools    the metrics, the file reader and the report
    imports  starting Python and importing, and tsadlib --help

Each case has a process of its own. Its megabytes are the most by which resident memory rose during
the call, less the result; for a command or an import, they are the whole process's peak. Models
have their default settings, except that the widest cases train for only a few steps, as the steps
column records. MSCRED's widest case is its limit of 256 channels.

speed_layer is the alarm layer's time as a share of the default model's scoring time: judge less
decision_function, over decision_function. A server's rows, repeated, raise far more alarms than
the waves do.

speed_state is tsadlib detect --load --state on ten new rows, against importing torch and pandas:
by the clock, in alternation, and the median of several turns.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import tsadlib
from benchmarks.meters import alone, in_turns, launched, python, watched
from benchmarks.record import METHODS, TOOLS, Experiment, Row, grid
from benchmarks.smd import default
from tsadlib import MAFLSTM, MSCRED, OracleAD, Report, Telemanom, baselines, datasets, metrics

MODELS = {
    kind.__name__: partial(default, kind, device="cpu")
    for kind in (Telemanom, MSCRED, OracleAD, MAFLSTM)
}
FEWEST = {"Telemanom": 1, "MSCRED": 2, "OracleAD": 2, "MAFLSTM": 1}
MOST = {"Telemanom": 400, "MSCRED": 256, "OracleAD": 400, "MAFLSTM": 400}
WIDE, WIDE_STEPS = 100, 2
STREAMED = 140  # rows: two of Telemanom's batches, and whole strides of MSCRED
IMPORTS = {
    "tsadlib --help": ["-m", "tsadlib", "--help"],
    "import tsadlib.metrics": ["-c", "import tsadlib.metrics"],
    "import tsadlib.baselines": ["-c", "import tsadlib.baselines"],
    "from tsadlib import MAFLSTM": ["-c", "from tsadlib import MAFLSTM"],
}
CHANNELS = 38  # as SMD has
TURNS, NEW_ROWS = 7, 10


def series(rows: int, channels: int, faults: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return noisy waves, and labels for the 40 rows in every 2,000 that a fault would lift."""
    time = np.arange(rows)
    values = np.sin(time[:, None] / np.random.default_rng(0).uniform(5, 30, channels))
    values += np.random.default_rng(1 + faults).normal(0, 0.1, values.shape)
    labels = (time % 2000 >= 1500) & (time % 2000 < 1540)
    values[:, 0] += 4 * faults * labels
    return values, labels


def write_csv(path: Path, values: np.ndarray, first: int = 0) -> Path:
    times = pd.Timestamp("2026-01-01") + pd.to_timedelta(first + np.arange(len(values)), "min")
    pd.DataFrame(values.round(4), times.rename("time")).add_prefix("sensor ").to_csv(path)
    return path


def schedule(method: str, steps: int) -> Row:
    return {"epochs": 1, "batches_per_epoch" if method == "MAFLSTM" else "steps": steps}


def warm_up(method: str) -> None:
    """Load the modules and kernels that only a process's first fit pays for."""
    rows = series(400, 2)[0]
    MODELS[method](**schedule(method, 1)).fit(rows).judge(rows)


def model_for(subject: str, channels: int = CHANNELS) -> tsadlib.Detector:
    if subject not in MODELS:
        return baselines.Mahalanobis()
    return MODELS[subject](**schedule(subject, WIDE_STEPS) if channels > WIDE else {})


def fit_and_save(method: str, rows: int, channels: int, path: Path) -> list[Row]:
    warm_up(method)
    model, train = model_for(method, channels), series(rows, channels)[0]
    return [
        watched("fit", lambda: model.fit(train))[1],
        watched("save", lambda: model.save(path))[1],
    ]


def load_and_judge(rows: int, channels: int, path: Path) -> list[Row]:
    test = series(rows, channels, faults=True)[0]
    model, loading = watched("load", lambda: tsadlib.load(path))
    stream, start = model.stream(), model.warmup_ + 1
    stream.update(test[: start - 1])
    stream.update(test[start - 1])
    later = test[start : start + STREAMED]
    _, streaming = watched("streamed row", lambda: [*map(stream.update, later)], calls=STREAMED)
    _, judging = watched("judge", lambda: model.judge(test), lambda it: it[0].nbytes + it[1].nbytes)
    return [loading, judging, streaming]


def through_python(method: str, rows: int, channels: int, folder: Path) -> list[Row]:
    fitting = alone(partial(fit_and_save, method, rows, channels, folder / "model.tsad"))
    return fitting + alone(partial(load_and_judge, rows, channels, folder / "model.tsad"))


def through_command(method: str, rows: int, channels: int, folder: Path) -> list[Row]:
    train = write_csv(folder / "train.csv", series(rows, channels)[0])
    test = write_csv(folder / "test.csv", series(rows, channels, faults=True)[0])
    settings = model_for(method, channels).get_params()
    defaults = getattr(tsadlib, method)().get_params()
    chosen = [f"--set={name}={v}" for name, v in settings.items() if v != defaults[name]]
    model, command = folder / "model.tsad", ["-m", "tsadlib"]
    return [
        launched("fit", *command, "fit", train, "-o", model, "--model", method, *chosen),
        launched("detect", *command, "detect", test, "--load", model, "--format", "csv"),
    ]


def tools(rows: int, channels: int, folder: Path) -> list[Row]:
    values, labels = series(rows, channels, faults=True)
    model = baselines.Mahalanobis().fit(series(2000, channels)[0])
    scores, alarms = model.decision_function(values), model.predict(values)
    path = write_csv(folder / "test.csv", values)
    evaluate = partial(metrics.evaluate, buffer=100)
    evaluate(labels[:2000], scores[:2000], alarms[:2000])  # loads scikit-learn's metrics
    times_and_values = 8 * rows + values.nbytes
    return [
        watched("read a CSV file", lambda: tsadlib.read(path), lambda _: times_and_values)[1],
        watched("all metrics", lambda: evaluate(labels, scores, alarms))[1],
        watched("report", lambda: Report(model, values).html(), len)[1],
    ]


def trial(part: str, subject: str, rows: int, channels: int) -> Row | list[Row]:
    if part == "imports":
        return launched("start", *IMPORTS[subject])
    with TemporaryDirectory() as folder:
        if part == "tools":
            return alone(partial(tools, rows, channels, Path(folder)))
        through = through_python if part == "python" else through_command
        steps = WIDE_STEPS if channels > WIDE else "default"
        return [row | {"steps": steps} for row in through(subject, rows, channels, Path(folder))]


def cases(part: str) -> list[Row]:
    """Reach each extreme of size, without taking their product."""
    if part == "imports":
        return grid(part=[part], subject=IMPORTS, rows=[0], channels=[0])
    found = []
    for subject in ["Mahalanobis"] if part == "tools" else MODELS:
        sizes = [(2000, FEWEST.get(subject, 1)), (100_000, 4)]
        if part != "command" or subject == "MAFLSTM":  # the command line's default
            sizes += [(1_000_000, 4), (2000, MOST.get(subject, 400))]
        for rows, channels in sizes:
            found.append({"part": part, "subject": subject, "rows": rows, "channels": channels})
    return found


def layer(data: str, rows: int) -> Row:
    if data == "waves":
        train, test = series(25_000, CHANNELS)[0], series(rows, CHANNELS, faults=True)[0]
    else:
        server = datasets.load_smd(data.removeprefix("SMD "))
        train, test = server.train, np.resize(server.test, (rows, CHANNELS))
    model = model_for("MAFLSTM").fit(train)
    calls = partial(model.decision_function, test), partial(model.judge, test)
    (_, (_, _, events)), (scoring, judging) = in_turns(*calls, turns=2)
    times = {"score_seconds": scoring, "judge_seconds": judging}
    return {"events": len(events), **times, "share": (judging - scoring) / scoring}


def state(subject: str) -> Row:
    known, rows = 2000, series(4000, CHANNELS)[0]
    with TemporaryDirectory() as folder:
        model, new, saved = (Path(folder, name) for name in ("model.tsad", "new.csv", "state"))
        python(
            "-m", "tsadlib", "fit", write_csv(new, rows[:known]), "-o", model, "--model", subject
        )
        detect = ["-m", "tsadlib", "detect", new, "--load", model, "--state", saved]
        write_csv(new, rows[known : known + 1000], known)
        python(*detect)  # starts the state
        starts, turns = range(known + 1000, len(rows), NEW_ROWS), []
        for first in starts[:TURNS]:
            write_csv(new, rows[first : first + NEW_ROWS], first)
            turns.append([python(*call)[1] for call in (detect, ["-c", "import torch, pandas"])])
        write_csv(new, rows[starts[TURNS] : starts[TURNS + 1]], starts[TURNS])
        loads_torch = launched("detect", *detect)["loads_torch"]
    ours, importing = np.median(turns, axis=0)
    times = {"seconds": ours, "import_seconds": importing, "ratio": ours / importing}
    return times | {"loads_torch": loads_torch}


def settings(subject: str = "MAFLSTM", channels: int = CHANNELS, **_: Any) -> Row:
    return {} if subject in IMPORTS else model_for(subject, channels).get_params()


EXPERIMENTS = [
    Experiment(
        "speed",
        trial,
        [case for part in ("imports", "python", "tools", "command") for case in cases(part)],
        settings,
        uses=METHODS + TOOLS,
    ),
    Experiment(
        "speed_layer",
        layer,
        grid(data=["waves", "SMD 2-2"], rows=[1_000_000]),
        settings,
        uses=["maflstm"],
    ),
    Experiment(
        "speed_state",
        state,
        grid(subject=["MAFLSTM", "Mahalanobis"]),
        settings,
        uses=["maflstm", *TOOLS],
        needs="idle",
    ),
]
