"""Every HTML page in headless Chromium: light and dark, wide and at phone width."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from review_page import assert_fits_in_both_schemes, launch
from test_slice import DONE, FIX, STOP
from world import CHECK

MARKUP = "<img src=http://127.0.0.1:1/x onerror=alert(1)><script>alert(2)</script>"
SNAPSHOT = str(Path(__file__).parents[2] / "examples/snapshot")


@pytest.fixture
def pages(world):
    """Each page's file, and whether it shows the markup."""
    world.script(FIX, DONE, STOP)
    world.yonabe("run", MARKUP, "--check", CHECK)
    rows = [
        f"{MARKUP}{n},{arm},{n + len(arm)},20,0.{n}"
        for n in range(1, 9)
        for arm in ("baseline", "new")
    ]
    world.write("runs.csv", "\n".join(["task,arm,f2p_passed,f2p_total,cost_usd", *rows]))
    days = [f"2026-03-{n:02} 09:00,{12 + n % 7}:30,a" for n in range(2, 28)]
    world.write("times.csv", "\n".join(["start,end,task", *days]))
    periods = ["--before", "2026-03-02..2026-03-13", "--after", "2026-03-16..2026-03-27"]
    target = ["--target", "sparrow::medium", "--arm-budget", "3"]
    commands = {
        "morning": ["morning"],
        "report": ["study", "report", "../runs.csv"],
        "retro": ["retro", *periods, "--times", "../times.csv"],
        "rank": ["study", "rank", SNAPSHOT],
        "select": ["study", "select", SNAPSHOT, *target],
        "ablate": ["study", "ablate", SNAPSHOT],
        "power": ["study", "power", SNAPSHOT, "sparrow::medium", "sparrow::high"],
    }
    made = {}
    for language in ("en", "ja"):
        world.write("home/.config/yonabe/config.toml", f"language = {json.dumps(language)}")
        for name, command in commands.items():
            file = world.root / f"{name}-{language}.html"
            world.yonabe(*command, "--html", str(file))
            made[file] = name in ("morning", "report")
    return made


def test_pages_are_quiet_self_contained_fit_a_phone_and_keep_text_as_text(world, pages):
    with sync_playwright() as playwright:
        browser = launch(playwright, world)
        page, events = browser.new_page(), []
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        page.on("request", lambda request: events.append(request.url))
        for file, shows_markup in pages.items():
            events.clear()
            page.goto(file.as_uri())
            assert page.locator("img, script, [onerror]").count() == 0, file
            assert (MARKUP[:60] in page.inner_text("body")) == shows_markup, file
            assert_fits_in_both_schemes(page, 375, file)
            assert events == [file.as_uri()], file
        browser.close()
