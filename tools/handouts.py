"""Write notebooks without solutions, and a slide deck for each part. Nothing is executed."""

import re
import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from tools import slides
from tools.notebooks import ROOT

EXERCISE = re.compile(r"\*\*\d+\. (By hand|Predict, then run)\.\*\* ")


def for_students(notebook: NotebookNode) -> NotebookNode:
    """Return a notebook without its solutions, and with a cell to work in after each exercise."""
    cells = []
    for cell in notebook.cells:
        if cell.cell_type != "markdown":
            cells.append(cell)
            continue
        text, *solutions = re.split(r"^## Solutions$", cell.source, flags=re.MULTILINE)
        pieces = re.split(r"^(?=\*\*\d+\. [^*]+\.\*\*)", text, flags=re.MULTILINE)
        cells += [new_markdown_cell(piece.strip()) for piece in pieces if piece.strip()]
        if solutions:
            break

    spaced = []
    for cell, following in zip(cells, [*cells[1:], None], strict=True):
        spaced.append(cell)
        has_code = following is not None and following.cell_type == "code"
        if EXERCISE.match(cell.source) and not has_code:
            spaced.append(new_code_cell())
    return nbformat.v4.new_notebook(cells=spaced, metadata=notebook.metadata)


def write(root: Path, folder: Path) -> None:
    """Write ``folder/students`` and ``folder/slides``, replacing what they held."""
    students, decks = folder / "students", folder / "slides"
    if folder.exists():
        shutil.rmtree(folder)
    # The repository's layout is kept, so that links hold.
    shutil.copytree(root / "book", students / "book", ignore=shutil.ignore_patterns("[0-9]*.md"))
    (students / "notebooks").mkdir()
    for path in (root / "notebooks").glob("*.ipynb"):
        nbformat.write(for_students(nbformat.read(path, 4)), students / "notebooks" / path.name)

    for deck in slides.decks():
        slides.build(deck, decks)


if __name__ == "__main__":
    target = ROOT / "_build/handouts"
    write(ROOT, target)
    print(f"Notebooks for students are in {target / 'students'}\nSlides are in {target / 'slides'}")
