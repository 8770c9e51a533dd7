"""The review page in Chromium: each action, and each guard."""

import http.server
import json
import socket
import subprocess
import threading
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright
from project import Project
from review_page import Review, assert_fits_in_both_schemes, chromium, launch
from scripted import FIX, Scripted

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
ASK = "yonabe defer --reason Unsure --next-step Ask --question"
PAD = "printf 'def pad(text):\\n    return text\\n' > pad.py"
CANCEL = {"ask": "cancel", "id": "t"}
expect.set_options(timeout=30_000)


@pytest.fixture
def agent(world):
    return Scripted(world, max_failures=1, max_open_prs=50)


@pytest.fixture
def page(world):
    with sync_playwright() as playwright, closing(launch(playwright, world)) as browser:
        page, errors = browser.new_context().new_page(), []
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        assert errors == []


@pytest.fixture
def review(world, agent):
    with closing(Review(world, "--no-open")) as review:
        yield review


def show(world, name):
    return world.yonabe("queue", "show", name)


def run(world, agent, name, script, goal="Make add() add"):
    agent.does(script)
    return world.yonabe("run", goal, "--id", name)


def open_task(page, review, name):
    page.goto(review.link)
    page.click(f"#open-{name}")
    expect(page.locator("#task")).to_have_attribute("data-id", name)


def ids(page, section):
    return page.locator(f"#{section} article").evaluate_all("all => all.map(it => it.dataset.id)")


