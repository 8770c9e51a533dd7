"""Milliseconds from opening a view of the review page until a frame has shown an element.

Arguments: the view, the element's selector, and each server's link. It prints each one's samples.
"""

import json
import shutil
import sys

from playwright.sync_api import sync_playwright

ROUNDS = 11
# A timer that is set in a frame's callback fires once that frame is painted.
WATCH = """window.shown = new Promise((resolve) => {
    const look = () => document.querySelector(SELECTOR)
        ? setTimeout(() => resolve(performance.now()))
        : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""


def main() -> None:
    view, selector, *links = sys.argv[1:]
    samples: list[list[float]] = [[] for _ in links]
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        context = playwright.chromium.launch(executable_path=program).new_context()
        context.add_init_script(WATCH.replace("SELECTOR", json.dumps(selector)))
        for link in links:
            page = context.new_page()
            page.goto(link)
            page.wait_for_selector("h1")
            page.close()
        for _ in range(ROUNDS):
            for link, times in zip(links, samples, strict=True):
                page = context.new_page()
                page.goto(f"{link.split('#')[0]}#/{view}")
                times.append(page.evaluate("window.shown"))
                # What it loads next must not slow the other server's turn.
                page.wait_for_selector(".rest", state="detached")
                page.close()
    print(json.dumps(samples))


main()
