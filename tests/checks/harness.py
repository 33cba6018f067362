"""Try readers' answers on a chapter's checks, in the kernel that nbval has just run it in.

The answers to ``book/NN_name.md`` are in ``NN_name.py`` beside this file. CONTRIBUTING.md, under
Exercises, gives the format.
"""

import re
import runpy
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from tsadlib import exercises

HERE = Path(__file__).parent
BOOK = HERE.parents[1] / "book"
CODE_CELL = re.compile(r"^```\{code-cell\}.*?\n((?::[^\n]*\n)*)(.*?)^```$", re.M | re.S)
# The chapter's names are put back afterwards, and no time goes on rendering a figure.
IN_THE_KERNEL = """\
from unittest import mock
import matplotlib.pyplot
with mock.patch.dict(globals()), mock.patch("matplotlib.pyplot.show"):
{code}
    matplotlib.pyplot.close("all")
"""


@dataclass(frozen=True)
class Case:
    """An answer to one check. ``kind`` is the list that holds it; a right one has no hint."""

    number: int
    kind: str
    code: str
    hint: str | None

    def fault(self, printed):
        """Say what is wrong with the verdict that this answer got, or return None."""
        if self.hint is None:
            expected, fair = exercises.RIGHT, exercises.RIGHT in printed
        else:
            expected = f"{exercises.WRONG} ... {self.hint}"
            fair = self.hint in printed.partition(exercises.WRONG)[2]
        return None if fair else f"{self.code}\n\nExpected: {expected}\nPrinted:  {printed}"


def answer_code(solutions, number, answer):
    """Return the code that makes an answer, given as code or as edits, and then checks it."""
    (call,) = re.findall(rf"^check_{number}\(.*", "".join(solutions), re.M)
    match answer:
        case [str(code)]:
            names = "|".join(re.findall(r"\w+", call)[1:])
            assert re.search(rf"\b({names})\b", code), f"{code!r} gives nothing to {call}"
            return f"{textwrap.dedent(code).strip()}\n{call}"
        case [old, new]:
            edits = {old: new}
        case _:
            (edits,) = answer
    edited = solutions
    for old, new in edits.items():
        assert "".join(edited).count(old) == 1, f"the solutions must hold {old!r} once"
        edited = [cell.replace(old, new) for cell in edited]
    changed = [cell for cell in edited if cell not in solutions]
    assert changed, f"{edits} changes nothing"
    return "".join(re.split(r"^check_\d+\(", cell, flags=re.M)[0] for cell in changed) + call


def read_cases(chapter):
    """Return the cases of a chapter, such as ``"12_threshold"``, in the order of its checks."""
    if not (HERE / f"{chapter}.py").exists():
        return []
    lists = runpy.run_path(str(HERE / f"{chapter}.py"))
    _, closing = (BOOK / f"{chapter}.md").read_text(encoding="utf-8").split("\n## Solutions\n")
    solutions = [code for _, code in CODE_CELL.findall(closing)]
    cases = []
    for kind in ("RIGHT", "CONSTANTS", "MISTAKES"):
        for number, *answer in lists[kind]:
            hint = None if kind == "RIGHT" else answer.pop()
            code = lists.get("SETUP", "") + "\n" + answer_code(solutions, number, answer)
            cases.append(Case(number, kind, code.strip(), hint))
    return sorted(cases, key=lambda case: case.number)


class CaseItem(pytest.Item):
    """A test that follows the last cell of a notebook."""

    def __init__(self, *, case, **keywords):
        super().__init__(**keywords)
        self.case = case

    def runtest(self):
        printed = []

        def listen(message):
            content = message["content"]
            printed.append(content.get("text", "") + "\n".join(content.get("traceback", [])))

        code = IN_THE_KERNEL.format(code=textwrap.indent(self.case.code, "    "))
        self.parent.kernel.kc.execute_interactive(
            code, store_history=False, stop_on_error=False, output_hook=listen, timeout=600
        )
        if fault := self.case.fault("".join(printed)):
            pytest.fail(fault, pytrace=False)

    def reportinfo(self):
        return self.path, None, f"{self.path.stem}: {self.name}"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if collector.path.suffix == ".ipynb" and report.passed:
        for n, case in enumerate(read_cases(collector.path.stem)):
            name = f"check_{case.number}-{case.kind.lower()}-{n}"
            report.result.append(CaseItem.from_parent(collector, name=name, case=case))
    return report
