"""Notebooks that stand alone, and all else that depends on the repository's address."""

import os
import re
from copy import deepcopy
from pathlib import Path

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from sphinx.application import Sphinx

from tools.notebooks import FOLDED
from tsadlib.plots.links import to_site

GITHUB = re.compile(r"https://github\.com/([\w-]+)/([\w.-]+)")
COLAB_BRANCH = "colab"  # Colab opens notebooks only from GitHub; the Pages workflow fills this
INSTALL = """# Installs the book's library, if it is missing.
import importlib.util

if not importlib.util.find_spec("tsadlib"):
    %pip install --quiet git+{repository}
"""


def address() -> str:
    return os.environ.get("TSADLIB_REPOSITORY", "").rstrip("/").removesuffix(".git")


def site_of(repository: str) -> str:
    """Return where GitHub Pages serves a repository, or nothing if it is not on GitHub."""
    if not (match := GITHUB.fullmatch(repository)):
        return ""
    host, name = f"{match[1].lower()}.github.io", match[2]
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def standalone(notebook: NotebookNode, repository: str) -> NotebookNode:
    """Return a copy that installs the library, and links to no file beside it."""
    notebook, site = deepcopy(notebook), site_of(repository)
    first = [INSTALL.format(repository=repository)] if repository else []
    computes_links = False
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = to_site(cell.source, site)
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if (text := data.get("text/markdown", "")) != to_site(text, site):
                data["text/markdown"], computes_links = to_site(text, site), True
    if computes_links:
        first.append(f'import os\n\nos.environ["TSADLIB_SITE"] = "{site}"  # for links in tables')

    # Colab has its own way to fold a section.
    folded = [cell for cell in notebook.cells if FOLDED.items() <= cell.metadata.items()]
    for cell in folded:
        cell.metadata["id"] = cell.id
    notebook.metadata["colab"] = {"collapsed_sections": [cell.id for cell in folded]}
    if first:
        notebook.cells.insert(0, new_code_cell("\n".join(first).strip(), id="cell-first"))
    return notebook


def write_notebooks(app: Sphinx, error: Exception | None) -> None:
    """Replace the copies behind the pages' download buttons."""
    for copy in Path(app.outdir).glob("_sources/notebooks/*.ipynb"):
        if (original := Path(app.srcdir, "notebooks", copy.name)).exists():
            notebook = standalone(nbformat.read(original, 4), app.config.repository_address)
            nbformat.write(notebook, copy)


def add_clone_line(app: Sphinx, page: str, source: list[str]) -> None:
    if repository := app.config.repository_address:
        commands = f"```bash\ngit clone {repository} tsadlib\ncd tsadlib\n```"
        source[0] = source[0].replace("<!-- git clone -->", commands)


def add_colab_link(app: Sphinx, doctree: nodes.document, page: str) -> None:
    match = GITHUB.fullmatch(app.config.repository_address)
    if match and page.startswith("notebooks/"):
        path = f"{match[1]}/{match[2]}/blob/{COLAB_BRANCH}/{page}.ipynb"
        url = f"https://colab.research.google.com/github/{path}"
        link = nodes.raw(
            "", f'<p><a class="colab" href="{url}">Open in Colab</a></p>', format="html"
        )
        next(doctree.findall(nodes.section)).insert(1, link)
