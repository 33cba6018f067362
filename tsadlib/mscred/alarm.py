"""MSCRED's diagnosis of an event: how long the fault was."""

from collections.abc import Sequence

from tsadlib.inputs import Array
from tsadlib.mscred.equations import widest_scale


def describe_duration(peaks: Sequence[float], windows: Sequence[int]) -> dict[str, object]:
    """Name a fault's duration by the widest window that it filled: the first, last, or another.

    >>> describe_duration([0.6, 0.6, 0.3], windows=(10, 30, 60))
    {'duration': 'medium', 'scales': [10, 30]}
    """
    widest = widest_scale(peaks, windows)
    duration = "short" if widest == 0 else "long" if widest == len(windows) - 1 else "medium"
    return {"duration": duration, "scales": list(windows[: widest + 1])}


def diagnose(evidence: Array, length: int, windows: Sequence[int], echo: int) -> dict[str, object]:
    """Read each scale's peak in its first window of ``evidence`` alone: later rows hold echoes.

    An event that broke no cell, or outlasts the widest window and any echo, goes by its length.
    """
    peaks = [float(evidence[:window, scale].max()) for scale, window in enumerate(windows)]
    readable = any(peaks) and length < windows[-1] + echo
    filled = peaks if readable else [min(length / window, 1) for window in windows]
    return describe_duration(filled, windows) | {"peaks": peaks}
