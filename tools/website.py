"""A Sphinx extension that makes web pages of notebooks that were written for JupyterLab."""

import re

from docutils import nodes
from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

ANCHOR = re.compile(r"(\]\((?:[\w./-]+\.(?:md|ipynb))?#)(?:cell-id=)?([^)\s]+)")


def site_anchors(text: str) -> str:
    """Turn JupyterLab's `#Two-alarms` and `#cell-id=drops` into `#two-alarms`, `#drops`."""
    return ANCHOR.sub(lambda link: link[1] + default_slugify(link[2]), text)


def read_source(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = site_anchors(source[0])


class NameCells(SphinxTransform):
    """Let a link name a code cell, as it names a heading."""

    default_priority = 400

    def apply(self) -> None:
        for cell in self.document.findall(nodes.container):
            if name := cell.get("cell_metadata", {}).get("name"):
                cell["ids"].append(name)
                self.document.myst_slugs[name] = (cell.line, name, name)


class FoldSolutions(SphinxTransform):
    """Replace each section "Solution N" by a box that opens."""

    default_priority = 400

    def apply(self) -> None:
        for section in list(self.document.findall(nodes.section)):
            title, *body = section.children
            if re.fullmatch(r"Solution \d+", title.astext()):
                start = f'<details class="solution"><summary>{title.astext()}</summary>'
                start, end = (nodes.raw("", html, format="html") for html in (start, "</details>"))
                section.replace_self(nodes.container("", start, *body, end))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", read_source)
    app.add_transform(NameCells)
    app.add_transform(FoldSolutions)
    return {"parallel_read_safe": True}
