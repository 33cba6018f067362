"""The tables of the appendix "Every number, checked"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsadlib.plots.tables import Markdown, table

VERDICTS = {
    "exact": "✓",
    "differs": "✗",
    "rerun agrees": "✓",
    "rerun disagrees": "✗",
    "different model": "≠",
    "quoted": "?",
}
AGREEMENT = 0.1  # a rerun agrees if each value is within this share of the published one

# A printed number, but not the digits of a name such as F0.5.
_PRINTED = re.compile(r"(?<![\w.])(?P<sign>[-+−]?)\d+(?P<groups>,\d{3}(?!\d))*(\.(?P<places>\d+))?")


@dataclass(frozen=True)
class Number:
    """A published figure beside ours, with a verdict that the two must bear out.

    Parameters
    ----------
    figure : str
        What is measured. Like the other texts, it is Markdown.
    published : str
        As printed, since that fixes the precision: ``"0.232"``, ``"5.5%, 6.8%"``.
    ours : float, sequence of float, str or None
        One computed value for each number in ``published``, in the same units, to be printed in
        the same way. Or text, such as a mean with its spread. None if the figure is quoted.
    verdict : str
        For a calculation, "exact" or "differs". For an experiment with the paper's model, "rerun
        agrees" (within 10%) or "rerun disagrees". With any other, "different model". Or "quoted".
    note : str
        The reason. Only "exact", and "rerun agrees" on numbers, can do without one.
    where : str
        The named cell that computes it, such as ``"13_pruning.ipynb#drops"`` or ``"#drops"``.
    expected : str, optional
        How ours should print, where it does not equal the published figure.

    Examples
    --------
    >>> Number("Drops", "0.232 and 0.073", (0.23209, 0.07276), "exact").printed
    '0.232 and 0.073'
    >>> Number("F0.5", "0.71", 0.859, "exact").mismatch
    "F0.5: the verdict is 'exact', but published is 0.71 and ours is 0.86."
    """

    figure: str
    published: str
    ours: ArrayLike | None
    verdict: str
    note: str = ""
    where: str = ""
    expected: str | None = None

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"{self.figure}: the verdict must be one of {list(VERDICTS)}.")
        if (self.ours is None) != (self.verdict == "quoted"):
            raise ValueError(f"{self.figure}: ours must be None if, and only if, it is quoted.")
        measured = self.verdict == "rerun agrees" and not isinstance(self.ours, str)
        if not (self.note or measured or self.verdict == "exact"):
            raise ValueError(f"{self.figure}: the verdict {self.verdict!r} needs a note.")

    @property
    def mismatch(self) -> str | None:
        """What is wrong, if our value contradicts the verdict or is not the one expected."""
        if not isinstance(self.ours, str | None) and not self._pairs_up():
            return f"{self.figure}: give one value per number in {self.published!r}."
        if self.verdict in self._ruled_out():
            return (
                f"{self.figure}: the verdict is {self.verdict!r}, "
                f"but published is {self.published} and ours is {self.printed}."
            )
        if self.expected not in (None, self.printed):
            return f"{self.figure}: ours should be {self.expected}, but is {self.printed}."
        return None

    @property
    def printed(self) -> str | None:
        """Our value, written with the published figure's precision and wording."""
        if self.ours is None or isinstance(self.ours, str):
            return self.ours
        values = np.ravel(self.ours).tolist()
        if not self._pairs_up():
            return str(values)
        return _PRINTED.sub(lambda model: _print_like(model, values.pop(0)), self.published)

    def _ruled_out(self) -> list[str]:
        wrong = ["differs" if self.printed == self.published else "exact"]
        if not isinstance(self.ours, str | None):
            close = np.allclose(np.ravel(self.ours), values_in(self.published), AGREEMENT, atol=0)
            wrong.append("rerun disagrees" if close else "rerun agrees")
        return wrong

    def _pairs_up(self) -> bool:
        return np.asarray(self.ours).size == len(values_in(self.published))


def numbers_table(numbers: Iterable[Number]) -> Markdown:
    """Return the figures as a table, each linked to where it is computed. A mismatch raises.

    >>> print(numbers_table([Number("A third", "0.33", 1 / 3, "exact")]))
    | Claim | Published | Ours | Verdict |
    | :-- | :-- | :-- | :-- |
    | A third | 0.33 | 0.33 | **✓ exact** |
    """
    numbers = list(numbers)
    if wrong := [number.mismatch for number in numbers if number.mismatch]:
        raise ValueError("\n".join(wrong))
    rows = [
        (
            _linked(number.figure, number.where),
            number.published,
            number.printed,
            f"**{VERDICTS[number.verdict]} {number.verdict}**"
            + (f". {number.note}" if number.note else ""),
        )
        for number in numbers
    ]
    columns = ["Claim", "Published", "Ours", "Verdict"]
    return table(pd.DataFrame(rows, columns=columns), markdown=True)


def values_in(text: str) -> list[float]:
    """Return the numbers that are printed in a text."""
    return [float(m[0].replace(",", "").replace("−", "-")) for m in _PRINTED.finditer(text)]


def _linked(text: str, cell: str) -> str:
    return f"[{text}]({cell.replace('#', '#cell-id=')})" if cell else text  # as JupyterLab needs


def _print_like(model: re.Match[str], value: float) -> str:
    plus, comma = "+" * (model["sign"] == "+"), "," * bool(model["groups"])
    text = format(value, f"{plus}z{comma}.{len(model['places'] or '')}f")
    return text if model["sign"] == "-" else text.replace("-", "−")