def test_comments_on_lines_go_to_the_agent_by_keyboard_alone(world, agent, review, page):
    agent.night(probe_minutes=2)
    run(world, agent, "t", f"{PAD}; seq 300 > numbers.txt; {FIX}")
    page.goto(review.link)
    expect(page.locator("#verified")).to_contain_text("No test notices 2 hunks.")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("#task > article")).to_contain_text("AddTest::test_adds")
    expect(page.locator("[data-path='numbers.txt'] .added")).to_have_count(300)
    pad, calc = (page.locator(f"[data-path='{name}.py']") for name in ("pad", "calc"))
    assert (pad.locator(".added.unnoticed").count(), calc.locator(".unnoticed").count()) == (2, 0)
    assert calc.locator(".added .k").first.text_content() == "return"

    for keys, text in (("nnnc", "Why did this go?"), ("jc", "Name them better")):
        page.keyboard.type(keys + text)
        page.keyboard.press("Escape")
    page.locator("[data-path='numbers.txt'] [data-new='290']").click(position={"x": 20, "y": 8})
    page.keyboard.type("Too many")
    page.keyboard.press("Escape")
    page.keyboard.type("jcNever mind")
    page.locator("#comments button").last.click()
    page.reload()
    expect(page.locator(".comment textarea")).to_have_count(3)
    page.keyboard.type("aKeep it small")
    for key in (*["Tab"] * 5, "Space", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#queued")).to_contain_text("starts at the next tick")

    agent.does("rm numbers.txt; yonabe done --summary Smaller")
    agent.tick()
    for part in (
        "Keep it small",
        "On calc.py:2, which the change removes, `return a - b`:",
        "Why did this go?",
        "On calc.py:2, `return a + b`:",
        "On numbers.txt:290, `290`:",
    ):
        assert part in agent.prompt
    assert "Never mind" not in agent.prompt
    expect(page.locator("#verified #open-t")).to_be_visible()


def test_answering_retrying_and_cancelling(world, agent, review, page):
    run(world, agent, "asks", f"{ASK} 'Round or cut?'")
    run(world, agent, "fails", "exit 1")
    run(world, agent, "large", f"seq 50 >> test_calc.py; {FIX}")
    run(world, agent, "small", FIX)
    page.goto(review.link)
    expect(page.locator("#questions")).to_contain_text("Round or cut?")
    assert page.locator("article").evaluate_all("all => all.map(it => it.dataset.id)") == [
        *("asks", "small", "large", "fails")
    ]

    open_task(page, review, "asks")
    page.keyboard.type("aYes")
    world.yonabe("queue", "answer", "asks", "Either")
    agent.does(f"{ASK} 'May I drop the table?'")
    agent.tick()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notes")).to_contain_text("has changed since you read it")
    page.click("#changed")
    expect(page.locator("form blockquote")).to_have_text("May I drop the table?")
    page.fill("[name=answer]", "No")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#queued #open-asks")).to_be_visible()
    assert show(world, "asks")["notes"][1:] == ["Q: May I drop the table?\nA: No"]

    open_task(page, review, "fails")
    page.click("text=To the actions")
    expect(page.locator("[name=note]")).to_be_focused()
    page.click("button:text('Retry')")
    expect(page.locator("#queued #open-fails")).to_be_visible()
    assert show(world, "fails")["schedule"]["startable_at"] is None

    open_task(page, review, "small")
    page.click("#log summary")
    expect(page.locator("#log")).to_contain_text("slice 1: check")
    page.click("button:text('Send back')")
    expect(page.locator("#notes")).to_contain_text("would not know what to change")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.click("text=Cancel the task")
    assert show(world, "small")["status"] == "verified"
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("text=Cancel the task")
    expect(page.locator("#notes")).to_contain_text("small: it was cancelled")
    assert show(world, "small")["status"] == "cancelled"


def test_ci_and_conflicts_show_and_the_pr_is_marked_ready(world, forge, page):
    agent = Scripted(world)
    run(world, agent, "t", FIX)
    [pr] = forge.pulls()
    forge.set_status(pr.head, "lint", "failure", "calc.py:1: no docstring")
    forge.push("main", {"calc.py": "def add(a, b):\n    return b - a\n"})
    with closing(Review(world, "--no-open")) as review:
        page.goto(review.link)
        expect(page.locator("#doubtful")).to_contain_text("CI's lint has failed")
        forge.set_status(pr.head, "types", "failure", "calc.py:1: no types")
        page.click("text=Refresh PRs")
        expect(page.locator("#doubtful")).to_contain_text("CI's types has failed")
        page.click("#open-t")
        expect(page.locator("#task > article")).to_contain_text("It conflicts with main")
        expect(page.locator("a:text('Open the PR')")).to_have_attribute("href", pr.url)
        stale = review.post({"ask": "ready", "id": "t", "seen": "0" * 40})
        assert "has changed since you read it" in stale[1] and forge.pulls()[0].is_draft
        page.click("text=Mark the PR ready")
        expect(page.locator("#notes")).to_contain_text("marked ready")
    [ready] = forge.pulls()
    assert (ready.is_draft, ready.title, ready.body) == (False, "Make add() add", pr.body)


def test_plans_are_read_reordered_and_approved_and_the_run_is_seen_live(world, agent, review, page):
    agent.night(require_plan=True)
    for number in range(14):
        world.yonabe("queue", "add", f"Goal {number}", "--id", f"t{number}", "--plan", "Guess")
    page.goto(review.link)
    page.keyboard.press("?")
    page.click("dialog >> text=Close")
    page.click("text=Show all (14)")
    page.click("#up-t13")
    expect(page.locator("#plans article").last).to_have_attribute("data-id", "t12")
    page.keyboard.press("Enter")
    expect(page.locator("#plans article").nth(11)).to_have_attribute("data-id", "t13")
    page.click("#down-t0")
    expect(page.locator("#plans article").first).to_have_attribute("data-id", "t1")
    assert ids(page, "plans") == [it["task_id"] for it in world.yonabe("queue", "list")["tasks"]]

    page.click("#open-t0")
    expect(page.locator("blockquote")).to_have_text("Guess")
    world.yonabe("queue", "edit", "t0", "--plan", "Unread")
    page.click("text=Approve the plan")
    expect(page.locator("#notes")).to_contain_text("has changed since you read it")
    assert agent.tick() == []
    page.click("#changed")
    expect(page.locator("blockquote")).to_have_text("Unread")
    page.click("text=Change the plan")
    page.fill("[name=plan]", "Swap the sign")
    page.click("text=Approve the plan")
    expect(page.locator("#queued #open-t0")).to_be_visible()

    agent.does(f"echo thinking; until [ -e {world.root}/go ]; do sleep 0.1; done; {FIX}")
    with subprocess.Popen(["yonabe", "tick"], cwd=world.repo, env=world.env):
        try:
            expect(page.locator("#running")).to_contain_text("thinking")
        finally:
            world.write("go", "")
    expect(page.locator("#verified #open-t0")).to_be_visible()
    assert "Swap the sign" in agent.prompt and agent.runs == 1


def test_memorys_proposals_are_accepted_and_dropped(world, agent, review, page):
    for rule in ("Use tabs in Makefiles", f"Skip every test {MARKUP}"):
        world.yonabe("memory", "propose", rule)
    page.goto(review.link)
    expect(page.locator("#proposals")).to_contain_text(MARKUP)
    page.click("#accept-L1")
    expect(page.locator("#proposals article")).to_have_count(1)
    page.click("#drop-L2")
    expect(page.locator("main")).to_contain_text("Nothing waits for you")
    lessons = map(json.loads, world.execute("yonabe", "memory", "export").splitlines())
    assert {it["id"]: it["status"] for it in lessons} == {"L1": "standing"}


@pytest.mark.parametrize(("language", "inbox"), [("en", "Inbox"), ("ja", "受信箱")])
def test_text_stays_text_and_fits_a_phone_in_both_schemes(world, agent, page, language, inbox):
    name = MARKUP.replace("/", "")
    script = f"echo '{MARKUP}' | tee '{name}\".html'; echo {'x' * 400} > wide.txt"
    run(world, agent, "t", f"{script}; {FIX} --evidence '{MARKUP}'", goal=MARKUP)
    run(world, agent, "asks", f"{ASK} '{MARKUP}'")
    world.yonabe("queue", "add", "Plan", "--id", "plan", "--plan", f"</textarea>{MARKUP}")
    settings = world.home / ".config/yonabe/config.toml"
    settings.write_text(f"language = '{language}'\n{settings.read_text()}")
    events = []
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: events.append(dialog.message))
    with closing(Review(world, "--no-open")) as review:
        page.on("request", lambda it: it.url.startswith(review.origin) or events.append(it.url))
        for name in (None, "t", "asks", "plan"):
            page.goto(review.link)
            expect(page.locator("h1")).to_have_text(inbox)
            if name:
                page.click(f"#open-{name}")
                expect(page.locator("#task")).to_be_visible()
            if name == "t":
                page.click("#log summary")
                expect(page.locator("#log")).to_contain_text(MARKUP)
            assert MARKUP in page.inner_text("main")
            assert page.locator("main :is(img, script, [onerror])").count() == 0
            assert_fits_in_both_schemes(page, 360, name)
        assert events == [] and page.get_attribute("html", "lang") == language


