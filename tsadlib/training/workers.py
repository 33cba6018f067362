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


def check_jobs(n_jobs: Any) -> None:
    """Refuse what joblib would not take as a number of processes."""
    if not isinstance(n_jobs, Integral | None) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of processes, or -1, not {n_jobs!r}.")


def count_workers(n_jobs: int, n_channels: int, device: torch.device, brief: bool) -> int:
    """Return how many processes to start; for ``n_jobs=-1``, only as many as repay it."""
    most = n_channels
    if n_jobs == -1:
        # A process takes as long to start as several brief schedules take to run.
        most = most // 4 if brief else most
        # One small network leaves a GPU mostly idle, but each process costs it memory.
        most = min(most, {"cpu": most, "cuda": GPU_WORKERS}.get(device.type, 1))
    return max(min(effective_n_jobs(n_jobs), most), 1)


def train_channels(
    make: Callable[[], nn.Module],
    teach: Callable[[Any, Array, bool], History],
    inputs: Iterable[Array],
    names: Sequence[Any],
    *,
    brief: bool,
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
        One for each channel. An error names its channel.
    brief : bool
        Whether a channel trains in about a second.
    """
    chosen, count = devices.choose_device(device), len(names)

    def job(channel: int, rows: Array, seed: int) -> tuple[dict[str, np.ndarray], History]:
        try:
            with devices.seeded(seed, chosen), one_thread(torch_too=True, training=True):
                network = make().to(chosen)
                losses = teach(network, rows, progress and count == 1)
        except (FloatingPointError, MemoryError, RuntimeError) as error:
            kind = FloatingPointError if isinstance(error, FloatingPointError) else RuntimeError
            raise kind(f"Channel {names[channel]!r}: {error}") from error
        # Arrays, because Dask cannot send an nn.LSTM, and joblib would wait for it for ever.
        weights = network.state_dict(prefix=f"{channel}.")
        return {name: tensor.cpu().numpy() for name, tensor in weights.items()}, losses

    jobs = map(delayed(job), range(count), inputs, devices.draw_seeds(random_state, count))
    done = Parallel(count_workers(n_jobs, count, chosen, brief), return_as="generator")(jobs)
    bar = progress_bar(count, "channel", progress and count > 1)
    results = [result for result, _ in zip(done, bar, strict=True)]
    named = {name: array for weights, _ in results for name, array in weights.items()}
    networks = devices.restore_network(lambda: nn.ModuleList(make() for _ in names), named, device)
    return networks, [losses for _, losses in results]
