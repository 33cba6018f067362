"""Write notebooks without solutions, and a slide deck for each part. Nothing is executed."""

import re
import shutil
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from tools import slides
from tools.notebooks import ROOT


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
        if slides.EXERCISE.match(cell.source) and not has_code:
            spaced.append(new_code_cell())
    return nbformat.v4.new_notebook(cells=spaced, metadata=notebook.metadata)


def parts(root: Path) -> dict[str, list[Path]]:
    """Return the chapters of each part that has some, in the book's order."""
    toc = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    found: dict[str, list[Path]] = {}
    for part in toc["parts"]:
        for page in (entry.get("file", "") for entry in part["chapters"]):
            if re.match(r"notebooks/[0-8]", page):
                found.setdefault(part["caption"], []).append(root / f"{page}.ipynb")
    return found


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

    decks.mkdir()
    for number, (title, paths) in enumerate(parts(root).items(), 1):
        html = slides.deck(title, [nbformat.read(path, 4) for path in paths])
        name = re.sub(r"\W+", "_", title.lower())
        (decks / f"{number}_{name}.html").write_text(html, encoding="utf-8")


if __name__ == "__main__":
    target = ROOT / "_build/handouts"
    write(ROOT, target)
    print(f"Notebooks for students are in {target / 'students'}\nSlides are in {target / 'slides'}")