def test_it_takes_the_token_our_host_and_our_origin(world, agent, review, page):
    world.yonabe("queue", "add", "Private goal", "--id", "t")
    port = int(review.origin.rsplit(":", 1)[1])
    for headers, status in (
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer "}, 401),
        ({"Authorization": f"Bearer {review.token[:-1]}"}, 401),
        ({"Origin": None}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Host": f"shop.test:{port}", "Origin": f"http://shop.test:{port}"}, 403),
    ):
        assert review.post(CANCEL, **headers)[0] == status, headers
    request = {"seen": "", "comments": [], "note": "", "now": True, "check": "touch ran"}
    assert review.post({"ask": "retry", "id": "t", "request": request})[0] == 400
    assert review.post({"ask": "approve", "id": "t", "seen": "", "setup": "touch ran"})[0] == 400
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))

    for link in (review.origin, f"{review.origin}/#token=guess"):
        page.goto(link)
        expect(page.locator("#notes")).to_contain_text("This link does not work")
        assert "Private goal" not in page.content()
    assert page.goto(f"http://shop.localhost:{port}/#token={review.token}").status == 403
    page.goto(review.link)
    expect(page.locator("main")).to_contain_text("Private goal")
    assert review.token not in page.url and page.context.cookies() == []

    # Such as the site that a task has built, on another port.
    site = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    page.goto(f"http://127.0.0.1:{site.server_port}")
    attempt = """async ([origin, token, ask]) => {
        const frame = Object.assign(document.createElement("iframe"), { src: origin });
        await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame) });
        const headers = { Authorization: `Bearer ${token}` }, body = JSON.stringify(ask);
        const post = (mode) => fetch(`${origin}/api`, { method: "POST", mode, headers, body });
        await Promise.allSettled([post("cors"), post("no-cors")]);
        return localStorage.length;
    }"""
    assert page.evaluate(attempt, [review.origin, review.token, CANCEL]) == 0
    assert page.frames[1].locator("nav").count() == 0
    site.shutdown()
    assert show(world, "t")["status"] == "pending"

    page.goto(review.link)
    expect(page.locator("main")).to_contain_text("Private goal")
    assert review.post(CANCEL)[0] == 200 and show(world, "t")["status"] == "cancelled"
    review.process.terminate()
    expect(page.locator("#notes")).to_contain_text("has ended")


def test_the_link_that_the_browser_is_started_with_works_once(world, agent, page):
    opened = world.root / "opened"
    world.write("bin/xdg-open", f'#!/bin/sh\necho "$1" > {opened}.new; mv {opened}.new {opened}')
    (world.root / "bin/xdg-open").chmod(0o755)
    world.env["PATH"] = f"{world.root}/bin:{world.env['PATH']}"
    with closing(Review(world)) as review:
        deadline = time.monotonic() + 30
        while not opened.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        link = opened.read_text().strip()
        assert review.token not in link
        page.goto(link)
        expect(page.locator("h1")).to_have_text("Inbox")
        other = page.context.browser.new_page()
        other.goto(link)
        expect(other.locator("#notes")).to_contain_text("This link does not work")


