"""The students' notebooks and the slides, made from the book as it is."""

import re
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools import handouts, notebooks, slides
from tsadlib import exercises

every_notebook = pytest.mark.parametrize("name", [source.stem for source in notebooks.sources()])
PARTS = handouts.parts(notebooks.ROOT)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handouts")
    (folder / "stale.txt").touch()
    handouts.write(notebooks.ROOT, folder)
    assert sorted(path.name for path in folder.iterdir()) == ["slides", "students"]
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


@pytest.mark.parametrize(
    "expected",
    [
        ["See Fig. 2 of Lee et al. (2020).", "It is normal.", "Why?"],
        ["**One. Two.**", "Then $a. B$ and `c. D`.", "(An aside. It ends.)"],
        ["It is 0.5 s, i.e. short.", "2 is more."],
    ],
)
def test_sentences(expected):
    assert slides.sentences(" ".join(expected)) == expected


def test_a_slide_is_an_exhibit_with_its_few_lines():
    opening = (
        "# Toy\n\nWhy?\n\n## Error\n\nAn **error** is a miss. More.\n\nLet $a < b$:\n\n"
        "$$\na < b \\tag{1}\n$$\n\nSee [this](02_primer.ipynb). The code below runs it. Thus:"
    )
    figure = new_code_cell(
        "secret()",
        metadata={"mystnb": {"image": {"alt": 'A "line".'}}},
        outputs=[new_output("display_data", {"image/png": "AAAA"})],
    )
    closing = (
        "It rises. " * 9 + "\n\n## Where it fails\n\n**Slow.** Very.\n\n- **Big.** Too.\n\n"
        "## Exercises\n\n**1. By hand.** Add.\n\n## Solutions\n\n$$\n2 \\tag{2}\n$$"
    )
    cells = [new_markdown_cell(opening), figure, new_markdown_cell(closing)]
    made = slides.chapter_slides(new_notebook(cells=cells))
    assert [(slide.kind, slide.heading, slide.lead, slide.points) for slide in made] == [
        ("chapter", "Toy", "Why?", []),
        ("equation", "Error", "An **error** is a miss. Let $a < b$:", ["See this."]),
        ("figure", "Error", "", ["It rises."] * slides.MAX_POINTS),
        ("text", "Where it fails", "", ["**Slow.**", "**Big.**"]),
        ("exercise", "Exercise 1: by hand", "Add.", []),
    ]
    assert r"a &lt; b \tag{1}" in made[1].exhibit
    assert made[2].exhibit == '<img src="data:image/png;base64,AAAA" alt="A &quot;line&quot;.">'


def test_every_chapter_is_in_a_deck(folder):
    chapters = [notebooks.notebook_path(s) for s in notebooks.sources() if s.stem < "9"]
    assert sorted(path for paths in PARTS.values() for path in paths) == chapters
    assert len(list(folder.glob("slides/*.html"))) == len(PARTS)


@pytest.mark.parametrize("number", range(1, len(PARTS) + 1), ids=list(PARTS))
def test_a_deck_has_every_figure_and_equation_in_few_words_and_one_file(folder, number):
    (path,) = folder.glob(f"slides/{number}_*.html")
    page, *_ = path.read_text(encoding="utf-8").split("<script>")
    assert not re.search(r'(src|href)="(?!data:)', page)
    texts = [
        (notebooks.ROOT / f"book/{chapter.stem}.md").read_text("utf-8")
        for chapter in list(PARTS.values())[number - 1]
    ]
    lessons = "".join(re.split("## Exercises|## Solutions", text)[0] for text in texts)
    assert page.count(r"\tag{") == lessons.count(r"\tag{")
    n_figures = lessons.count("\n:alt: ") + lessons.count("plots.slider(")
    assert page.count('<section class="figure">') == n_figures
    for slide in page.split("<section")[1:]:
        prose = re.sub(r"(?s)<table.*</table>|\\\(.*?\\\)|\\\[.*?\\\]|<[^>]*>", "", slide)
        assert len(prose.split()) < 160, prose


@pytest.mark.parametrize("number", range(1, len(PARTS) + 1), ids=list(PARTS))
def test_a_deck_works_offline_and_every_slide_fits(folder, number, browser):
    (path,) = folder.glob(f"slides/{number}_*.html")
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", problems.append)
    page.on("requestfailed", problems.append)
    page.goto(path.as_uri())
    page.evaluate("MathJax.startup.promise.then(() => null)")
    assert page.locator(".math svg").count()
    assert not page.locator(".math:not(:has(svg)), [data-mjx-error]").count()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    # Text shrinks until it fits, so a crowded slide shows as small type.
    crowded = """[...document.querySelectorAll(".body")]
        .filter(body => parseFloat(body.style.fontSize) < 0.8).map(body => body.innerText)"""
    assert page.evaluate(crowded) == []
    for key in ["ArrowRight", "Space", "PageDown", "ArrowLeft"]:
        page.keyboard.press(key)
    assert page.evaluate("scrollY / innerHeight") == 2
    assert problems == []
    page.close()
