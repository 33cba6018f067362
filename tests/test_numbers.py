"""Each row of "Every number, checked" links to a cell that computes and shows its value."""

import re
from collections import Counter
from functools import cache

import nbformat
import pytest

from tools import notebooks
from tsadlib.plots.numbers import values_in

FOLDER = notebooks.ROOT / "notebooks"
CODE = "95_numbers_code.ipynb"
PAGES = sorted(path.name for path in FOLDER.glob("9?_numbers_*.ipynb") if path.name != CODE)
ROW = re.compile(r"^\| (.*) \| .* \| (.*) \| \*\*. ([a-z ]+)\*\*", re.MULTILINE)
LINK = re.compile(r"\[(.*)\]\((\w+\.ipynb)?#cell-id=([\w-]+)\)")


@cache
def cells(page):
    return nbformat.read(FOLDER / page, 4).cells


def shown(cell):
    data = [output.get("data", {}) for output in cell.get("outputs", [])]
    texts = [part.get("text/markdown", part.get("text/plain", "")) for part in data]
    return notebooks.printed(cell) + "\n".join(texts)


@pytest.mark.parametrize("page", PAGES)
def test_a_row_links_to_the_cell_that_shows_its_value(page):
    rows = [(cell, *row) for cell in cells(page) for row in ROW.findall(shown(cell))]
    assert rows
    for home, claim, ours, verdict in rows:
        link = LINK.fullmatch(claim)
        assert bool(link) == (verdict != "quoted"), f"{claim}: link all rows but quoted ones"
        if link:
            target = {cell.id: cell for cell in cells(link[2] or page)}.get(link[3])
            assert target, f"{claim}: no cell has that name"
            assert target is home or link[2], f"{claim}: another cell of the page computes it"
            values = Counter(values_in(ours))
            found = values <= Counter(values_in(shown(target))) if values else ours in shown(target)
            assert found, f"{claim}: the cell does not show {ours}"


def test_the_code_page_lists_the_function_that_each_cell_calls():
    page = cells(CODE)
    for cell, following in zip(page, [*page[1:], None], strict=True):
        if name := cell.metadata.get("name", "").replace("-", "_"):
            assert cell.source == f"plots.numbers_table(published.{name}())"
            assert f"\ndef {name}(" in following.source
