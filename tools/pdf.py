"""Print the built book, _build/html, as one PDF with Chromium."""

import sys
from collections.abc import Iterator
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urldefrag, urljoin

from bs4 import BeautifulSoup, Tag
from jinja2 import Template
from playwright.sync_api import Browser
from pypdf import PdfReader

from tools.chromium import chromium
from tools.notebooks import ROOT

FONT = "_static/revealjs/dist/theme/fonts/source-sans-pro/source-sans-pro.css"
ONLY_ON_SCREEN = "a.headerlink, details.hide, .toctree-wrapper, script"


def read(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def contents(front: Path) -> Iterator[tuple[str, bool, Path]]:
    """Give each later page's part, whether it lies under another page, and its file."""
    for link in read(front).select("nav.bd-docs-nav .caption + ul a"):
        part = link.find_previous(class_="caption").get_text(strip=True)
        yield (
            part,
            "toctree-l1" not in link.parent["class"],
            (front.parent / link["href"]).resolve(),
        )


def print_slider(slider: Tag, page: BeautifulSoup) -> None:
    """Keep the frame that a slider starts on, and the end that is further from it."""
    frames, label = slider.select("img"), slider.select_one("label span").get_text()
    start = int(slider.input["value"])
    end = 0 if 2 * start >= len(frames) else len(frames) - 1
    slider.clear()
    for at in dict.fromkeys([start, end]):
        del frames[at]["hidden"]
        figure = page.new_tag("figure")
        figure.append(page.new_tag("figcaption", string=f"{label}: {frames[at]['title']}"))
        figure.append(frames[at])
        slider.append(figure)


def article(path: Path, names: dict[str, str]) -> Tag:
    """Return a page's text for paper. ``names`` gives each page's address an anchor."""
    page, address = read(path), path.as_uri()
    text = page.select_one("article.bd-article")
    for part in text.select(ONLY_ON_SCREEN):
        part.extract()
    for slider in text.select(".tsadlib-slider"):
        print_slider(slider, page)
    for box in text.select("details"):
        box["open"] = ""
    for part in text.select("[id]"):
        part["id"] = f"{names[address]}-{part['id']}"
    text["id"] = names[address]
    for image in text.select("img"):
        image["src"] = urljoin(address, image["src"])
    for link in text.select("a[href]"):
        target, anchor = urldefrag(urljoin(address, link["href"]))
        if target in names:
            link["href"] = f"#{names[target]}-{anchor}".rstrip("-")
        elif target.startswith("file:"):
            link.unwrap()  # it would lead to the disk of whoever made the PDF
    return text


def one_page(site: Path, front: Path) -> str:
    """Join the book's pages, behind a title page and the contents."""
    entries = list(contents(front))
    paths = [front, *(path for *_, path in entries)]
    names = {path.as_uri(): f"page{number}" for number, path in enumerate(paths)}
    first, *rest = (article(path, names) for path in paths)
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return Template(template, autoescape=True).render(
        first=first,
        pages=[(part, under, text) for (part, under, _), text in zip(entries, rest, strict=True)],
        static=(site / "_static").as_uri(),
        font=Path(str(files("sphinx_revealjs") / FONT)).as_uri(),
    )


def write(browser: Browser, site: Path, front: str, target: Path) -> int:
    """Print the site whose first page is ``front``, and return the number of pages."""
    with TemporaryDirectory() as work, browser.new_page(offline=True) as page:
        path = Path(work) / "book.html"
        path.write_text(one_page(site.resolve(), (site / front).resolve()), encoding="utf-8")
        page.emulate_media(media="print")
        page.goto(path.as_uri(), timeout=0)
        for warning in page.evaluate("prepare()"):
            print(warning, file=sys.stderr)
        # Only a first printing can tell on which page a chapter starts.
        draft = PdfReader(BytesIO(page.pdf(prefer_css_page_size=True, print_background=True)))
        starts = {
            name.removeprefix("/"): draft.get_destination_page_number(place) + 1
            for name, place in draft.named_destinations.items()
        }
        page.evaluate("starts => numberContents(starts)", starts)
        page.pdf(
            path=target, prefer_css_page_size=True, print_background=True, outline=True, tagged=True
        )
    return len(draft.pages)


if __name__ == "__main__":
    site, target = ROOT / "_build/html", ROOT / "_build/book.pdf"
    if not site.exists():
        sys.exit("Build the book first, with `make book`.")
    with chromium() as browser:
        print(f"{write(browser, site, 'book/intro.html', target)} pages are in {target}")
