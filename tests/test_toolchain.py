"""The notebook tool and the pytest hooks, on a toy book."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from tools import notebooks
from tools.website.cells import site_anchors

CHAPTER = """# Toy

See [the primer](02_primer.md#covariance), [notation](notation.md) and [a site](https://a.b/c.md).
Also [a heading](#toy), [a cell](01_toy.md#sum) and [a symbol](notation.md#the-papers-names).

```{literalinclude} ../library.py
:pyobject: Model.double
```

```{code-cell} ipython3
:tags: [hide-input]
:name: sum
:alt: A line: "flat".

from tsadlib import datasets  # must not warn in a kernel
print(1 + 1)
```
"""
LIBRARY = "class Model:\n    @staticmethod\n    def double(x):\n        return 2 * x\n"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "library.py").write_text(LIBRARY)
    (tmp_path / "book/notation.md").write_text("# Notation\n\n## The paper's `names`\n")
    (tmp_path / "book/01_toy.md").write_text(CHAPTER)
    return tmp_path / "book/01_toy.md"


def test_conversion_expands_code_links_and_alt_text(source):
    text, code = notebooks.convert(source).cells
    assert "# library.py\n@staticmethod\ndef double(x):\n    return 2 * x\n```" in text.source
    for link in ["(02_primer.ipynb#covariance)", "(../book/notation.md)", "(https://a.b/c.md)"]:
        assert link in text.source
    assert code.metadata == {
        "tags": ["hide-input"],
        "name": "sum",
        "jupyter": {"source_hidden": True},
        "mystnb": {"image": {"alt": 'A line: "flat".'}},
    }


def test_anchors_are_jupyterlabs_and_the_site_turns_them_back(source):
    text, code = notebooks.convert(source).cells
    assert code.id == "sum"
    for link in ["(#Toy)", "(01_toy.ipynb#cell-id=sum)", "/notation.md#The-paper's-names)"]:
        assert link in text.source
    for link in ["(#toy)", "(01_toy.ipynb#sum)", "/notation.md#the-papers-names)"]:
        assert link in site_anchors(text.source)


def code_cells(*sources):
    return "".join(f"```{{code-cell}} ipython3\n:alt: A.\n\n{code}\n```\n\n" for code in sources)


def test_each_solution_is_folded_and_none_comes_last(source):
    source.write_text(f"Ask.\n\n## Solutions\n\n**1.** A.\n\n**2.** B.\n\n{code_cells('b')}More.")
    cells = notebooks.convert(source).cells
    assert [cell.source for cell in cells] == [
        *("Ask.", "## Solutions", "### Solution 1", "A.", "### Solution 2", "B.", "b", "More."),
        notebooks.CLOSING,
    ]
    assert [n for n, cell in enumerate(cells) if cell.metadata == notebooks.FOLDED] == [2, 4]


def test_a_figure_that_a_later_cell_spoils_is_refused(source):
    source.write_text(
        code_cells(
            "import matplotlib.pyplot as plt\nfrom tsadlib import plots",
            "kept, rebound, mutated = [1, 2], [1, 2], [1, 2]",
            *(f"plt.plot({name}[:])\nplt.show()" for name in ("kept", "rebound")),
            "plots.slider(lambda _: plt.plot(mutated)[0].figure, [0], label='a', alt=str)",
            "rebound = 3\nmutated.reverse()",
        )
    )
    with pytest.raises(ValueError, match=r"(?s)TypeError.*rebound.*something else.*mutated") as e:
        notebooks.build(source)
    assert "kept" not in str(e.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAPTER.replace(".double", ".half"), "does not define"),
        ("```{note}\n```", "cannot show"),
        (CHAPTER.replace(":name: sum", ":name: toy"), "no other cell or heading"),
        (CHAPTER.replace(":name: sum", ":name: A sum"), "lower case"),
    ],
)
def test_conversion_refuses(source, text, message):
    source.write_text(text)
    with pytest.raises(ValueError, match=message):
        notebooks.convert(source)


def test_a_notebook_is_current_only_while_it_is_its_source_executed(source, tmp_path):
    target = notebooks.notebook_path(source)
    assert not notebooks.is_current(source)
    nbformat.write(notebooks.convert(source), target)
    assert not notebooks.is_current(source)
    notebooks.build(source)
    assert notebooks.is_current(source)
    assert nbformat.read(target, 4).cells[1].outputs[0].text == "2\n"
    (tmp_path / "library.py").write_text(LIBRARY.replace("2 * x", "x + x"))
    assert not notebooks.is_current(source)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (new_output("stream", name="stderr", text="careful"), "stderr"),
        (new_output("stream", text=str(notebooks.ROOT / "file")), "path"),
        (new_output("display_data", {"text/plain": "<Legend at 0x7f00>"}), "address"),
        (new_output("display_data", {"image/png": "AAAA"}), ":alt:"),
    ],
)
def test_outputs_that_would_not_travel_are_refused(output, message):
    with pytest.raises(ValueError, match=message):
        notebooks.check_outputs(new_code_cell(outputs=[output]))


def printing(now, recorded, *tags):
    output = new_output("stream", text=f"{recorded}\n")
    return new_code_cell(
        f"print({now!r})", outputs=[output], execution_count=1, metadata={"tags": list(tags)}
    )


@pytest.mark.parametrize(
    ("flags", "without_data"),
    [([], ["SKIPPED", "SKIPPED", "SKIPPED"]), (["--require-data"], ["FAILED", "PASSED", "FAILED"])],
)
def test_masks_and_skips(tmp_path, flags, without_data):
    load = "from tsadlib.datasets import load_nasa; load_nasa('P-1')"
    cells = [
        printing("F1  0.81 in 9 s", "F1 -0.8 in 1,200 s", "machine-dependent"),
        printing("ours 0.81", "theirs 0.81", "machine-dependent"),
        printing("0.232", "0.233"),
        new_code_cell(load),
        printing("later", "later"),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "a.ipynb")
    (tmp_path / "test_b.py").write_text(
        f"import pytest\n@pytest.mark.public_data\ndef test_marked():\n    {load}\n"
        f"def test_unmarked():\n    {load}\n"
    )
    shutil.copy(notebooks.ROOT / "conftest.py", tmp_path)
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--nbval", "--nbval-current-env", *flags],
        cwd=tmp_path,
        env=os.environ | {"TSADLIB_DATA": str(tmp_path / "empty"), "TSADLIB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    outcomes = [word for word in run.stdout.split() if word in ("PASSED", "FAILED", "SKIPPED")]
    assert outcomes[:7] == ["PASSED", "FAILED", "FAILED", *without_data, "FAILED"], run.stdout
