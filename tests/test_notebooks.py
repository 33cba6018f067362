"""Each notebook is its source, executed; nbval alone would pass one that had never run."""

import re
from fnmatch import fnmatch

import nbformat
import pytest
from sphinx_external_toc.parsing import parse_toc_yaml

from tools import notebooks

SOURCES = notebooks.sources()
PLAIN_PAGES = sorted(notebooks.ROOT.glob("book/**/[a-z]*.md"))


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_notebook_is_its_source_executed(source):
    assert notebooks.is_current(source), "run `make notebooks`"
    for cell in nbformat.read(notebooks.notebook_path(source), 4).cells:
        notebooks.check_outputs(cell)


def test_every_notebook_has_a_source():
    found = sorted((notebooks.ROOT / "notebooks").glob("*.ipynb"))
    assert found == [notebooks.notebook_path(source) for source in SOURCES]


def test_every_page_is_in_the_table_of_contents():
    toc = parse_toc_yaml(notebooks.ROOT / "_toc.yml")
    for path in (notebooks.ROOT / "book").glob("*.md"):
        page = f"{'notebooks' if path in SOURCES else 'book'}/{path.stem}"
        assert any(fnmatch(page, entry) for entry in [*toc, *toc.globs()]), page


def test_no_cell_is_hidden_from_nbval():
    for source in SOURCES:
        text = source.read_text(encoding="utf-8").lower()
        assert "nbval-" not in text, source.name
        assert "nbval_" not in text, source.name


@pytest.mark.parametrize("page", PLAIN_PAGES, ids=lambda page: page.stem)
def test_a_plain_page_links_to_sections_as_jupyterlab_names_them(page):
    links = re.findall(r"\]\((?!http)([\w./-]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / re.sub(r"notebooks/(\w+)\.ipynb", r"book/\1.md", path or page.name)
        known = notebooks.anchors(target)
        assert anchor in known.values(), f"write {path}#{known.get(anchor, 'The-heading')}"
