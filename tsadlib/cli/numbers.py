"""The table that ``tsadlib verify`` prints."""

from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Table

from tsadlib import published


def verify() -> None:
    """Print every recomputed figure; then raise ValueError if any is not as the book says."""
    console = Console(markup=False, emoji=False, highlight=False, force_jupyter=False)
    articles = published.numbers()
    for article, numbers in articles.items():
        table = Table(title=f"The {article} article", box=box.HORIZONTALS, expand=True)
        for heading, share in [("claim", 2), ("published", 1), ("ours", 1)]:
            table.add_column(heading, ratio=share, overflow="fold")
        table.add_column("verdict", no_wrap=True)
        for row in numbers:
            claim = f"{row.figure}. {row.note}" if row.verdict == "differs" else row.figure
            verdict = "MISMATCH" if row.mismatch else row.verdict
            style = "bold red" if row.mismatch else None
            table.add_row(claim, row.published, row.printed, verdict, style=style)
        console.print(table)

    rows = [row for numbers in articles.values() for row in numbers]
    if wrong := [row.mismatch for row in rows if row.mismatch]:
        raise ValueError(f"{len(wrong)} of {len(rows)} rows do not match. {' '.join(wrong)}")
    verdicts = Counter(row.verdict for row in rows).most_common()
    tally = ", ".join(f"{n} {verdict!r}" for verdict, n in verdicts)
    console.print(
        f"All {len(rows)} rows are as the book says: {tally}. The figures that need data or "
        "training, MAF-LSTM's among them, are in the book's appendix \"Every number, checked\"."
    )
