"""Imports point down only, and one table names our detectors."""

import ast
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import tsadlib
from tsadlib import catalogue

PACKAGE = Path(tsadlib.__file__).parent
METHODS = {module.split(".")[0] for module, _ in catalogue.DETECTORS.values()}
# From the top. Whatever is not listed is the core.
LAYERS = [
    {"__main__", "cli", "report", "findings", "files"},
    {"plots", "exercises", "published", "results", "contract"},
    METHODS | {"metrics", "datasets"},
]


def depth(part):
    return next((number for number, layer in enumerate(LAYERS) if part in layer), len(LAYERS))


def imported_by(path):
    """Yield the parts of the library that a file imports, in functions and for types too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names = [ast.unparse(node)]  # tsadlib.Report loads the report
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for part in (name.split(".")[1] for name in names if name.startswith("tsadlib.")):
            yield tsadlib._MODULES.get(part, part).split(".")[0]


IMPORTS = {}
for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
    own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
    IMPORTS.setdefault(own, set()).update(set(imported_by(file)) - {own})


def test_nothing_imports_from_a_layer_above():
    assert {"stream", "saving"} <= IMPORTS["detector"]
    assert set().union(*LAYERS) <= set(IMPORTS)
    assert [(a, b) for a in IMPORTS for b in IMPORTS[a] if depth(b) < depth(a)] == []


def test_no_method_imports_another():
    assert [(a, b) for a in METHODS for b in IMPORTS[a] & METHODS] == []


def test_no_imports_run_in_a_circle():
    order = list(TopologicalSorter(IMPORTS).static_order())  # raises, with the circle
    assert order.index("saving") < order.index("stream") < order.index("detector")


JUMP = """
import numpy as np
from tsadlib.detector import Detector
from tsadlib.steps import Scored

class Jump(Detector):
    def learn(self, data):
        self.warmup_ = 1

    def score_rows(self, rows, memory):
        jumps = np.abs(np.diff(rows, axis=0))
        return Scored(jumps.max(axis=1), jumps)
"""
USE = """
import sys, numpy, tsadlib
from benchmarks import smd
from tsadlib.cli import main

numpy.savetxt("rows.csv", numpy.random.default_rng(0).normal(size=(400, 2)), delimiter=",")
assert main(["detect", "-h"]) == main("fit rows.csv --model jump -o model".split()) == 0
assert main("detect rows.csv --load model --report report.html".split()) == 0
assert type(smd.detectors("jump")["Jump"]) is type(tsadlib.load("model")) is tsadlib.Jump
"""


def test_adding_a_method_takes_its_module_and_one_line_of_the_catalogue(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "tsadlib")
    (copy / "jump.py").write_text(JUMP)
    table = (copy / "catalogue.py").read_text()
    (copy / "catalogue.py").write_text(table.replace("\n}", '"Jump": ("jump", "jump")}', 1))
    paths = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}  # for benchmarks; the copy comes first
    done = subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=paths, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert b"jump" in done.stdout
    assert "Jump found" in (tmp_path / "report.html").read_text(encoding="utf-8")
