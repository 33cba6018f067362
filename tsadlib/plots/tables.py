"""Computed tables and sentences as Markdown, which both the book and JupyterLab render."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tsadlib.plots.links import to_site


@dataclass(frozen=True)
class Markdown:
    """Markdown that a notebook renders when it ends a cell; ``print`` gives its source.

    >>> print(Markdown(f"Recall is **{2 / 3:.2f}**."))
    Recall is **0.67**.
    """

    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        # A downloaded notebook sets this, since it has no other pages beside it.
        site = os.environ.get("TSADLIB_SITE")
        return self.text if site is None else to_site(self.text, site)


def table(
    frame: pd.DataFrame, spec: str | Mapping[Any, str] = ".3f", *, markdown: bool = False
) -> Markdown:
    r"""Return a DataFrame as a Markdown table, with numbers aligned to the right.

    Its index is shown too, unless that only holds unnamed integers. ``spec`` is the format of
    floats, or a format by column name, such as ``{"flagged": ".1%"}``. Text is shown as it is,
    unless ``markdown`` has it read as Markdown and maths.

    >>> print(table(pd.DataFrame({"rule": ["a*b"], "F1": [0.456]}), ".2f"))
    | rule | F1 |
    | :-- | --: |
    | a\*b | 0.46 |
    """
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or " " * i for i, name in enumerate(frame.index.names)]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    text = _one_line if markdown else _literal

    def cell(value: Any, column: Any) -> str:
        if value is None or value is pd.NA or value != value:
            return "–"
        if not isinstance(spec, str) and column in spec:
            return text(format(value, spec[column]))
        if isinstance(value, float | np.floating):
            return format(value, spec if isinstance(spec, str) else ".3f")
        return text(value)

    lines = [
        [text(column) for column in frame.columns],
        ["--:" if dtype.kind in "iuf" else ":--" for dtype in frame.dtypes],
        *(list(map(cell, row, frame.columns)) for row in frame.itertuples(index=False)),
    ]
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))


def _one_line(value: object) -> str:
    return " ".join(str(value).split()).replace("|", r"\|")


def _literal(value: object) -> str:
    escaped = _one_line(re.sub(r"[\\`*_\[\]{}<>&~$]", r"\\\g<0>", str(value)))
    # MathJax pairs dollar signs after the Markdown is rendered, but not across elements.
    return escaped.replace(r"\$", r"<span>\$</span>")
