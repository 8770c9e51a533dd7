"""The steps of docs/tutorial.md, with the real claude and gh. `-s` prints what they say."""

import json
import shlex
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from review_page import Review, launch
from world import bash

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
PACKAGE = {"name": "shop", "type": "module", "scripts": {"test": "node --test"}}
LOCK = {"name": "shop", "lockfileVersion": 3, "packages": {"": {"name": "shop"}}}
CART = """const SHIPPING = 500;

export function total(items) {
  const sum = items.reduce((sum, item) => sum + item.price * item.count, 0);
  return sum + SHIPPING;
}

export function label(amount) {
  return `${amount} yen`;
}
"""
TEST = """import assert from "node:assert";
import test from "node:test";
import { total } from "./cart.js";

test("adds the shipping", () => {
  assert.equal(total([{ price: 300, count: 2 }]), 1100);
});
"""
NEW_TEST = """
test("ships for free from 5000", () => {
  assert.equal(total([{ price: 2500, count: 2 }]), 5000);
});
"""
FREE = CART.replace("sum + SHIPPING", "sum >= 5000 ? sum : sum + SHIPPING")
OVERDONE = FREE.replace("${amount}", "${amount.toLocaleString()}")
STOP = {"text": "Done."}


def writes(path, text):
    return bash(f"printf %s {shlex.quote(text)} > {path}")


def done(summary):
    return bash(f"yonabe done --summary {shlex.quote(summary)}")


def type_in(world, line):
    assert line in TUTORIAL
    ran = subprocess.run(
        shlex.split(line),
        cwd=world.repo,
        env=world.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    print(f"$ {line}\n{ran.stdout}")
    assert ran.returncode == 0
    return ran.stdout


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_from_no_settings_to_a_merged_pr(world, forge):
    world.write("home/.config/yonabe/config.toml", "[night]\nkeep_awake = false\nreview = false")
    world.git("rm", "-qr", ".")
    files = {"package.json": json.dumps(PACKAGE), "package-lock.json": json.dumps(LOCK)}
    for name, text in (files | {"cart.js": CART, "cart.test.js": TEST}).items():
        world.write(f"my shop/{name}", text)
    world.git("add", "-A")
    world.git("commit", "-qm", "A cart")
    world.git("push", "-q", forge.push_url, "main")

    assert "npm ci" in type_in(world, "yonabe project add --yes")
    steps = [writes("cart.js", OVERDONE), writes("cart.test.js", TEST + NEW_TEST)]
    world.script(*steps, done("Orders of 5000 or more ship for free."), STOP)
    assert "verified" in type_in(world, 'yonabe run "Ship for free from 5000 yen"')
    assert "noticed by no test: cart.js:9" in type_in(world, "yonabe queue diff ship")

    with (
        sync_playwright() as playwright,
        closing(launch(playwright, world)) as browser,
        closing(Review(world, "--no-open")) as review,
    ):
        page = browser.new_page(viewport={"width": 900, "height": 900})
        page.goto(review.link)
        page.click("#verified a")
        page.locator(".added.unnoticed").click(position={"x": 20, "y": 8})
        page.keyboard.type("Not asked for. Leave label() as it was.")
        # It is docs/review.png.
        page.screenshot(path=Path(__file__).parents[2] / "target/review.png")
        page.check("[name=now]")
        page.click("button:text('Send back')")
        expect(page.locator("#queued")).to_be_visible()

    world.script(writes("cart.js", FREE), done("label() is as it was."), STOP)
    assert "verified" in type_in(world, "yonabe tick")
    assert "marked ready" in type_in(world, "yonabe queue ready ship")
    [pr] = forge.pulls()
    forge.squash_merge(pr.number)
    assert "merged" in type_in(world, "yonabe morning")
