import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from tsadlib.plots import Number, numbers_table, table


def render(markdown):
    html = MarkdownIt().enable("table").render(markdown._repr_markdown_())
    return BeautifulSoup(html, "html.parser")


def cells(markdown):
    return [[cell.text for cell in row(["th", "td"])] for row in render(markdown)("tr")]


def test_formats_index_and_gaps():
    frame = pd.DataFrame({"n": [1, 2], "f": [0.12345, None], "share": [0.5, 1]}, index=["a", "b"])
    assert cells(table(frame, {"share": ".0%"})) == [
        ["", "n", "f", "share"],
        ["a", "1", "0.123", "50%"],
        ["b", "2", "–", "100%"],
    ]


def test_a_named_index_is_shown_even_if_it_holds_integers():
    frame = pd.DataFrame({"z": [3], "n": [4]}).set_index("z")
    assert cells(table(frame)) == [["z", "n"], ["3", "4"]]


@pytest.mark.parametrize("text", ["a|b", "<b>x</b>", "*a* _b_ `c`", "[a](b)", r"$a$ \ &amp;"])
def test_text_stays_text(text):
    assert cells(table(pd.DataFrame({text: [text]}))) == [[text], [text]]


@pytest.mark.parametrize(
    ("published", "ours"),
    [
        ("0.232", 0.23209),
        ("2,100", 2100),
        ("5.5%, 6.8%", (5.46, 6.84)),
        ("+38.6 and −4.8", (38.6, -4.8)),
        ("-4.8", -4.8),
        ("30×30×3", (30, 30, 3)),
        ("F0.5 of 0.05-0.20", (0.05, 0.2)),
        ("0.0", -0.01),
        ("the first", "the first"),
    ],
)
def test_exact_means_equal_as_printed(published, ours):
    assert Number("x", published, ours, "exact").printed == published
    with pytest.raises(ValueError, match="verdict is 'differs'"):
        numbers_table([Number("x", published, ours, "differs", "why")])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("0.232", 0.2326, "exact"), "ours is 0.233"),
        (("4.8", -4.8, "exact"), "ours is −4.8"),
        (("4.8", float("nan"), "exact"), "ours is nan"),
        (("1 and 2", 1, "exact"), "one value per number"),
        (("1", 2, "differs"), "needs a note"),
        (("1", 3, "differs", "why", "", "2"), "should be 2, but is 3"),
        (("1", 1, "quoted", "private"), "only if"),
        (("1", None, "rerun agrees"), "only if"),
        (("0.89", 0.20, "rerun agrees"), "published is 0.89 and ours is 0.20"),
        (("2,100 and −4.8", (2100, 4.8), "rerun agrees"), "ours is 2,100 and 4.8"),
        (("0.89", 0.85, "rerun disagrees", "why"), "ours is 0.85"),
        (("rising", "0.1; 0.2", "rerun agrees"), "needs a note"),
        (("0.89", 0.9, "different model"), "needs a note"),
        (("0.89", 0.2, "reproduced"), "must be one of"),
        (("1", 1, "close"), "must be one of"),
    ],
)
def test_a_verdict_must_fit_its_row(row, message):
    with pytest.raises(ValueError, match=message):
        numbers_table([Number("x", *row)])


def test_numbers_table_links_to_the_computation():
    markdown = numbers_table([Number("F0.5", "0.71", 0.859, "differs", "Why.", "14.ipynb#f")])
    assert cells(markdown)[1] == ["F0.5", "0.71", "0.86", "✗ differs. Why."]
    assert render(markdown).a["href"] == "14.ipynb#cell-id=f"
