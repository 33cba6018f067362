"""What the repository's address adds to the site, and the notebooks that stand alone."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.notebooks import ROOT
from tools.website.downloads import site_of, standalone
from tsadlib import plots

TABLE = "[M[3, 4]](95_code.ipynb#cell-id=six)"
NOTEBOOK = new_notebook(
    cells=[
        new_markdown_cell("# Toy\n\nSee [the list](../book/setup.md#Set-up) and [above](#Toy)."),
        new_code_cell("table", outputs=[new_output("display_data", {"text/markdown": TABLE})]),
    ]
)


@pytest.mark.parametrize(
    ("repository", "site"),
    [
        ("https://github.com/Ada/Book.v2", "https://ada.github.io/Book.v2/"),
        ("https://github.com/Ada/ada.github.io", "https://ada.github.io/"),
        ("file:///srv/book", ""),
    ],
)
def test_the_site_follows_from_the_repository(repository, site):
    assert site_of(repository) == site


@pytest.mark.parametrize(
    ("repository", "prose", "table"),
    [
        ("", "See the list and [above](#Toy).", "M[3, 4]"),
        (
            "https://github.com/a/b",
            "See [the list](https://a.github.io/b/book/setup.html#set-up) and [above](#Toy).",
            "[M[3, 4]](https://a.github.io/b/notebooks/95_code.html#six)",
        ),
    ],
)
def test_links_hold_before_and_after_a_run(repository, prose, table, monkeypatch):
    first, text, code = standalone(NOTEBOOK, repository).cells
    assert text.source.endswith(prose)
    assert code.outputs[0].data["text/markdown"] == table
    monkeypatch.setattr(os, "environ", {})
    exec(first.source.replace("%pip", "raise AssertionError  #"))  # installs nothing twice
    assert plots.Markdown(TABLE)._repr_markdown_() == table


def test_the_address_gives_a_clone_line_and_a_link_to_colab(tmp_path, monkeypatch):
    monkeypatch.setenv("TSADLIB_REPOSITORY", "https://github.com/a/b.git")
    for folder in ("book", "notebooks"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "book/setup.md", tmp_path / "book")
    nbformat.write(new_notebook(cells=NOTEBOOK.cells[:1]), tmp_path / "notebooks/01_toy.ipynb")
    (tmp_path / "conf.py").write_text(
        "extensions = ['myst_nb', 'tools.website']\nroot_doc = 'book/setup'\n"
        "nb_execution_mode = 'off'\nhtml_sourcelink_suffix = ''\nexclude_patterns = ['_build']"
    )
    site = tmp_path / "_build/html"
    # In a process of its own: Sphinx remembers the parsers of any earlier build.
    subprocess.run([sys.executable, "-m", "sphinx", tmp_path, site, "-Q"], cwd=ROOT, check=True)

    assert "git clone https://github.com/a/b tsadlib" in (site / "passages.js").read_text("utf-8")
    colab = "https://colab.research.google.com/github/a/b/blob/colab/notebooks/01_toy.ipynb"
    assert f'href="{colab}">Open in Colab' in (site / "notebooks/01_toy.html").read_text("utf-8")
    first = nbformat.read(site / "_sources/notebooks/01_toy.ipynb", 4).cells[0]
    assert first.source.endswith("git+https://github.com/a/b")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_first_cell_installs_all_of_the_library_from_git(tmp_path):
    repository, target = tmp_path / "repository", tmp_path / "installed"
    shutil.copytree(
        ROOT / "tsadlib", repository / "tsadlib", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@a commit --no-gpg-sign -m a"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True, capture_output=True)

    cell = standalone(new_notebook(), repository.as_uri()).cells[0].source
    # This environment has the library, so the cell is told that it has not. And it needs no index.
    script = "import importlib.util; importlib.util.find_spec = lambda *_: None\n" + cell
    options = {"PIP_TARGET": str(target), "PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1"}
    options |= {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_COMPILE": "0"}  # pip reads these 0s as yes
    run = subprocess.run(
        [sys.executable, "-m", "IPython", "-c", script],
        cwd=tmp_path,
        env=os.environ | options | {"IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )

    def files(folder):
        paths = (path for path in (folder / "tsadlib").rglob("*") if path.is_file())
        return {path.relative_to(folder) for path in paths if path.suffix != ".pyc"}

    assert files(target) == files(repository), run.stdout + run.stderr
