"""The PDF, made of a book of three short pages."""

import re
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest
from pypdf import PdfReader

from tools import pdf
from tsadlib import plots

CONFIG = """
title: Toy
sphinx:
  extra_extensions: [sphinx-mathjax-offline]
"""
TOC = """
format: jb-book
root: intro
parts:
  - caption: Only part
    chapters: [{file: long}, {file: last}]
"""
LAST = """# The last page

## Exercises

$$
\\frac{a}{b} = 7 \\tag{42}
$$

<details class="hide"><summary>Show</summary>drawing code</details>
<details class="solution"><summary>Solution 1</summary>The answer.</details>

"""


@pytest.fixture(scope="module")
def book(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("toy")
    slider = plots.slider(
        lambda _: plt.figure(figsize=(1, 1)), [1, 2, 3, 4], label="size", alt=str, start=2
    )
    wide = "| " + " | ".join(f"column{n}" for n in range(16)) + " |\n" + "|---" * 16 + "|\n"
    sources = {
        "_config.yml": CONFIG,
        "_toc.yml": TOC,
        "intro.md": "# Toy\n\nSee [the end](last.md), or <a href='notes.txt'>a file</a>.",
        "long.md": "# The long page\n\n## Exercises\n\n" + "A line.\n\n" * 60,
        "last.md": f"{LAST}{slider.html}\n\n{wide}",
    }
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    build = "from jupyter_book.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", build, "build", "-q", folder], check=True)
    pdf.write(browser, folder / "_build/html", "intro.html", folder / "book.pdf")
    return PdfReader(folder / "book.pdf")


def text(page):
    return " ".join(page.extract_text().split())


def test_the_contents_and_the_bookmarks_give_each_chapter_s_page(book):
    numbers = dict(re.findall(r"(The \w+ page) ?(\d+)", text(book.pages[1])))
    assert numbers == {"The long page": "4", "The last page": "6"}
    assert "Only part" in text(book.pages[1])
    marks = [mark for mark in book.outline if not isinstance(mark, list)]
    starts = {mark.title: book.get_destination_page_number(mark) + 1 for mark in marks}
    assert starts == {"Contents": 2, "Toy": 3, "The long page": 4, "The last page": 6}


def test_a_link_leads_to_its_page_and_none_to_the_disk(book):
    (link,) = (annotation.get_object() for annotation in book.pages[2]["/Annots"])
    assert book.get_destination_page_number(book.named_destinations[link["/Dest"]]) == 5


def test_a_page_has_its_formula_its_solution_and_two_frames_of_a_slider(book):
    said = text(book.pages[5])
    assert "(42)" in said.replace(" ", "")
    assert "frac" not in said
    assert "The answer." in said
    assert "drawing code" not in said
    assert re.findall(r"size: (\d)", said) == ["2", "4"]


def test_a_wide_table_is_shrunk_and_nothing_else_is(book):
    sizes = {}

    def note(words, matrix, _, font, size):
        sizes[words.strip()] = size * matrix[0]

    book.pages[5].extract_text(visitor_text=note)
    assert "column15" in text(book.pages[5])
    assert sizes["The last page"] == pytest.approx(22, abs=0.1)
