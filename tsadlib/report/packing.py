"""The numbers that the page's script draws: thinned to a budget, and compressed."""

import zlib
from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from tsadlib.events import event_rows, runs
from tsadlib.inputs import Array
from tsadlib.report.evidence import MARGIN, Exhibits, extremes

MOST_POINTS = 1_200_000  # rows times channels; a point takes up to 11 bytes
WORST = 10  # events, whose rows a channel keeps even before those of its own
READING_DIGITS, OTHER_DIGITS = 5, 1.5  # kept below a line's typical step from row to row


def packed(shown: Exhibits) -> dict[str, Any]:
    """Return all that ``viewer.js`` needs. The score's trace comes after the sensors'."""
    data, spans = shown.data, [shown.found.spans[number] for number in shown.worst]
    budget, blamed = MOST_POINTS // (len(shown.names) + 1), [shown.channels(e) for e in spans]
    traces, used = [], np.zeros(len(data), dtype=bool)
    used[:: 10 ** max(len(str(len(data))) - 5, 0)] = True  # the axis has its ticks at round rows
    for i, title in enumerate([*shown.titles, "Score"]):
        is_score = i == len(shown.titles)
        lines = shown.lines(None if is_score else i)
        filled = np.zeros(len(data), dtype=bool) if is_score else data.filled[:, i]
        own = [event for event, its in zip(spans, blamed, strict=True) if is_score or i in its]
        main = next(iter(lines.values()))
        wanted = [shown.around(event) for event in spans[:WORST] + own + spans]
        rows = kept_rows(main, filled, wanted, budget)
        used[rows], step = True, _typical_step(main[rows])
        columns = {"row": pack(rows), "filled": pack(filled[rows])}
        for role, line in lines.items():
            digits = READING_DIGITS if role == "reading" or is_score else OTHER_DIGITS
            columns[role] = pack(line[rows], max(int(np.ceil(digits - np.log10(step))), 0))
        events = pack(runs(event_rows(own, len(data))))
        traces.append({"title": title, "events": events, "columns": columns})
    labels = np.full(len(data), "", dtype=object)
    labels[used] = data.sensors.index[used].astype(str) if data.timed else data.rows[used]
    return {
        "traces": traces,
        "labels": _deflate("\0".join(map(str, labels)).encode()),
        "prefix": "" if data.timed else "row ",
        "gaps": pack(np.flatnonzero(data.after_gap)),
        "strips": [[name, pack(runs(flags))] for name, flags in shown.strips().items()],
        "overview": shown.overview(),
    }


def kept_rows(
    values: Array, filled: NDArray[np.bool_], events: list[slice], budget: int
) -> NDArray[np.intp]:
    """Return every row if the budget allows. Else spend half on extremes, and half on events.

    Each event's ends come first, so that a long one cannot crowd out the others.
    """
    if len(values) <= budget:
        return np.arange(len(values))
    ends = []
    for event in events:
        ends.append(slice(event.start, min(event.start + 2 * MARGIN, event.stop)))
        ends.append(slice(max(event.stop - 2 * MARGIN, event.start), event.stop))
    kept, room = np.zeros(len(values), dtype=bool), budget // 2
    for rows in ends + events:
        if (new := np.count_nonzero(~kept[rows])) <= room:
            kept[rows], room = True, room - int(new)
    marks = extremes(filled, budget // 8 + 1)
    kept[marks[filled[marks]]] = kept[extremes(values, (budget // 2 + room) // 2 + 1)] = True
    return np.flatnonzero(kept)


def pack(numbers: ArrayLike, most_decimals: int = 0) -> tuple[int, str]:
    """Return how many decimals the numbers have, and the numbers without their decimal point.

    Whole floats end in zero bytes, which compress once each byte stands beside its like.
    """
    values = np.ravel(numbers).astype(float)
    enough = (d for d in range(most_decimals) if not (np.abs(values.round(d) - values) > 0).any())
    decimals = next(enough, most_decimals)
    whole = (values * 10.0**decimals).round().astype("<f8")
    return decimals, _deflate(whole.view(np.uint8).reshape(-1, 8).T.tobytes())


def _typical_step(values: Array) -> float:
    steps = pd.Series(values).diff().abs()
    return float(steps[steps > 0].median()) if steps.any() else 1e-6


def _deflate(content: bytes) -> str:
    return b64encode(zlib.compress(content, level=4)).decode()
