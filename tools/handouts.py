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


def write_students(students: Path) -> None:
    """Write the folder to hand out. It keeps the repository's layout, so that links hold."""
    shutil.copytree(ROOT / "tools/students", students, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "book", students / "book", ignore=shutil.ignore_patterns("[0-9]*.md"))
    (students / "notebooks").mkdir()
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        nbformat.write(for_students(nbformat.read(path, 4)), students / "notebooks" / path.name)


if __name__ == "__main__":
    target = ROOT / "_build/handouts"
    shutil.rmtree(target, ignore_errors=True)
    write_students(target / "students")
    for deck in slides.decks():
        slides.build(deck, target / "slides")
    print(f"Notebooks for students are in {target / 'students'}\nSlides are in {target / 'slides'}")
