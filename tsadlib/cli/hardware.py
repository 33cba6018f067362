"""The check of a device against the CPU that ``tsadlib verify --device`` prints."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

import tsadlib
from tsadlib import catalogue, datasets, metrics
from tsadlib.training.devices import choose_device

ROWS, CHANNELS = 5000, 8
ROUNDING = 1e-3  # of the largest score
LUCK = 0.1  # of AUC-ROC: two devices' rounding sends their training down different paths


@dataclass(frozen=True)
class Comparison:
    """One model on a device and on the CPU. ``difference`` is between scores of equal weights."""

    fit_seconds: float
    score_seconds: float
    auc: float
    cpu_fit_seconds: float
    cpu_score_seconds: float
    cpu_auc: float
    difference: float

    @property
    def passed(self) -> bool:
        return self.difference <= ROUNDING and self.auc >= self.cpu_auc - LUCK


def clocked(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Return the call's result, and its seconds by the clock."""
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def compare(name: str, device: str, n_rows: int, n_channels: int) -> Comparison:
    """Train and score a default model on the device, and again on the CPU."""
    data = datasets.make_shocked_waves(n_channels=n_channels, n_rows=2 * n_rows)
    kind = catalogue.find(name)
    measured: list[float] = []
    for where in ("cpu", device):
        kind(device=where, epochs=1, progress=False).fit(data.train[:400, :2])  # loads kernels
        # Both calls end by reading results back, so no work is left in a GPU's queue.
        model, fitting = clocked(kind(device=where, progress=False).fit, data.train)
        scores, scoring = clocked(model.decision_function, data.test)
        measured = [fitting, scoring, metrics.auc_roc(data.labels, scores), *measured]
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        expected = tsadlib.load(Path(folder, "model"), device="cpu").decision_function(data.test)
    measured.append(abs(scores - expected).max() / abs(expected).max())
    return Comparison(*measured)


def verify(device: str) -> None:
    """Print a line for each method; then raise ValueError if any failed."""
    chosen, failed = choose_device(device), []
    title = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else chosen
    print(f"{title}, and in brackets the CPU, on {ROWS:,} rows of {CHANNELS} channels")
    print(f"{'':10}{'fit (s)':>15}{'score (s)':>15}{'AUC-ROC':>15}{'difference':>12}", flush=True)
    for name in catalogue.METHODS:
        try:
            it = compare(name, str(chosen), ROWS, CHANNELS)
        except (RuntimeError, FloatingPointError) as error:  # the others may still work
            line, passed = f" {error}", False
        else:
            ours = it.fit_seconds, it.score_seconds, it.auc
            cpus = it.cpu_fit_seconds, it.cpu_score_seconds, it.cpu_auc
            pairs = (f"{a:.2f} ({b:.2f})".rjust(15) for a, b in zip(ours, cpus, strict=True))
            line, passed = f"{''.join(pairs)}{it.difference:12.1e}", it.passed
        print(f"{name:10}{line}  {'pass' if passed else 'FAIL'}", flush=True)
        failed += [name] * (not passed)
    if failed:
        raise ValueError(f"{', '.join(failed)} failed on {chosen}. Use the device cpu for now.")
    print("All pass: the same weights give the same scores, and training ranks the faults as well.")
