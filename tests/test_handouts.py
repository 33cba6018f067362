"""The students' notebooks, made from the book as it is."""

import os
import re
import shutil
import subprocess
import sys
import venv
from importlib.metadata import version

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools import handouts, notebooks
from tsadlib import exercises

every_notebook = pytest.mark.parametrize("name", [source.stem for source in notebooks.sources()])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handouts")
    handouts.write_students(folder / "students")
    return folder


def cells_of(root, name):
    return nbformat.read(root / f"notebooks/{name}.ipynb", 4).cells


@every_notebook
def test_students_get_all_that_comes_before_the_solutions_and_no_more(folder, name):
    """So their notebook is the start of one that nbval runs."""
    ours, theirs = cells_of(notebooks.ROOT, name), cells_of(folder / "students", name)
    before, *_ = "\n".join(cell.source for cell in ours).split("## Solutions")
    assert "\n".join(cell.source for cell in theirs).split() == before.split()
    code = [cell for cell in theirs if cell.cell_type == "code" and cell.source]
    assert code == [cell for cell in ours if cell.cell_type == "code"][: len(code)]
    assert not any(exercises.RIGHT in notebooks.printed(cell) for cell in code)
    assert not list(folder.glob(f"**/{name}.md"))


def test_no_check_needs_a_name_from_the_solutions(folder):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821"]
    files = sorted(folder.glob("students/notebooks/*.ipynb"))
    run = subprocess.run([*command, *files], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


@every_notebook
def test_links_and_data_paths_hold_in_the_students_folder(folder, name):
    for cell in cells_of(folder / "students", name):
        if cell.cell_type == "code":
            paths = re.findall(r'"(\.\./[^"]+)"', cell.source)
            shown = [output.get("data", {}).get("text/markdown", "") for output in cell.outputs]
        else:
            paths, shown = [], [re.sub(r"(?s)```.*?```|\$.*?\$", "", cell.source)]
        paths += re.findall(r"\]\((?!http)([^)#]+)[)#]", "\n".join(shown))
        for path in paths:
            pattern = "notebooks/" + re.sub(r"\{.*?\}", "*", path)
            assert list((folder / "students").glob(pattern)), path


def test_each_exercise_is_followed_by_a_cell_to_work_in():
    text = "## Exercises\n\n**1. By hand.** Add.\n\n**2. Extend.** Write."
    cells = [new_markdown_cell(text), new_code_cell("f = ..."), new_markdown_cell("## Solutions")]
    sources = [cell.source for cell in handouts.for_students(new_notebook(cells=cells)).cells]
    assert sources == [*text.split("\n\n")[:2], "", "**2. Extend.** Write.", "f = ..."]


@pytest.mark.skipif(os.name == "nt", reason="make and its .venv/bin are not for Windows")
def test_the_readme_s_first_command_finds_jupyterlab_after_either_set_up(folder, tmp_path):
    students = tmp_path / "clone/students"
    shutil.copytree(folder / "students", students, ignore=shutil.ignore_patterns("*.ipynb"))
    (command,) = re.findall(r"```bash\n(.*)", (students / "README.md").read_text("utf-8"))
    venv.create(tmp_path / "bare", symlinks=True)  # a Python with nothing installed

    def start(path):
        arguments, env = [*command.split(), "--version"], {"PATH": str(path)}
        return subprocess.run(arguments, cwd=students, env=env, capture_output=True, text=True)

    assert "move this folder into your copy" in start(tmp_path / "bare/bin").stderr
    assert start(os.path.dirname(sys.executable)).stdout.strip() == version("jupyterlab")
    (tmp_path / "clone/.venv").symlink_to(sys.prefix)
    assert start(tmp_path / "bare/bin").stdout.strip() == version("jupyterlab")