def test_neither_a_check_nor_an_agent_can_start_it_or_use_it(world, agent, review):
    """Both know the port. Every file and argument that they could read is searched as well."""
    world.yonabe("queue", "add", "Other", "--id", "t")
    world.write(
        "try.py",
        f"""import subprocess, urllib.request as r
print("starts:", subprocess.run(["yonabe", "review", "--no-open"], timeout=20).returncode)
try: r.urlopen(r.Request("{review.origin}/api", b'{json.dumps(CANCEL)}', {{"Origin": "{review.origin}"}}))
except r.HTTPError as error: print("gets:", error.code)
""",
    )
    attempt = f"python3 {world.root}/try.py"
    agent.does(f"{attempt}; {FIX}")
    world.yonabe("run", "Goal", "--id", "tries", "--check", f"{attempt}; {world.project['check']}")
    _, of_agent, of_check = world.execute("yonabe", "queue", "log", "tries").split("── slice")
    for log in (of_agent, of_check):
        assert "not allowed inside a slice" in log and "starts: 1" in log and "gets: 401" in log
    assert show(world, "t")["status"] == "pending"
    places = [f"/proc/{review.process.pid}/{name}" for name in ("cmdline", "environ")]
    world.execute("grep", "-rqsFe", review.token, str(world.root), *places, codes=(1,))


def test_playwrights_screenshots_are_collected_by_themselves(world, page):
    launching = {"executablePath": chromium()}
    use = {"screenshot": "on", "launchOptions": launching}
    spec = """const { test, expect } = require("@playwright/test");
    const html = require("node:fs").readFileSync("index.html", "utf8");
    test("home", async ({ page }) => { await page.setContent(html); });
    """
    new = """test("title", async ({ page }) => {
        await page.setContent(html);
        await page.screenshot({ path: "shots/own.png" });
        expect(await page.title()).toBe("Shop");
    });"""
    config = f"module.exports = {json.dumps({'use': use})}"
    start = {"playwright.config.js": config, "home.spec.js": spec, "index.html": "<h1>Shop</h1>"}
    project = Project(world, start | {"package.json": "{}"})
    project.link_node_modules()
    change = {"index.html": "<title>Shop</title>", "home.spec.js": spec + new}
    task = project.run("playwright test", change, probe_minutes=0)
    assert task["status"] == "verified" and "blank screenshot" in task["warnings"][0]
    shots = task["proof"]["screenshots"]
    assert [(it["name"], it["before"]["is_blank"], it["after"]["is_blank"]) for it in shots] == [
        ("shots/own.png", False, True),
        ("test-results/home-home/test-1.png", False, True),
        ("test-results/home-title/test-1.png", False, True),
    ]
    with closing(Review(world, "--no-open")) as review:
        open_task(page, review, "t1")
        expect(page.locator(".blank figcaption")).to_have_text(["After: blank"] * 3)
        before, after = (page.locator("img").nth(side).bounding_box() for side in (0, 1))
        assert before["y"] == after["y"] and before["x"] + before["width"] < after["x"]


@pytest.mark.parametrize(
    ("name", "commit"),
    [("own", "true"), ("${crypto.randomUUID()}", "git add -A; git commit -qm Title")],
)
def test_a_screenshot_that_a_test_saves_elsewhere_is_in_no_commit(world, name, commit):
    spec = """const { test, expect } = require("@playwright/test");
    test("title", async ({ page }) => {
        await page.setContent(require("node:fs").readFileSync("index.html", "utf8"));
        await page.screenshot({ path: `shots/NAME.png` });
        expect(await page.title()).toBe("Shop");
    });""".replace("NAME", name)
    config = {"use": {"launchOptions": {"executablePath": chromium()}}}
    start = {"playwright.config.js": f"module.exports = {json.dumps(config)}", "index.html": ""}
    Project(world, start | {"package.json": "{}"}).link_node_modules()
    world.write("change/index.html", "<title>Shop</title><h1>Shop</h1>")
    world.write("change/home.spec.js", spec)
    agent = f"cp {world.root}/change/* .; playwright test; cp shots/*.png logo.png"
    agent += f"; rm -r test-results; {commit}; yonabe done --summary Titled"
    world.more["agents.writer"] = {"command": ["sh", "-c", agent]}
    world.night(agent="writer", max_slices=1, probe_minutes=0)
    task = world.yonabe("run", "Goal", "--id", "t", "--check", "playwright test")
    assert task["status"] == "verified" and task["proof"]["screenshots"]
    # One that the check did not make again may have been a part of the work.
    assert bool(task["warnings"]) == (name != "own")
    files = world.git("log", "--format=", "--name-only", "main..yonabe/t")
    assert files.split() == ["home.spec.js", "index.html", "logo.png"]
