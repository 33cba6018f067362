"""The built book in Chromium, with no network. `make book` builds it; `--book` names another."""

import re
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote, unquote, urldefrag, urljoin

import nbformat
import pytest
from playwright.sync_api import expect

from tools.website.downloads import site_of, standalone

ROOT = Path(__file__).resolve().parents[1]
SOURCES = [*ROOT.glob("book/**/[a-z]*.md"), *ROOT.glob("notebooks/*.ipynb")]
PAGES = sorted(path.relative_to(ROOT).with_suffix(".html").as_posix() for path in SOURCES)
PHONE = {"width": 390, "height": 800}

# Not typeset, an error, or an unknown command, which MathJax merely paints red.
BAD_MATHS = "article .math:not(:has(mjx-container)), mjx-merror, mjx-mtext[style*=red]"
# Text that MathJax should have taken, or that Markdown never handed to it.
RAW_TEX = r"""() => {
    const article = document.querySelector("article").cloneNode(true);
    article.querySelectorAll("pre, code, script, style, mjx-container").forEach(e => e.remove());
    return article.textContent.match(/\$\$|\\[([]|\\[a-zA-Z]{2,}|\$[a-zA-Z][^$\s]*\$/g) ?? [];
}"""
# Code aside, whatever scrolls sideways and does not say so.
UNCUED = """async () => {
    await new Promise(requestAnimationFrame);
    return [...document.querySelectorAll("article :is(div, table, mjx-container[display])")]
        .filter(e => e.checkVisibility())
        .filter(e => e.scrollWidth > e.clientWidth + 4 && !e.querySelector("pre"))
        .filter(e => /auto|scroll/.test(getComputedStyle(e).overflowX))
        .filter(e => !e.previousElementSibling?.matches(".cue:not([hidden])"))
        .map(e => e.textContent.slice(0, 80));
}"""
# For each slider, the frames that show at its first and last position.
ENDS = """() => [...document.querySelectorAll(".tsadlib-slider")].map(slider => {
    const handle = slider.querySelector("input");
    return [handle.min, handle.max].map(value => {
        handle.value = value;
        handle.dispatchEvent(new Event("input"));
        return [...slider.querySelectorAll("img")].filter(e => e.checkVisibility()).map(e => e.src);
    });
})"""


class Handler(SimpleHTTPRequestHandler):
    def end_headers(self):
        # The browser refuses and reports any other request. Playwright's own way disables caching.
        site = f"{self.headers['Host']}/{self.path.split('/')[1]}/"
        allowed = f"{site} data: 'unsafe-inline' 'unsafe-eval'"
        self.send_header("Content-Security-Policy", f"default-src {allowed}")
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def book(pytestconfig):
    folder = ROOT / pytestconfig.option.book
    if not (folder / "index.html").exists():
        unavailable = pytest.fail if pytestconfig.option.require_browser else pytest.skip
        unavailable("needs the built book: run `make book`")
    return folder


