"""Build decks, list what is wrong with their slides, and photograph each at 1280x720."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page

from tools import slides
from tools.chromium import chromium
from tools.notebooks import ROOT

WIDTH, HEIGHT = 1280, 720
FAULTS = """() => {
    const slide = Reveal.getCurrentSlide(), all = query => [...slide.querySelectorAll(query)];
    all(".fragment").forEach(part => part.classList.add("visible"));
    const spills = part => {
        const box = part.getBoundingClientRect();
        const column = part.closest(".columns > *")?.getBoundingClientRect();
        return box.bottom > innerHeight - 20 || box.right > (column?.right ?? innerWidth - 20) + 4
            || part.tagName == "PRE" && part.scrollWidth > part.clientWidth;
    };
    return Object.entries({
        "has no title": !all("h1, h2").length,
        "has no speaker notes": !slide.querySelector("aside.notes")?.textContent.trim(),
        "overflows": slide.scrollHeight > slide.clientHeight
            || all("p, li, pre, table, img, mjx-container, svg [data-mml-node]").some(spills),
        "has a formula that is not typeset": all(".math:not(:has(svg)), [data-mjx-error]").length,
        "has a broken picture": all("img").some(image => !image.naturalWidth),
    }).filter(([fault, found]) => found).map(([fault]) => fault);
}"""


def visit(browser: Browser, path: Path) -> Iterator[tuple[Page, list[str]]]:
    """Turn through a built deck offline, and give the page and the faults at each slide."""
    with browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, offline=True) as page:
        errors: list[str] = []
        page.on("pageerror", lambda error: errors.append(f"raises {error}"))
        page.on("requestfailed", lambda request: errors.append(f"asks for {request.url}"))
        page.goto(path.as_uri())
        page.wait_for_function("Reveal.isReady()")
        page.evaluate("Promise.all([window.MathJax?.startup?.promise, document.fonts.ready])")
        for number in range(page.evaluate("Reveal.getTotalSlides()")):
            page.evaluate("number => Reveal.slide(number)", number)
            title = page.evaluate("Reveal.getCurrentSlide().querySelector('h1, h2')?.textContent")
            faults = [*errors, *page.evaluate(FAULTS)]
            errors.clear()
            yield page, [f"Slide {number + 1} ({title}) {fault}." for fault in faults]


def contact_sheet(pictures: list[Path], target: Path) -> None:
    """Put six pictures on one sheet."""
    width, height = WIDTH * 3 // 4, HEIGHT * 3 // 4
    sheet = Image.new("RGB", (2 * (width + 8), 3 * (height + 8)), "grey")
    for at, picture in enumerate(pictures):
        corner = (at % 2 * (width + 8) + 4, at // 2 * (height + 8) + 4)
        sheet.paste(Image.open(picture).resize((width, height)), corner)
    sheet.save(target)


def preview(browser: Browser, deck: Path) -> list[str]:
    folder = ROOT / "_build/preview" / deck.stem
    shutil.rmtree(folder, ignore_errors=True)
    faults, pictures = [], []
    for page, found in visit(browser, slides.build(deck, folder)):
        faults += found
        pictures.append(folder / f"{len(pictures) + 1:02}.png")
        page.screenshot(path=pictures[-1], animations="disabled")
    for at in range(0, len(pictures), 6):
        contact_sheet(pictures[at : at + 6], folder / f"sheet_{at // 6 + 1}.png")
    print(*faults, f"{len(pictures)} slides and their pictures are in {folder}", sep="\n")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="how the deck's name starts, such as 2")
    name = parser.parse_args().name
    if not (chosen := [deck for deck in slides.decks() if deck.stem.startswith(name)]):
        parser.error(f"no deck's name starts with {name!r}")
    with chromium() as browser:
        faults = [fault for deck in chosen for fault in preview(browser, deck)]
    raise SystemExit(bool(faults))
