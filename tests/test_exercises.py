"""Every chapter's exercises keep to CONTRIBUTING.md, and a check explains itself.

The verdicts are read from the committed notebooks; nbval shows that a new run prints the same.
"""

import ast
import builtins
import re
from collections import Counter
from symtable import symtable

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output

from tests.checks import harness
from tools import notebooks
from tsadlib import exercises

KINDS = {"By hand", "Predict, then run", "Extend"}
CHAPTERS = [source for source in notebooks.sources() if not source.stem.startswith("9")]
BUILDS = [source for source in CHAPTERS if "_build_" in source.stem]
LESSONS = [source for source in CHAPTERS if source not in BUILDS]
every_chapter = pytest.mark.parametrize("source", CHAPTERS, ids=lambda source: source.stem)


def exercises_and_solutions(source):
    _, closing = source.read_text(encoding="utf-8").split("\n## Exercises\n")
    asked, solved = closing.split("\n## Solutions\n")
    return re.split(r"^(?=\*\*\d+\. )", asked, flags=re.MULTILINE)[1:], solved


@pytest.mark.parametrize("source", LESSONS, ids=lambda source: source.stem)
def test_a_chapter_has_each_kind_of_exercise_and_solves_them_all(source):
    asked, solved = exercises_and_solutions(source)
    titles = [re.match(r"\*\*(\d+)\. (.+?)\.\*\*", text).groups() for text in asked]
    numbers, kinds = map(list, zip(*titles, strict=True))
    assert set(kinds) == KINDS
    assert numbers == [str(n + 1) for n in range(len(asked))]
    assert re.findall(r"^\*\*(\d+)\.\*\*", solved, flags=re.MULTILINE) == numbers
    for number, kind, text in zip(numbers, kinds, asked, strict=True):
        assert kind != "Extend" or f"def check_{number}(" in text, f"{number} has no check"


@pytest.mark.parametrize("source", BUILDS, ids=lambda source: source.stem)
def test_a_build_chapter_checks_and_solves_each_step_without_the_library(source):
    asked, solved = source.read_text(encoding="utf-8").split("\n## Solutions\n")
    steps = re.findall(r"^## Step (\d+): ", asked, flags=re.MULTILINE)
    assert steps
    assert steps == [str(n + 1) for n in range(len(steps))]
    assert re.findall(r"^def check_(\d+)\(", asked, flags=re.MULTILINE) == steps
    assert re.findall(r"^\*\*(\d+)\.\*\*", solved, flags=re.MULTILINE) == steps
    for cell in notebooks.convert(source).cells:
        if cell.cell_type == "code" and "check" not in cell.metadata.get("tags", []):
            for line in re.findall(r"(?:from|import) tsadlib.*", cell.source):
                assert re.fullmatch(r"from tsadlib import ((datasets|exercises|plots),? ?)+", line)


