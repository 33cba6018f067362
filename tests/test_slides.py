"""The decks in slides/, and the tools that fill them in and look them over."""

import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tools import preview, slides

TABLE = (
    "| rule | set | F1 |\n| :-- | :-- | --: |\n| a | x | 0.1 |\n| a | y | 0.2 |\n| b | x | 0.3 |"
)
NOTES = "\n\n:::{revealjs-notes}\nSay it.\n:::\n\n"


@pytest.mark.parametrize("deck", slides.decks(), ids=lambda deck: deck.stem)
def test_a_deck_finds_its_outputs_works_offline_and_every_slide_is_sound(deck, tmp_path, browser):
    shown = list(preview.visit(browser, slides.build(deck, tmp_path)))
    assert [fault for _, faults in shown for fault in faults] == []
    assert len(shown) == deck.read_text("utf-8").count("\n## ") + 1
    assert 25 <= len(shown) <= 35


def test_every_part_but_the_appendix_has_a_deck():
    parts = yaml.safe_load((slides.ROOT / "_toc.yml").read_text("utf-8"))["parts"][:-1]
    names = [part["caption"].lower().replace("-", "") for part in parts]
    assert [deck.stem for deck in slides.decks()] == [f"{n}_{s}" for n, s in enumerate(names, 1)]


@pytest.fixture
def toy(monkeypatch):
    def cell(name, data, **metadata):
        outputs = [new_output("display_data", data)]
        return new_code_cell(metadata={"name": name, **metadata}, outputs=outputs)

    frames = '<img src="A" alt="Low." title="0.5"><img src="B" alt="High." title="1.0">'
    cells = [
        new_markdown_cell("$$\na \\tag{1}\n$$\n\nand\n\n$$\nb \\tag{2}\n$$"),
        cell("line", {"image/png": "AAAA"}, mystnb={"image": {"alt": 'A "line".'}}),
        cell("slider", {"text/html": frames}),
        cell("scores", {"text/markdown": TABLE}),
        cell("said", {"text/markdown": "It [finds](02_primer.ipynb) 3 of 4."}),
    ]
    cells[3].outputs.insert(0, new_output("stream", name="stdout", text="A note.\n"))
    monkeypatch.setattr(slides, "_cells", lambda chapter: cells)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("figure('01#line')", '<img src="data:image/png;base64,AAAA" alt="A &quot;line&quot;.">'),
        ("figure('01#slider', frame='1.0')", '"exhibit"><img src="B" alt="High."></div>'),
        ("figure('01#slider')", 'title="0.5"><img src="B"'),
        ("table('01#scores')", TABLE),
        ("table('01#scores', ['b'], ['F1'])", "| rule | F1 |\n| :-- | --: |\n| b | 0.3 |"),
        ("entry('01#scores', ('a', 'x'), 'F1')", "0.1"),
        ("text('01#said')", "It finds 3 of 4."),
        ("text('01#scores') ~ '!'", "A note.!"),
        ("text('01#said', 'finds {} of') ~ text('01#said', 'It ... of {}') ~ '!'", "34!"),
        ("'>' ~ equation('01', 2)", ">$$\nb \\tag{2}\n$$"),
    ],
)
def test_outputs_are_taken_by_name(toy, call, expected):
    assert expected in slides.fill("{{ " + call + " }}")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("figure('01#curve')", "no cell in chapter 01 named 'curve'.*'line'"),
        ("figure('01#said')", "shows no figure"),
        ("figure('01#slider', frame=2)", "no frame.*'0.5', '1.0'"),
        ("table('01#line')", "shows no text"),
        ("table('01#said')", "shows no table"),
        ("table('01#scores', columns=['AUC'])", "no column 'AUC'"),
        ("entry('01#scores', 'c', 'F1')", "no row"),
        ("entry('01#scores', 'a', 'F1')", "Several rows"),
        ("text('01#said', 'misses {}')", "does not say"),
        ("equation('01', 3)", "no equation"),
    ],
)
def test_what_a_notebook_lacks_is_refused(toy, call, message):
    with pytest.raises(LookupError, match=message):
        slides.fill("{{ " + call + " }}")


def test_each_fault_of_a_slide_is_found(tmp_path, browser):
    texts = {
        "has no speaker notes": "## Silent\n\n",
        "Long) overflows": "## Long\n\n" + "- A point.\n" * 20 + NOTES,
        "Wide) overflows": "## Wide\n\n$$\n" + "x + " * 60 + "y \\tag{1}\n$$" + NOTES,
        "not typeset": "## Wrong\n\n$x^1^2$" + NOTES,
        "broken picture": '## Gone\n\n<img src="gone.png">' + NOTES,
    }
    deck = tmp_path / "0_faults.md"
    deck.write_text("# Faults" + NOTES + "".join(texts.values()), "utf-8")
    visits = preview.visit(browser, slides.build(deck, tmp_path / "built"))
    first, *rest = (" ".join(faults) for _, faults in visits)
    assert "asks for" in first
    assert all(fault in found for fault, found in zip(texts, rest, strict=True))


def test_tab_stays_on_the_slide_and_a_dragged_slider_gives_the_keys_back(tmp_path, browser):
    slider = '\n\n{{ figure("01#limit-slider") }}\n\n'
    deck = tmp_path / "0_keys.md"
    deck.write_text(f"# Keys\n\n## One{slider}## Two\n\n## Three{slider}## Four\n", "utf-8")
    with browser.new_page(offline=True) as page:
        page.goto(slides.build(deck, tmp_path / "built").as_uri())
        page.wait_for_function("Reveal.isReady()")
        where = "[Reveal.getIndices().h, document.activeElement.type ?? null]"
        for key in ["ArrowRight", "ArrowRight", "Tab", "Tab", "Shift+Tab", "Shift+Tab"]:
            page.keyboard.press(key)
            assert page.evaluate(where)[1] != "range"
        assert page.evaluate(where)[0] == 2
        page.keyboard.press("ArrowRight")
        page.locator("section.present > section input").click(position={"x": 2, "y": 10})
        assert page.locator("section.present > section img:visible").get_attribute("title") == "0.2"
        page.keyboard.press("ArrowRight")
        assert page.evaluate(where)[0] == 4
