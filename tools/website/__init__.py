"""A Sphinx extension that makes a web site of notebooks that were written for JupyterLab."""

from sphinx.application import Sphinx

from tools.website import cells, downloads, search


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", cells.rewrite_anchors)
    app.add_transform(cells.NameCells)
    app.add_transform(cells.FoldSolutions)
    app.connect("doctree-resolved", cells.mark_verdicts)

    app.add_config_value("repository_address", downloads.address(), "env")
    app.connect("source-read", downloads.add_clone_line)
    app.connect("doctree-resolved", downloads.add_colab_link)
    app.connect("build-finished", downloads.write_notebooks)

    app.connect("build-finished", search.write_passages)
    return {"parallel_read_safe": True}