@every_chapter
def test_every_check_fails_on_the_blank_and_passes_the_solution(source):
    notebook = nbformat.read(notebooks.notebook_path(source), 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    checks = [cell for cell in cells if "@exercises.check" in cell.source]
    assert checks
    for cell in checks:
        assert "check" in cell.metadata.tags
        for node in ast.walk(ast.parse(cell.source)):
            assert not isinstance(node, ast.Assert) or node.msg, f"no words: {ast.unparse(node)}"
        (name,) = re.findall(r"^def (check_\d+)\(", cell.source, flags=re.MULTILINE)
        blank, solution = [c for c in cells if re.search(rf"^{name}\(", c.source, re.MULTILINE)]
        assert "answer" in blank.metadata.tags
        assert notebooks.printed(blank).strip() == exercises.BLANK
        assert exercises.RIGHT in notebooks.printed(solution)


def global_names(table):
    used = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
    return used.union(*map(global_names, table.get_children()))


@every_chapter
def test_no_check_needs_a_name_from_the_solutions(source):
    """Students have no solutions, and the cases cannot tell, since they run after them."""
    asked, _ = source.read_text(encoding="utf-8").split("\n## Solutions\n")
    known = {*vars(builtins), "display"}
    cells = harness.CODE_CELL.findall(asked)
    tables = [symtable(code, source.name, "exec") for _, code in cells]
    known |= {s.get_name() for table in tables for s in table.get_symbols() if s.is_local()}
    assert set().union(*map(global_names, tables)) <= known


@every_chapter
def test_every_check_is_tried_on_two_right_answers_and_three_mistakes(source):
    cases = harness.read_cases(source.stem)
    assert len({case.code for case in cases}) == len(cases), "an answer is there twice"
    assert all(case.hint != "" for case in cases), "a mistake has no hint"
    for number in re.findall(r"^def check_(\d+)\(", source.read_text(encoding="utf-8"), re.M):
        kinds = Counter(case.kind for case in cases if case.number == int(number))
        lack = f"check_{number} has only {dict(kinds)} in tests/checks/{source.stem}.py"
        assert kinds["RIGHT"] >= 2, lack
        assert kinds["CONSTANTS"] >= 1, lack
        assert kinds["CONSTANTS"] + kinds["MISTAKES"] >= 3, lack


@pytest.mark.parametrize(
    ("hint", "printed", "fair"),
    [
        (None, exercises.RIGHT, True),
        (None, f"{exercises.WRONG} Did you round?", False),
        ("round", f"{exercises.WRONG} Did you round?", True),
        ("round", f"{exercises.WRONG} Too large.", False),
        ("round", f"{exercises.RIGHT} You did not round.", False),
        ("round", "NameError: name 'rounded' is not defined", False),
    ],
)
def test_a_case_needs_its_verdict_and_its_hint(hint, printed, fair):
    assert (harness.Case(1, "", "", hint).fault(printed) is None) == fair


@exercises.check
def check_half(half):
    if abs(half(3) - 1.5) > 0:
        raise AssertionError("Did you round?")  # pytest would add to a plain assert's message
    return "Well halved."


@exercises.check
def check_two(value):
    if value != 2:
        raise AssertionError("Too large.")


def blank(x):
    raise NotImplementedError


def crashing(x):
    return x / 0


@pytest.mark.parametrize(
    ("check", "answer", "verdict"),
    [
        (check_half, lambda x: x / 2, "✓ Correct. Well halved.\n"),
        (check_half, lambda x: x // 2, "✗ Not yet. Did you round?\n"),
        (check_half, blank, exercises.BLANK),
        (check_half, crashing, "✗ Not yet. Your code stopped at\n    return x / 0\nwith ZeroDiv"),
        (check_half, lambda x: None, "✗ Not yet. The check could not use your answer."),
        (check_two, 2, "✓ Correct.\n"),
        (check_two, 3, "✗ Not yet. Too large.\n"),
        (check_two, ..., exercises.BLANK),
        (exercises.check(lambda value: None), ..., exercises.RIGHT),  # so the build can refuse it
    ],
)
def test_a_check_prints_its_verdict(check, answer, verdict, capsys):
    check(answer)
    assert capsys.readouterr().out.startswith(verdict)


@pytest.mark.parametrize(
    ("tags", "text", "message"),
    [
        (["answer"], exercises.RIGHT, "must fail"),
        (["answer"], "", "must fail"),
        ([], f"{exercises.WRONG} Too large.", "solution fails"),
        ([], exercises.BLANK, "solution fails"),
    ],
)
def test_the_build_refuses_a_wrong_verdict(tags, text, message):
    cell = new_code_cell(metadata={"tags": tags}, outputs=[new_output("stream", text=text)])
    with pytest.raises(ValueError, match=message):
        notebooks.check_outputs(cell)


def test_a_crash_in_a_method_of_an_answer_shows_its_line(capsys):
    class Network:
        def forward(self):
            return 1 / 0

    exercises.check(lambda kind: kind().forward())(Network)
    assert "stopped at\n    return 1 / 0" in capsys.readouterr().out
