"""Measuring time and memory. Memory is read from Linux's account of the process."""

import ctypes
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.record import Row


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[Any, float]:
    """Return the call's result and its least time, in CPU seconds on one thread."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = call()
            seconds.append(time.process_time() - start)
    return result, min(seconds)


def in_turns(*calls: Callable[[], Any], turns: int) -> tuple[list[Any], list[float]]:
    """Time the calls in alternation; return each one's result, and each one's least time."""
    results, seconds = zip(*(timed(call) for _ in range(turns) for call in calls), strict=True)
    return list(results[: len(calls)]), [min(seconds[i :: len(calls)]) for i in range(len(calls))]


def ratio(plain: float, ours: float) -> Row:
    return {"plain_seconds": plain, "our_seconds": ours, "speed_up": plain / ours}


def megabytes(name: str, status: str | None = None) -> float:
    status = status or Path("/proc/self/status").read_text()
    return int(re.findall(rf"{name}:\s*(\d+)", status)[0]) * 1024 / 1e6


def watched(
    task: str, call: Callable[[], Any], size: Callable[[Any], int] = lambda _: 0, calls: int = 1
) -> tuple[Any, Row]:
    """Return the call's result, its time, and its memory beyond the result's ``size`` in bytes."""
    ctypes.CDLL(None).malloc_trim(0)  # or the call could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets this process's earlier peak
    before = megabytes("VmRSS")
    result, seconds = timed(call)
    rise = max(megabytes("VmHWM") - before - size(result) / 1e6, 0)
    return result, {"task": task, "seconds": seconds / calls, "megabytes": rise}


def alone(call: Callable[[], Any], start: str = "fork") -> Any:
    """Run in a process of its own, so that no memory freed earlier is there to be reused."""
    with ProcessPoolExecutor(1, get_context(start)) as pool:
        return pool.submit(call).result()


def python(*arguments: Any) -> tuple[str, float]:
    """Run Python on one thread; return its standard error, and its seconds by the clock."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    done = subprocess.run(command, env=one_thread, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return done.stderr, time.perf_counter() - start


def launched(task: str, *arguments: Any) -> Row:
    """Run Python to its exit, and return its time and memory, and whether it loaded torch."""
    # A child's resource usage starts from its parent's peak, so it reports its own.
    report = "print(open('/proc/self/status').read(), 'torch' in sys.modules, file=sys.stderr)"
    code = f"import atexit, runpy, sys; atexit.register(lambda: {report}); "
    kind, target, *rest = map(str, arguments)
    code += target if kind == "-c" else f"runpy.run_module({target!r}, run_name='__main__')"
    before = sum(os.times()[2:4])
    said, _ = python("-c", code, *rest)
    return {
        "task": task,
        "seconds": sum(os.times()[2:4]) - before,
        "megabytes": megabytes("VmHWM", said),
        "loads_torch": said.split()[-1],
    }
