"""How a notebook's links, named cells and solutions look on a page."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

_ANCHOR = re.compile(r"(\]\((?:[\w./-]+\.(?:md|ipynb))?#)(?:cell-id=)?([^)\s]+)")


def site_anchors(text: str) -> str:
    """Rewrite the anchors in Markdown as MyST expects them.

    >>> site_anchors("[a](#What's-new?) and [b](13.ipynb#cell-id=drops)")
    '[a](#whats-new) and [b](13.ipynb#drops)'
    """
    return _ANCHOR.sub(lambda link: link[1] + re.sub(r"[^\w-]", "", link[2].lower()), text)


def rewrite_anchors(app: Sphinx, page: str, source: list[str]) -> None:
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


def mark_verdicts(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Mark the tables of "Every number, checked", which a phone shows as cards."""
    for head in doctree.findall(nodes.thead):
        if head.astext().split() == ["Claim", "Published", "Ours", "Verdict"]:
            head.parent.parent["classes"].append("verdicts")
