"""Build the decks in slides/ with sphinx-revealjs, filled in from the executed notebooks."""

import re
import sys
from functools import cache
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from jinja2 import Environment, StrictUndefined
from nbformat import NotebookNode
from sphinx.cmd.build import build_main

from tools.notebooks import ROOT, printed

FRAME = re.compile(r'<img src="([^"]*)" alt="([^"]*)" title="([^"]*)"')
LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")


def decks() -> list[Path]:
    return sorted((ROOT / "slides").glob("[0-9]*.md"))


@cache
def _cells(chapter: str) -> list[NotebookNode]:
    for path in (ROOT / "notebooks").glob(f"{chapter}_*.ipynb"):
        return nbformat.read(path, 4).cells
    raise LookupError(f"There is no chapter {chapter}.")


def _pick(options: dict, key: object, what: str):
    if key not in options:
        raise LookupError(f"There is no {what} {key!r}. There are: {list(options)}.")
    return options[key]


def _cell(reference: str) -> NotebookNode:
    chapter, _, name = reference.partition("#")
    named = {cell.metadata.name: cell for cell in _cells(chapter) if "name" in cell.metadata}
    return _pick(named, name, f"cell in chapter {chapter} named")


def _output(reference: str, kind: str) -> str:
    return "".join(out.get("data", {}).get(kind, "") for out in _cell(reference).outputs)


def _text(reference: str) -> str:
    markdown = LINK.sub(r"\1", _output(reference, "text/markdown"))  # a deck stands alone
    if text := f"{printed(_cell(reference))}\n{markdown}".strip():
        return text
    raise LookupError(f"The cell {reference} shows no text.")


def _table(reference: str) -> list[list[str]]:
    lines = [line for line in _text(reference).splitlines() if line.startswith("|")]
    if not lines:
        raise LookupError(f"The cell {reference} shows no table.")
    return [[entry.strip() for entry in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def figure(reference: str, frame: object = None) -> str:
    """Return the figure of the cell ``"13#drops"``: a slider stays one unless given a frame."""
    cell, html = _cell(reference), _output(reference, "text/html")
    if png := _output(reference, "image/png"):
        source, alt = f"data:image/png;base64,{png.strip()}", escape(cell.metadata.mystnb.image.alt)
    elif frame is not None:
        frames = {title: image for *image, title in FRAME.findall(html)}
        source, alt = _pick(frames, str(frame), f"frame of {reference} called")
    elif html:
        return f'<div class="exhibit">{html}</div>\n'
    else:
        raise LookupError(f"The cell {reference} shows no figure.")
    return f'<div class="exhibit"><img src="{source}" alt="{alt}"></div>\n'


def table(reference: str, rows: list | None = None, columns: list[str] | None = None) -> str:
    """Return a cell's table, or some of it. A row goes by its first entry, or a tuple of them."""
    header, rule, *body = _table(reference)
    if rows:
        body = [_row(reference, row) for row in rows]
    places = {name: at for at, name in enumerate(header)}
    kept = [0, *(_pick(places, name, "column") for name in columns)] if columns else None
    lines = [[line[at] for at in kept] if kept else line for line in [header, rule, *body]]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _row(reference: str, row: str | tuple[str, ...]) -> list[str]:
    key = (row,) if isinstance(row, str) else tuple(row)
    body = _table(reference)[2:]
    starts = [tuple(line[: len(key)]) for line in body]
    if starts.count(key) > 1:
        raise LookupError(f"Several rows of {reference} start with {key}; give more entries.")
    return _pick(dict(zip(starts, body, strict=True)), key, f"row of {reference} that starts with")


def entry(reference: str, row: str | tuple[str, ...], column: str) -> str:
    """Return one entry of a cell's table."""
    return _pick(
        dict(zip(_table(reference)[0], _row(reference, row), strict=True)), column, "column"
    )


def text(reference: str, phrase: str | None = None) -> str:
    """Return what a cell prints or says, without its table, or the word at ``{}`` in a phrase.

    In the phrase, ``...`` stands for any text.
    """
    said = _text(reference)
    if phrase is None:
        return re.sub(r"(?m)^\|.*\n?", "", said).strip()
    pattern = re.escape(phrase).replace(r"\{\}", r"(\S*[\w%])").replace(r"\.\.\.", ".*?")
    if found := re.search(pattern, " ".join(said.replace("**", "").split())):
        return found[1]
    raise LookupError(f"The cell {reference} does not say {phrase!r}: {said}")


def equation(chapter: str, number: object) -> str:
    """Return a chapter's numbered equation."""
    prose = "\n".join(cell.source for cell in _cells(chapter) if cell.cell_type == "markdown")
    blocks = re.findall(r"(?ms)^\$\$$.*?^\$\$$", prose)
    tagged = {tag: block for block in blocks for tag in re.findall(r"\\tag\{(.*?)\}", block)}
    return _pick(tagged, str(number), f"equation in chapter {chapter} numbered") + "\n"


def fill(source: str) -> str:
    """Replace each ``{{ figure(...) }}`` and its like in a deck's source."""
    functions = {f.__name__: f for f in (figure, table, entry, text, equation)}
    return Environment(undefined=StrictUndefined).from_string(source).render(functions)


def build(deck: Path, folder: Path) -> Path:
    """Write a deck's page into a folder, which decks may share, and return the page."""
    with TemporaryDirectory() as work:
        (Path(work) / deck.name).write_text(fill(deck.read_text("utf-8")), "utf-8")
        options = ["-qW", "--keep-going", "-b", "revealjs", "-D", f"root_doc={deck.stem}"]
        options += ["-c", str(ROOT / "slides"), "-d", f"{work}/.doctrees"]
        if build_main([*options, work, str(folder)]):
            sys.exit(f"{deck.name} has the faults above.")
    return folder / f"{deck.stem}.html"
