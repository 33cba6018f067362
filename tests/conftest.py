"""Chromium, for the tests of pages and slides, and the code of the "Build it yourself" chapters."""

import ast
import re
from types import ModuleType

import pytest

from tests.checks.harness import CODE_CELL
from tools import chromium
from tools.notebooks import ROOT


def is_definition(node):
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0]).isupper()
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


@pytest.fixture(scope="session")
def from_scratch():
    """Give a build chapter's solutions and checks as a module, without running the chapter.

    ``edits`` maps pieces of the solutions to what replaces them, to make a reader's answer.
    """

    def load(name, edits=None):
        text = (ROOT / f"book/{name}.md").read_text(encoding="utf-8")
        steps, solutions = text.split("\n## Solutions\n")
        for old, new in (edits or {}).items():
            assert solutions.count(old) == 1, f"the solutions must hold {old!r} once"
            solutions = solutions.replace(old, new)
        module = ModuleType(name)
        for options, code in CODE_CELL.findall(f"{steps}\n{solutions}"):
            if not re.search(r"^:tags:.*\banswer\b", options, re.M):
                definitions = list(filter(is_definition, ast.parse(code).body))
                exec(compile(ast.Module(definitions, []), name, "exec"), vars(module))
        return module

    return load


@pytest.fixture(scope="module")
def browser(pytestconfig):
    if chromium.PROGRAM is None:
        unavailable = pytest.fail if pytestconfig.option.require_browser else pytest.skip
        unavailable("needs Chromium or Google Chrome on the PATH")
    with chromium.chromium() as browser:
        yield browser
