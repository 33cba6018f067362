"""The text that book/_static/search.js searches. Sphinx's own index drops numbers and phrases."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from docutils import nodes
from docutils.utils.math import tex2unichar
from sphinx import addnodes
from sphinx.application import Sphinx

SYMBOLS = tex2unichar.mathalpha | tex2unichar.mathbin | tex2unichar.mathrel | tex2unichar.mathop
GROUP = r"(\{(?:[^{}]|\{[^{}]*\})*\})"
HEADING, PROSE, CODE = 8, 2, 1  # what a match in each is worth
WEIGHTS = {
    nodes.title: HEADING,
    addnodes.desc_signature: HEADING,
    nodes.paragraph: PROSE,
    nodes.row: PROSE,
    nodes.term: PROSE,
    nodes.math_block: PROSE,
    nodes.literal_block: CODE,
    nodes.doctest_block: CODE,
}


def readable(node: nodes.Node) -> str:
    """Return a node's text, with plain signs for TeX and dots between a table's entries."""
    if isinstance(node, nodes.math | nodes.math_block):
        tex = re.sub(r"\\(tag|begin|end)\{.*?\}|\\\\\[\w+\]|\\[\\,;!]|&", " ", node.astext())
        tex = re.sub(rf"\\[dt]?frac{GROUP}{GROUP}", r"(\1)/(\2)", tex)
        tex = re.sub(r"\\([a-zA-Z]+)", lambda name: SYMBOLS.get(name[1], ""), tex)
        return re.sub(r"[{}\\]", "", tex)
    if isinstance(node, nodes.raw):
        return ""
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, addnodes.desc_parameterlist):
        return f"({', '.join(map(readable, node.children))})"
    return (" · " if isinstance(node, nodes.row) else "").join(map(readable, node.children))


def passages(node: nodes.Element, anchor: str = "", heading: str = "") -> Iterator[list]:
    """Yield each block's anchor, heading, text and weight."""
    if isinstance(node, nodes.section):
        anchor, heading = node["ids"][0], readable(node[0])
    elif isinstance(node, addnodes.desc):
        signature = next(node.findall(addnodes.desc_signature))
        anchor = heading = next(iter(signature["ids"]), anchor)
    elif isinstance(node, nodes.container) and node["ids"]:
        anchor = node["ids"][0]

    if type(node) in WEIGHTS:
        yield [anchor, heading, " ".join(readable(node).split()), WEIGHTS[type(node)]]
    elif "toctree-wrapper" not in node["classes"]:
        for child in node.children:
            if isinstance(child, nodes.Element):
                yield from passages(child, anchor, heading)


def write_passages(app: Sphinx, error: Exception | None) -> None:
    if error or not hasattr(app.builder, "search"):
        return
    pages = [
        {
            "url": app.builder.get_target_uri(page),
            "title": readable(title),
            "passages": list(passages(app.env.get_and_resolve_doctree(page, app.builder))),
        }
        for page, title in sorted(app.env.titles.items())
    ]
    # A script, since a page opened from disk may not fetch JSON.
    script = f"const PAGES = {json.dumps(pages, ensure_ascii=False, separators=(',', ':'))};"
    Path(app.outdir, "passages.js").write_text(script, encoding="utf-8")