@pytest.fixture(scope="module")
def site(book):
    """The book's address. It is below the server's root, as on GitHub Pages."""
    handler = partial(Handler, directory=book.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{book.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def tab(site, browser):
    page, problems = browser.new_page(viewport=PHONE, reduced_motion="reduce"), []

    def note(message):
        if message.type == "error":
            problems.append(f"{message.text} {message.location['url']}")

    page.on("console", note)
    page.on("pageerror", lambda error: problems.append(str(error)))
    with page:
        yield page, problems


@pytest.fixture
def problems(tab):
    """Console errors, uncaught exceptions and outside requests since the test began."""
    tab[1].clear()
    return tab[1]


@pytest.fixture
def page(tab):
    return tab[0]


@pytest.fixture(scope="module")
def html(book):
    names = [*PAGES, "genindex.html", "search.html"]
    return {name: (book / name).read_text(encoding="utf-8") for name in names}


@pytest.fixture(scope="module")
def resolves(book, html):
    anchors = {name: {"", *re.findall(r' id="([^"]*)"', text)} for name, text in html.items()}

    def resolves(link):
        path, anchor = map(unquote, urldefrag(link))
        return anchor in anchors[path] if path in anchors else (book / path).is_file()

    return resolves


def visit(page, address):
    page.goto(address)
    page.evaluate("window.MathJax?.startup.promise.then(() => null)")


@pytest.mark.parametrize("name", PAGES)
def test_page(name, page, site, problems):
    visit(page, site + name)
    assert page.locator(BAD_MATHS).count() == 0
    assert page.evaluate(RAW_TEX) == []

    images = page.evaluate(
        "[...document.querySelectorAll('article img')].map(e => [e.alt, e.naturalWidth])"
    )
    for alt, width in images:
        assert len(alt.split()) >= 3, alt  # Sphinx's stand-in is the file's name
        assert width > 0, alt
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(UNCUED) == []
    assert page.locator("details.solution[open]").count() == 0
    for (first,), (last,) in page.evaluate(ENDS):
        assert first != last
    assert problems == []


def test_a_chapter_on_a_phone(page, site, problems):
    visit(page, f"{site}notebooks/13_pruning.html")

    slider = page.locator(".tsadlib-slider").first
    handle, shown = slider.locator("input"), slider.locator("img:visible")
    handle.press("Home")
    handle.press("ArrowRight")
    assert handle.input_value() == "1"
    assert shown.get_attribute("title") == handle.get_attribute("aria-valuetext")
    handle.click(position={"x": 2, "y": 10})
    assert handle.input_value() == "0"

    shown.click()
    enlarged = page.locator("dialog[open] img")
    assert enlarged.get_attribute("src") == shown.get_attribute("src")
    assert enlarged.bounding_box()["width"] > 2 * shown.bounding_box()["width"]
    page.get_by_role("button", name="Close").click()

    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_text("Solutions").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    answer = page.locator("details.solution p").first
    expect(answer).to_be_hidden()
    page.get_by_text("Solution 1").click()
    expect(answer).to_be_in_viewport()
    assert problems == []


def test_a_verdict_is_on_the_screen_and_its_link_unfolds_the_code(page, site):
    visit(page, f"{site}notebooks/91_numbers_telemanom.html")
    edges = page.locator(".verdicts td:last-child").evaluate_all(
        "cells => cells.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= PHONE["width"]
    link = page.locator(".verdicts a[href^='#']").first
    link.click()
    expect(page.locator(f"{link.get_attribute('href')} .cell_input")).to_be_in_viewport()


def test_internal_links_and_anchors_resolve(html, resolves):
    links = {
        (name, urljoin(name, unescape(link)))
        for name, text in html.items()
        for link in set(re.findall(r'<a\s[^>]*?href="(?!http)([^"]*)"', text))
    }
    assert len(links) > len(PAGES) ** 2 / 2
    broken = sorted(f"{name}: {link}" for name, link in links if not resolves(link))
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_chapter_offers_a_notebook_with_no_dead_link(path, book, html, resolves):
    name, notebook = f"notebooks/{path.stem}.html", nbformat.read(path, 4)
    (button,) = re.findall(r'href="([^"]*)"[^>]*btn-download-source-button', html[name])
    # The book may have been built with the repository's address, or without.
    given = re.search(
        r'git\+(\w+:[^\\"]+)', (book / urljoin(name, button)).read_text(encoding="utf-8")
    )
    offered = nbformat.read(book / urljoin(name, button), 4)
    assert offered == standalone(notebook, given[1] if given else "")

    repository = "https://github.com/owner/name"
    published = nbformat.writes(standalone(notebook, repository))
    assert not re.findall(r"\]\((?!http)[^)]*\.(?:md|ipynb)", published)
    for link in re.findall(rf"\]\({site_of(repository)}([^)]*)\)", published):
        assert resolves(link), link


@pytest.mark.parametrize(
    ("query", "found", "marked"),
    [
        ("pruning", "13_pruning.html", "prun"),
        ("0.232", "13_pruning.html", "0.232"),
        ("Fig. 2", "13_pruning.html", "Fig. 2"),
        ("図２", "13_pruning.html", "Fig. 2"),
        ("+23.8%", "_numbers_", "23.8"),
        ("load_smd", "api/data.html", "load_smd"),
        ("剪定", "glossary.html", "剪定"),
    ],
)
def test_search(query, found, marked, page, site, resolves, problems):
    page.goto(f"{site}search.html")
    box = page.locator("input[type=search]:visible")
    box.fill(query)
    box.press("Enter")
    best = page.locator("#search-results li").first
    assert found in best.locator("a").first.get_attribute("href")
    assert marked.lower() in best.locator("mark").first.inner_text().lower()
    for link in page.locator("#search-results a").evaluate_all("e => e.map(a => a.href)"):
        assert resolves(link.removeprefix(site))
    assert ".ipynb" not in best.inner_text()
    assert problems == []


@pytest.mark.parametrize("query", ["0.2329", "Fig. 29", "<img src=x> (((qqq"])
def test_search_finds_only_what_is_there(query, page, site, problems):
    page.goto(f"{site}search.html?q={quote(query)}")
    expect(page.locator("#search-results")).to_have_text(f"No page holds “{query}”.")
    assert problems == []


def test_the_front_door_leads_to_the_first_page(page, site):
    page.goto(site)
    page.wait_for_url("**/book/intro.html")
    assert page.locator("article img").count() == 1


def test_an_outside_request_is_blocked_and_reported(page, site, problems):
    page.goto(f"{site}search.html")
    outside = urljoin(site, "/outside")
    assert (
        page.evaluate("url => fetch(url).then(() => 'sent', () => 'blocked')", outside) == "blocked"
    )
    assert any(outside in problem for problem in problems)
