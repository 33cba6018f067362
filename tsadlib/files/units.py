"""Units in cells, such as "916 MiB" above "1.44 GiB"."""

import re

import pandas as pd
import pyarrow as pa

from tsadlib.files.notes import Notes, listed

UNIT = r"\s?(%|°?[^\d\s.,:()+-](?:[^\d\s.,:()]|[23]){0,11})$"
QUANTITY = (
    rf"^(?P<number>[-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)(?:\s?(?P<unit>{UNIT[4:]})?$"
)
PREFIXES = {"": 1, "n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 0.01, "h": 100, "k": 1e3}
PREFIXES |= {letter: 1000.0**n for n, letter in enumerate("KMGTP", 1)}
PREFIXES |= {f"{letter}i": 1024.0**n for n, letter in enumerate("KMGTP", 1)}
# Only these take a prefix: the m of "mph" is none, and that of "mm2" is squared.
BASE = r"(?:B|b|bit|bps|Bps|m|s|g|t|(?i:Wh?|VA?|var|Ah?|J|Hz|Pa|bar|l|N|Ω))(?:/\w+)?"
SECONDS = {"sec": 1, "min": 60, "h": 3600, "hour": 3600}
SECONDS |= {"d": 86_400, "day": 86_400, "week": 604_800}
COUNTS = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9}  # as dashboards write
FEW = 12


def measure(unit: str) -> tuple[str, float]:
    """Return a unit's base, and its size in that base.

    >>> measure("KiB"), measure("mins"), measure("mph")
    (('B', 1024.0), ('s', 60), ('mph', 1))
    """
    if unit in COUNTS:
        return "", COUNTS[unit]
    if parts := re.fullmatch(f"({'|'.join(PREFIXES)})({BASE})", unit):
        return parts[2] if parts[2][0] == "B" else parts[2].lower(), PREFIXES[parts[1]]
    seconds = SECONDS.get(unit.lower().removesuffix("s"))
    return ("s", seconds) if seconds else (unit.lower(), 1)


def without_units(
    text: pd.Series, units: dict[object, str], notes: Notes
) -> tuple[pd.Series, pd.Series | float]:
    """Return the bare numbers, and the factors that bring them to the column's one unit.

    That is its entry in ``units``, which is made from its first cell if there is none.
    """
    text = text.str.replace(r"^([-+]?)([$€£¥]) ?(.*\d)$", r"\1\3\2", regex=True)
    parts = text.astype(pd.ArrowDtype(pa.string())).str.extract(QUANTITY).astype(text.dtype)
    own = parts["unit"][parts["number"].notna() & parts["number"].ne("0")].drop_duplicates()
    numbers = parts["number"].fillna(text)
    if own.eq("").all():
        return numbers, 1.0
    if len(own) > FEW or parts["number"].count() < text.str.contains(r"\d").sum() / 2:
        return text, 1.0  # these are ids
    base, size = measure(target := units.get(text.name, own.iloc[0]))
    for line, unit in own.items():
        if measure(unit)[0] == base:
            continue
        if text.nunique() <= FEW < len(text) / 2 and own.ne("").all() and text.name not in units:
            return text, 1.0  # these are words, such as 1st and 2nd
        raise ValueError(
            f"Line {line} has {text[text.index == line].iloc[0]!r} in column {text.name!r}, and "
            f"{repr(unit) if unit else 'a bare number'} cannot be converted to "
            f"{repr(target) if target else 'a bare number'}. Correct it, or --ignore the column."
        )
    units[text.name], factors = target, {unit: measure(unit)[1] / size for unit in own}
    if others := [unit for unit in own if factors[unit] != 1]:
        notes.append(f"Converted {listed(others)} in {text.name!r} to {target!r}.")
    return numbers, parts["unit"].map(factors).astype(float).fillna(1)
