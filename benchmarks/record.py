"""Run the cases of a benchmark and keep them in ``tsadlib/results/NAME.csv``.

A script is a function that measures one case, and a list of cases::

    def trial(rows, seed):
        return {"f1": ...}      # or a list of such rows

    if __name__ == "__main__":
        args = parser(__doc__).parse_args()
        cases = grid(rows=[100, 1000], seed=range(3))
        print(record("example", trial, cases, {"buffer": 100}, fresh=args.fresh, jobs=args.jobs))

The file is saved after every case, so a second run does only what is missing.
"""

import argparse
import itertools
import json
import os
import platform
import subprocess
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from tsadlib import results
from tsadlib.saving.atomic import write_atomically

RESULTS = results.FOLDER
PROVENANCE = ["settings", "commit", "versions", "hardware"]

Row = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    """Return a command line with the options that every benchmark has."""
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("--fresh", action="store_true", help="rerun cases already recorded")
    options.add_argument("--jobs", type=int, default=1, help="cases to run at once")
    return options


def grid(**axes: Iterable[Any]) -> list[Row]:
    """Return every combination of the axes' values, the last axis changing fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """Return the call's result and its least time, in CPU seconds on one thread."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = call()
            seconds.append(time.process_time() - start)
    return result, min(seconds)


def provenance(packages: Iterable[str] = ()) -> Row:
    """Return the commit ("+" if the library differs from it), versions and hardware."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(Path(__file__).parent.parent)]
        return subprocess.run([*command, *arguments], capture_output=True, text=True).stdout.strip()

    names = ["numpy", "scipy", "scikit-learn", "torch", *packages]
    versions = [f"python {platform.python_version()}", *(f"{n} {version(n)}" for n in names)]
    edited = "+" if git("status", "--porcelain", "tsadlib", ":!tsadlib/results") else ""
    return {
        "commit": git("rev-parse", "--short", "HEAD") + edited,
        "versions": "; ".join(versions),
        "hardware": f"{_processor()}; {os.cpu_count()} cores; {platform.system()}",
    }


def _processor() -> str:
    # On Linux, platform.processor() gives only the architecture.
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())


def record(
    name: str,
    trial: Callable[..., Row | list[Row]],
    cases: Iterable[Row] = ({},),
    settings: Row | Callable[..., Row] | None = None,
    *,
    packages: Iterable[str] = (),
    fresh: bool = False,
    jobs: int = 1,
) -> pd.DataFrame:
    """Call ``trial(**case)`` for each case that is not yet recorded with these settings.

    Parameters
    ----------
    name : str
        The file is ``results/NAME.csv``. Its rows for other cases are kept.
    trial : callable
        Returns one row of measurements, or a list of rows. A ``hardware`` entry (a GPU, say)
        replaces the description of this machine.
    cases : iterable of dict
        Strings and numbers that identify a case; they become the first columns.
    settings : dict or callable, optional
        What else the result depends on, or a function of ``**case`` that returns it. A case
        that was recorded with other settings is run again.
    packages : iterable of str
        Distributions whose versions are recorded besides the usual ones.
    fresh : bool
        Run every case again, as is needed after a change of code.
    jobs : int
        Cases to run at once, in separate processes.

    Returns
    -------
    DataFrame
        The whole file, without the columns of settings and provenance.
    """
    path = RESULTS / f"{name}.csv"
    rows = []
    if path.exists():
        # As text, so that rows which are only carried over are written back unchanged.
        rows = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")

    def settings_of(case: Row) -> str:
        chosen = settings(**case) if callable(settings) else settings
        return json.dumps(chosen or {}, sort_keys=True, default=str)

    def belongs(row: dict[Any, Any], case: Row) -> bool:
        return all(row.get(key) == str(value) for key, value in case.items())

    def recorded(case: Row) -> bool:
        return any(belongs(row, case) and row["settings"] == settings_of(case) for row in rows)

    missing = [case for case in cases if fresh or not recorded(case)]
    origin = provenance(packages)
    done = Parallel(jobs, return_as="generator")(delayed(trial)(**case) for case in missing)
    for number, (case, result) in enumerate(zip(missing, done, strict=True), start=1):
        rows = [row for row in rows if not belongs(row, case)]
        for measured in result if isinstance(result, list) else [result]:
            row = {key: str(value) for key, value in case.items()}
            row |= {"settings": settings_of(case)} | origin
            rows.append(row | {key: _text(value) for key, value in measured.items()})
        _save(pd.DataFrame(rows), path)
        print(f"{name}: {number}/{len(missing)} {case}", flush=True)
    return pd.read_csv(path).drop(columns=PROVENANCE)


def _text(value: Any) -> str:
    if pd.isna(value) is True:  # None, or a metric that is undefined
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _save(table: pd.DataFrame, path: Path) -> None:
    columns = [*table.columns.drop(PROVENANCE), *PROVENANCE]
    write_atomically(path, table[columns].to_csv(index=False, lineterminator="\n").encode())
