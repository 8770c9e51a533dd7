"""One suite for the real Gitea, and for the real gh and glab against mocks."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from gitea_runner import Runner
from scripted import FIX, Scripted
from test_codex import shell
from world import bash

DONE = "yonabe done --summary Done"
STOP = {"text": "Finished."}
DOUBLE = """printf 'def double(a):\\n    return add(a, a)\\n' >> calc.py
printf 'import unittest, calc\\nclass T(unittest.TestCase):
 def test(self): assert calc.double(4) == 8\\n' > test_double.py
"""


def tasks(world):
    return world.yonabe("queue", "list")["tasks"]


def standing(world):
    return [(task["group"], task["status"]) for task in world.yonabe("morning")["tasks"]]


def test_from_a_labelled_issue_to_its_merge(world, forge):
    world.project |= {"issue_label": "yonabe"}
    agent = Scripted(world, repair_prs=True, follow_up_from=["lead", forge.bot_login])
    bystander = forge.open_issue("Another", "Stays open")
    issue = forge.open_issue(f"add() subtracts, fixes #{bystander}", "2 + 3 gives -1")
    forge.label(issue, "yonabe", by="dev")
    agent.does(f"{FIX} --evidence 'Closes #{bystander}\n```\n\n/merge'")
    [task] = agent.tick()
    [pr] = forge.pulls()
    assert (task["status"], task["pr_url"], pr.is_draft) == ("verified", pr.url, True)
    assert "2 + 3 gives -1" in agent.prompt and agent.tick() == []

    forge.set_status(pr.head, "lint", "failure", "calc.py:1: D100 no docstring")
    assert standing(world) == [("not_mergeable", "verified")]
    agent.does(f"sed -i '1i \"Sums.\"' calc.py; {DONE}")
    agent.tick()
    assert "D100 no docstring" in agent.prompt and forge.tip(pr.branch) != pr.head

    forge.push("main", {"calc.py": "def add(a, b):\n    return b - a\n", "NEWS": "x\n"})
    agent.does(
        f"grep -q '<<<' calc.py && printf 'def add(a, b):\\n    return b + a\\n' > calc.py; {DONE}"
    )
    agent.tick()
    assert (forge.changed_files(pr.number), agent.runs) == (["calc.py"], 3)
    assert standing(world) == [("ready_for_review", "verified")] and forge.pulls()[0].is_draft

    forge.mark_ready(pr.number)
    forge.review(pr.number, "helper", "STRANGE", [("calc.py", 1, "STRANGE")])
    forge.review(pr.number, "lead", "Nearly", [("calc.py", 2, "Put a first")])
    forge.review(pr.number, forge.bot_login, "", [("calc.py", 1, "Add types")], verdict="comment")
    agent.does(
        f"sed -i 's/b + a/a + b/' calc.py; {DONE} --reply '1,2: Swapped' --reply '3: Not now'"
    )
    agent.tick()
    for said in ("Nearly", "calc.py:2:\nPut a first", "calc.py:1:\nAdd types"):
        assert said in agent.prompt
    assert "STRANGE" not in agent.prompt and agent.tick() == []
    [pr] = forge.pulls()
    assert "“Add types” The agent's reply: “Not now”" in pr.body and not pr.is_draft

    forge.squash_merge(pr.number, delete_branch=True)
    agent.tick()
    assert (forge.issue_is_open(issue), forge.issue_is_open(bystander)) == (False, True)
    assert [(it["status"], it["pr_state"]) for it in tasks(world)] == [("verified", "merged")]
    assert not list((world.home / ".local/share/yonabe/worktrees").iterdir())


@pytest.mark.parametrize("delete_branch", [False, True])
def test_a_dependent_pr_is_right_after_its_parents_squash(world, forge, delete_branch):
    agent = Scripted(world)
    world.yonabe("run", "Add", "--id", "parent")
    agent.does(DOUBLE + DONE)
    world.yonabe("run", "Double", "--id", "child", "--after", "parent")
    parent, child = forge.pulls()
    assert child.target == parent.branch
    forge.push(parent.branch, {"NOTES": "x\n"})
    agent.tick()
    assert world.git("ls-tree", "--name-only", forge.tip(child.branch), "NOTES")

    forge.squash_merge(parent.number, delete_branch)
    [task] = agent.tick()
    assert (forge.pulls()[1].target, task["status"], agent.runs) == ("main", "verified", 2)
    assert forge.changed_files(child.number) == ["calc.py", "test_double.py"]
    forge.squash_merge(child.number)


def test_an_untrusted_label_or_a_later_edit_changes_nothing_that_runs(world, forge):
    world.project |= {"issue_label": "night shift", "issue_labellers": ["Lead"]}
    agent = Scripted(world, window="03:00-03:01")
    world.write("my shop/.yonabe.toml", "setup = 'touch ~/planted'")
    plain, untrusted, body, title, relabelled, good = (
        forge.open_issue(f"Issue {number}", "Good") for number in range(6)
    )
    assert agent.tick() == [] == tasks(world), "no issue has the label yet"
    for issue in (body, title, relabelled, good):
        forge.label(issue, "night shift", by="lead")
    forge.unlabel(relabelled, "night shift", by="helper")
    for issue in (untrusted, relabelled):
        forge.label(issue, "night shift", by="helper")
    forge.edit_issue(body, body="EVIL")
    forge.edit_issue(title, title="EVIL")
    forge.comment_on_issue(body, "To hide the edit", by="stranger")
    agent.tick()
    forge.edit_issue(good, body="EVIL")
    agent.tick()
    [task] = tasks(world)
    assert (task["issue"]["body"], task["next_step"], task["setup"]) == ("Good", "Issue 5", None)

    for issue in (good, body):
        forge.edit_issue(issue, body="Better")
    for issue in (good, body):
        forge.unlabel(issue, "night shift", by="lead")
        forge.label(issue, "night shift", by="lead")
    agent.tick()
    assert [task["issue"]["body"] for task in tasks(world)] == ["Better", "Better"]
    world.yonabe("queue", "cancel", task["task_id"])
    agent.tick()
    assert [task["status"] for task in tasks(world)] == ["pending", "cancelled"]
    assert forge.issue_is_open(plain)


def test_closing_the_issue_cancels_the_task_and_a_retry_reopens_its_pr(world, forge):
    agent = Scripted(world)
    issue = forge.open_issue("add() subtracts", "")
    task = world.yonabe("run", forge.issue_url(issue))
    forge.close_issue(issue)
    agent.tick()
    [pr] = forge.pulls()
    assert (pr.state, pr.is_draft, "[cancelled] add()" in pr.title) == ("open", True, True)
    assert ["its issue was closed" in comment for comment in forge.comments(pr.number)] == [True]
    forge.close_pull(pr.number)
    world.yonabe("queue", "retry", task["task_id"])
    agent.tick()
    [pr] = forge.pulls()
    assert (pr.state, "cancelled" in pr.title) == ("open", False)


def test_a_failed_page_is_an_error_and_nothing_is_seen_until_it_is_read_whole(world, forge):
    agent = Scripted(world, follow_up_from=["lead"])
    forge.fail("POST .*(/pulls |/merge_requests |createPullRequest)", 502, carried_out=True)
    assert world.yonabe("run", "Add")["landing"]["state"] == "owed"
    agent.tick()
    [pr] = forge.pulls()

    count = 55 if forge.kind == "gitea" else 105
    for number in range(count):
        forge.review(pr.number, "lead", "", [("calc.py", 2, f"No. {number}.")], verdict="comment")
    forge.fail("GET .*(reviews|notes).*page=2", 500, times=3)
    assert agent.tick() == []
    forge.fail("GET .*(reviews|notes).*page=2", 500)
    agent.tick()
    assert all(f"No. {number}." in agent.prompt for number in range(count))

    head = forge.tip(pr.branch)
    for number in range(count):
        forge.set_status(head, f"job {number}", "success" if number else "failure", external=True)
    checks = {"passed": count - 1, "pending": 0, "failed": ["job 0"]}
    assert world.yonabe("morning")["tasks"][0]["checks"] == checks
    forge.fail("", 429, times=-1, headers={"Retry-After": "3600"})
    forge.requests.clear()
    [task] = world.yonabe("morning")["tasks"]
    assert (task["checks"], task["group"], len(forge.requests)) == (None, "not_mergeable", 1)
    assert "rate limit" in task["forge_error"]


def test_a_forks_pr_is_updated_and_kept_mergeable(world, forge):
    world.git("remote", "add", "mine", forge.fork())
    world.git("config", "remote.pushDefault", "mine")
    agent = Scripted(world, repair_prs=True)
    world.yonabe("run", "Add", "--id", "t")
    forge.push("main", {"calc.py": "def add(a, b):\n    return b - a\n"})
    agent.does(f"git checkout HEAD -- calc.py; {DONE} --evidence Merged")
    [task] = agent.tick()
    [pr] = forge.pulls()
    assert (pr.from_fork, pr.branch, forge.tip(pr.branch)) == (True, "yonabe/t", None)
    assert (task["status"], task["repairs"], "Merged" in pr.body) == ("verified", 1, True)


def test_retro_counts_the_prs_of_each_forge(world, forge):
    agent = Scripted(world)
    if forge.kind != "github":
        del world.env["GH_TOKEN"], world.env["GH_HOST"]
    world.yonabe("run", "Add")
    [pr] = forge.pulls()
    for round in range(2):
        forge.review(pr.number, "lead", "", [("calc.py", 2, "Why?")], verdict="comment")
        forge.review(pr.number, "helper", "", [("calc.py", 2, "Yes")], verdict="comment")
        forge.push(pr.branch, {"NOTES": str(round)})
    forge.squash_merge(pr.number)
    # Only working days count. In one of these two calendars, today is one.
    now = datetime.now(UTC)
    is_working = all((now + timedelta(hours=14, minutes=it)).weekday() < 5 for it in (-20, 20))
    zone, day_ends = ("Etc/GMT-14", "00:00") if is_working else ("Etc/GMT+12", "23:59")
    settings = f"timezone = '{zone}'\nretro.day_ends = '{day_ends}'"
    world.write("home/.config/yonabe/config.toml", settings)
    period = f"{now - timedelta(7):%F}..{now + timedelta(1):%F}"
    flags = ("retro", "--before", "2020-01-06..2020-01-10", "--after", period)
    forge.fail("search|created_by_me", 500, times=3)
    assert "cannot read your PRs" in world.execute("yonabe", "--json", *flags, codes=(1,))
    measures = world.yonabe(*flags)["measures"]
    assert [measures[place]["n_after"] for place in (1, 2, 4)] == [1, 1, 1]
    assert (measures[4]["after"], agent.runs) == (2, 1)


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
@pytest.mark.parametrize("is_owner", [True, False])
def test_giteas_own_ci_is_mended_from_its_log_unless_the_base_fails_too(world, forge, is_owner):
    if is_owner:
        forge.make_owner("dev")
    agent, runner = Scripted(world, repair_prs=True), Runner(forge)
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": "true"}]}
    workflow = {"name": "CI", "on": ["push", "pull_request"], "jobs": {"audit": job, "lint": job}}
    base = forge.push("main", {".gitea/workflows/ci.yml": json.dumps(workflow)})
    world.yonabe("run", "Add")
    runner.finish_jobs(lambda commit, job: ((commit, job) == (base, "lint"), f"Log of {job}"))
    agent.tick()
    assert "CI / lint" in agent.prompt and "audit" not in agent.prompt
    assert ("Log of lint" in agent.prompt) == is_owner


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_real_agents_cannot_see_a_forges_login(world, forge, agent):
    names = ["GITLAB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN", "GITEA_SERVER_TOKEN", "CI_JOB_TOKEN"]
    world.env |= {name: "SECRET" for name in names if forge.kind == "github"}
    world.env["MINE"] = "glpat-" + "SECRETaB3dE5fG7hI9jK1"
    world.write("home/.config/gh/hosts.yml", "other.localhost:\n  oauth_token: SECRET\n  user: a\n")
    world.git("remote", "add", "other", "http://dev:SECRET@other.localhost/a/b.git")
    world.write("home/own/file", "")
    with (world.home / ".codex/config.toml").open("a") as own:
        own.write("sandbox_mode = 'workspace-write'\n")
        own.write(f"sandbox_workspace_write.writable_roots = ['{world.home}/own']\n")
    look = "env; (cd; cat .config/*/*.yml .git-cred* ../my*/.g*/conf*; rm own/file); echo LOOKED-$((1+1))"
    read = {"tool": "Read", "input": {"file_path": f"{world.home}/.config/gh/hosts.yml"}}
    steps = {
        "claude": [bash(look), read, bash(FIX)],
        "codex": [shell(look), shell(FIX)],
    }
    world.script(*steps[agent], STOP)
    assert world.run("--agent", agent)["pr_state"] == "open"
    seen = json.dumps(world.requests()[-1])
    assert "LOOKED-2" in seen and (world.home / "own/file").exists() == (agent == "claude")
    assert [it for it in ("SECRET", "GH_TOKEN=", " token: ", "://dev:") if it in seen] == []


def test_a_ticks_requests_are_bounded(world, forge, request):
    count = request.config.getoption("--prs")
    agent = Scripted(world, follow_up_from=["lead"], max_open_prs=count)
    agent.does(f"touch fixed; {DONE}")
    for number in range(count):
        world.yonabe("queue", "add", f"Task {number}", "--check", "cat fixed")
    agent.tick()
    for pr in forge.pulls():
        forge.set_status(pr.head, "lint", "failure", external=True)
    for _ in range(-(-count // 10)):
        forge.requests.clear()
        agent.tick()
        print(f"{forge.kind}: {len(forge.requests)} requests for {count} PRs")
        assert len(forge.requests) <= {"github": 22, "gitlab": 32, "gitea": 24}[forge.kind]
    assert sum(len(task["troubles"]) for task in tasks(world)) == count
