"""The table of experiments, and how each is kept in ``tsadlib/results/NAME.csv``.

An experiment is a function that measures one case, and a list of cases. Each module in ``SUBJECTS``
ends with its own::

    def trial(rows, seed):
        return {"f1": ...}      # or a list of such rows

    EXPERIMENTS = [Experiment("example", trial, grid(rows=[100, 1000], seed=range(3)))]

The file is saved after every case, so an interrupted run resumes.
"""

import itertools
import json
import os
import platform
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from joblib import Parallel, delayed

from tsadlib import results
from tsadlib.saving.atomic import write_atomically

SUBJECTS = [
    "smd",
    "alarms",
    "maflstm",
    "telemanom",
    "mscred",
    "oraclead",
    "published",
    "peers",
    "speed",
    "ratios",
    "gpu",
]
RESULTS = results.FOLDER
PROVENANCE = ["settings", "commit", "versions", "hardware"]
# The parts of the library that only some experiments run. All of them run the rest.
METHODS = ("maflstm", "telemanom", "mscred", "oraclead")
TOOLS = ("cli", "files", "findings", "report", "plots")
UNUSED = ("results", "exercises.py", "published.py", "contract.py")

Row = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """What one results file holds.

    Parameters
    ----------
    name : str
        The file is ``NAME.csv``.
    trial : callable
        ``trial(**case)`` returns one row of measurements, or a list of rows.
    cases : list of dict
        Strings and numbers that identify each case; they become the first columns.
    settings : callable
        ``settings(**case)`` returns what else the result depends on.
    uses : tuple of str
        Those of ``METHODS`` and ``TOOLS`` that it runs.
    packages : tuple of str
        Other distributions that it needs. Their versions are recorded.
    kept : list of dict
        Slow cases of a published recipe, which the library promises not to change. They outlive
        a change of code, and a setting that was added since.
    needs : {"", "idle", "gpu"}
        An idle machine, since it goes by the clock; or a GPU, and then it runs only when named.
    """

    name: str
    trial: Callable[..., Row | list[Row]]
    cases: Sequence[Row]
    settings: Callable[..., Row] = lambda **_: {}
    uses: Sequence[str] = ()
    packages: Sequence[str] = ()
    kept: Sequence[Row] = ()
    needs: str = ""

    @property
    def path(self) -> Path:
        return RESULTS / f"{self.name}.csv"

    def rows(self) -> list[Row]:
        """Return the file's rows as text, so that those carried over are written back unchanged."""
        if not self.path.exists():
            return []
        return pd.read_csv(self.path, dtype=str, keep_default_na=False).to_dict("records")

    def settings_text(self, case: Row) -> str:
        return json.dumps(self.settings(**case), sort_keys=True, default=str)


def experiments() -> dict[str, Experiment]:
    """Return every experiment by name; those that need an idle machine come last."""
    found = [each for name in SUBJECTS for each in import_module(f"benchmarks.{name}").EXPERIMENTS]
    return {each.name: each for each in sorted(found, key=lambda each: each.needs)}


def grid(**axes: Iterable[Any]) -> list[Row]:
    """Return every combination of the axes' values, the last axis changing fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def belongs(row: Row, case: Row) -> bool:
    return all(row.get(key) == str(value) for key, value in case.items())


def fault(experiment: Experiment, case: Row, rows: list[Row]) -> str:
    """Say why the file's rows cannot stand for this case, as far as they alone can show."""
    rows = [row for row in rows if belongs(row, case)]
    if not rows:
        return "not recorded"
    if any(row["commit"].endswith("+") for row in rows):
        return "recorded from uncommitted code"
    now = json.loads(experiment.settings_text(case))
    for then in (json.loads(row["settings"]) for row in rows):
        names = now.keys() & then.keys() if case in experiment.kept else now.keys() | then.keys()
        if changed := [name for name in sorted(names) if now.get(name, ...) != then.get(name, ...)]:
            return f"settings changed: {', '.join(changed)}"
    return ""


def stale(experiment: Experiment, since: str | None = None) -> list[tuple[Row, str]]:
    """Return the cases to run, each with why. Rows from commit ``since`` on count as up to date."""
    unused = {*METHODS, *TOOLS, *UNUSED} - {*experiment.uses}
    script = getattr(experiment.trial, "__module__", "").replace(".", "/") + ".py"
    code = ["tsadlib", script, *(f":!tsadlib/{part}" for part in unused)]

    @cache
    def outdated(commit: str) -> bool:
        if since and _git("merge-base", "--is-ancestor", since, commit).returncode == 0:
            return False
        return _git("diff", "--quiet", commit, "--", *code).returncode != 0

    rows, found = experiment.rows(), []
    for case in experiment.cases:
        commits = [row["commit"] for row in rows if belongs(row, case)]
        if why := fault(experiment, case, rows):
            found.append((case, why))
        elif case not in experiment.kept and any(map(outdated, commits)):
            found.append((case, "code changed"))
    return found


def record(
    experiment: Experiment, cases: Sequence[Row] | None = None, jobs: int = 1
) -> pd.DataFrame:
    """Run these cases, or else the stale ones, ``jobs`` at a time; return the measurements.

    The file is left in the order of the experiment's cases, and without rows of any others.
    """
    cases = [case for case, _ in stale(experiment)] if cases is None else cases
    rows = experiment.rows()
    origin = provenance(experiment.packages) if cases else {}
    run = Parallel(1 if experiment.needs else jobs, return_as="generator")
    done = run(delayed(experiment.trial)(**case) for case in cases)
    for number, (case, result) in enumerate(zip(cases, done, strict=True), start=1):
        rows = [row for row in rows if not belongs(row, case)]
        for measured in result if isinstance(result, list) else [result]:
            row = {key: str(value) for key, value in case.items()}
            row |= {key: _text(value) for key, value in measured.items()}
            rows.append(row | {"settings": experiment.settings_text(case)} | origin)
        _save(experiment, rows)
        print(f"{experiment.name}: {number}/{len(cases)} {case}", flush=True)
    if not rows:
        return pd.DataFrame()
    _save(experiment, rows)
    return pd.read_csv(experiment.path).drop(columns=PROVENANCE)


def provenance(packages: Iterable[str] = ()) -> Row:
    """Return the commit ("+" if the code differs from it), versions and hardware."""
    names = ["numpy", "scipy", "scikit-learn", "torch", *packages]
    versions = [f"python {platform.python_version()}", *(f"{n} {version(n)}" for n in names)]
    edited = _git("status", "--porcelain", "tsadlib", "benchmarks", ":!tsadlib/results").stdout
    gpu = [torch.cuda.get_device_name()] if torch.cuda.is_available() else []
    return {
        "commit": _git("rev-parse", "--short", "HEAD").stdout.strip() + "+" * bool(edited),
        "versions": "; ".join(versions),
        "hardware": "; ".join([_processor(), f"{os.cpu_count()} cores", platform.system(), *gpu]),
    }


def _git(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["git", "--no-optional-locks", "-C", str(Path(__file__).parent.parent), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def _processor() -> str:
    # On Linux, platform.processor() gives only the architecture.
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())


def _text(value: Any) -> str:
    if pd.isna(value) is True:  # None, or a metric that is undefined
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _save(experiment: Experiment, rows: list[Row]) -> None:
    table = pd.DataFrame(row for case in experiment.cases for row in rows if belongs(row, case))
    if len(table):
        columns = [*table.columns.drop(PROVENANCE), *PROVENANCE]
        text = table[columns].to_csv(index=False, lineterminator="\n")
        write_atomically(experiment.path, text.encode())
