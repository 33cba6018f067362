"""The Chromium on the PATH, driven by playwright."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome"]
PROGRAM = next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if PROGRAM is None:
        raise SystemExit(f"This needs one of these browsers on the PATH: {', '.join(NAMES)}.")
    with sync_playwright() as playwright:
        # Playwright already turns off Chromium's own updates and background requests.
        flags = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=PROGRAM, args=flags) as browser:
            yield browser
