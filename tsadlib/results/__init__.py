"""The recorded results of experiments that are too long for a notebook.

In the repository, ``python -m benchmarks NAME`` writes them. Every row holds its commit,
settings, versions and hardware.
"""

from pathlib import Path
from typing import Any

import pandas as pd

__all__ = ["load_results"]

FOLDER = Path(__file__).parent


def load_results(name: str, index: Any = None) -> pd.DataFrame:
    """Return the table of one experiment, with the given column or columns as its index.

    >>> load_results("smd_baselines").machine.nunique()
    13
    """
    names = sorted(path.stem for path in FOLDER.glob("*.csv"))
    if name not in names:
        raise ValueError(f"No results are recorded as {name!r}. There are: {', '.join(names)}.")
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=index)
