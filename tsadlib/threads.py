"""Running small jobs on one thread.

Threads that share a small matrix product spend their time waiting for each other. When another
program has the cores, each wait lasts a turn of the scheduler, and training can take a hundred
times as long. One thread also rounds its sums alike, however many cores the machine has.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from threadpoolctl import ThreadpoolController

SMALL_NETWORK = 250_000  # weights

# NumPy's limit belongs to the process, so the first caller sets it and the last one lifts it.
_lock, _limit, _callers = Lock(), ExitStack(), list[None]()
# Counting weights takes longer than scoring a row.
_sizes = WeakKeyDictionary[Any, int]()


def is_small(network: Any) -> bool:
    """Say whether a network, or each of a list of them, is too small to repay threads.

    >>> from torch import nn
    >>> is_small(nn.LSTM(38, 32)), is_small(nn.LSTM(38, 512))
    (True, False)
    """
    if network not in _sizes:
        parts = network if isinstance(network, Iterable) else [network]
        _sizes[network] = max(sum(w.numel() for w in part.parameters()) for part in parts)
    return _sizes[network] < SMALL_NETWORK


@contextmanager
def one_thread(torch_too: bool = False) -> Iterator[None]:
    """Hold NumPy and SciPy, and torch if asked, to one thread; put their settings back after."""
    with ExitStack() as stack:
        with _lock:
            if not _callers:
                _limit.enter_context(_blas().limit(limits=1))
            _callers.append(None)
        stack.callback(_leave)
        if torch_too and (count := sys.modules["torch"].get_num_threads()) > 1:
            stack.callback(sys.modules["torch"].set_num_threads, count)
            sys.modules["torch"].set_num_threads(1)  # a limit on OpenMP would not hold MKL
        yield


def _leave() -> None:
    with _lock:
        _callers.pop()
        if not _callers:
            _limit.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
