"""Training a network for each channel, in several processes or on a cluster, through joblib."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from torch import nn

from tsadlib.inputs import Array
from tsadlib.threads import one_thread
from tsadlib.training import History, devices, progress_bar

GPU_WORKERS = 4
# Weights times rows read. A process starts in less time than it takes to train on this much.
WORTH_A_PROCESS = 7e10


def check_jobs(n_jobs: Any) -> None:
    """Refuse what joblib would not take as a number of processes."""
    if not isinstance(n_jobs, Integral | None) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of processes, or -1, not {n_jobs!r}.")


def count_workers(n_jobs: int, n_channels: int, device: torch.device, work: float) -> int:
    """Return how many processes to start; for ``n_jobs=-1``, only as many as repay it."""
    most = n_channels
    if n_jobs == -1:
        most = min(most, int(n_channels * work / WORTH_A_PROCESS))
        # One small network leaves a GPU mostly idle, but each process costs it memory.
        most = min(most, {"cpu": most, "cuda": GPU_WORKERS}.get(device.type, 1))
    return max(min(effective_n_jobs(n_jobs), most), 1)


def train_channels(
    make: Callable[[], nn.Module],
    teach: Callable[[Any, Array, bool], History],
    inputs: Iterable[Array],
    names: Sequence[str],
    *,
    rows_read: int,
    start: nn.Module | None = None,
    n_jobs: int,
    device: str,
    random_state: int | None,
    progress: bool,
) -> tuple[nn.Module, list[History]]:
    """Return the trained networks as an ``nn.ModuleList``, and their losses.

    Each channel has its own seed and one thread, so the result does not depend on ``n_jobs``.

    Parameters
    ----------
    make : callable
        Builds one untrained network.
    teach : callable
        Takes a network, its channel's inputs, and whether to show a bar; trains the network.
    inputs, names
        One for each channel. An error begins with its name.
    rows_read : int
        How many rows one channel's training reads in all, to tell whether processes repay it.
    start : nn.Module, optional
        A network whose weights every channel starts from.
    """
    chosen, count = devices.choose_device(device), len(names)
    first = start and _as_arrays(start)

    def job(channel: int, rows: Array, seed: int) -> tuple[dict[str, np.ndarray], History]:
        try:
            with devices.seeded(seed, chosen), one_thread(torch_too=True):
                network = make().to(chosen)
                if first:
                    network.load_state_dict({key: torch.tensor(w) for key, w in first.items()})
                losses = teach(network, rows, progress and count == 1)
        except (FloatingPointError, MemoryError, RuntimeError) as error:
            kind = FloatingPointError if isinstance(error, FloatingPointError) else RuntimeError
            raise kind(f"{names[channel]}: {error}") from error
        return _as_arrays(network, f"{channel}."), losses

    work = rows_read * sum(weights.numel() for weights in devices.build(make).parameters())
    jobs = map(delayed(job), range(count), inputs, devices.draw_seeds(random_state, count))
    done = Parallel(count_workers(n_jobs, count, chosen, work), return_as="generator")(jobs)
    bar = progress_bar(count, "channel", progress and count > 1)
    results = [result for result, _ in zip(done, bar, strict=True)]
    named = {name: array for weights, _ in results for name, array in weights.items()}
    networks = devices.restore_network(lambda: nn.ModuleList(make() for _ in names), named, device)
    return networks, [losses for _, losses in results]


def _as_arrays(network: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    """Dask cannot send an ``nn.LSTM``, and joblib would wait for it for ever."""
    return {name: w.cpu().numpy() for name, w in network.state_dict(prefix=prefix).items()}
