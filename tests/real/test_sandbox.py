"""Setup, the check and a custom agent in the real bubblewrap."""

import json
import shutil
import socket
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

CHECK = 'for t in tests/*.sh; do sh "$t" || exit 1; done'
FIX = "echo hello > greeting"
CONNECT = (
    "python3 -c 'import socket, sys; socket.socket(1).connect(sys.argv[1].replace(\"@\", chr(0)))'"
)
FETCH = "python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1], timeout=9)'"
LOGINS = [
    ".netrc",
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".git-credentials",
    ".npmrc",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".config/gh/hosts.yml",
    ".claude/.credentials.json",
    ".codex/auth.json",
]


@pytest.fixture(autouse=True)
def shop(world):
    world.write("my shop/greeting", "helo\n")
    world.write("my shop/tests/a.sh", "true\n")
    world.write("my shop/.gitignore", "installed\n")
    commit(world)
    world.env["WORLD"] = str(world.root)


@pytest.fixture
def site(world):
    """A server on the host's side of the sandbox."""
    server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def commit(world):
    world.git("add", "-A")
    world.git("commit", "-qm", "More")
    world.git("push", "-q", "origin", "main")


def with_test(body):
    """An agent's script that fixes the greeting, and adds a test that first runs `body`."""
    return f"{FIX}\ncat > tests/b.sh <<'END'\n{body}\ngrep -qx hello greeting\nEND"


def configure(world, script, agent=None, **night):
    world.write("agent.sh", f"cat > /dev/null\n{script}\nyonabe done --summary Fixed\n")
    world.more["agents.mine"] = {"command": ["sh", f"{world.root}/agent.sh"]} | (agent or {})
    world.night(**{"agent": "mine", "max_slices": 1} | night)


def run(world, script, *flags, name="t", check=CHECK, agent=None, **night):
    configure(world, script, agent, **night)
    task = world.yonabe("run", "Fix it", "--id", name, "--check", check, *flags)
    print(log(world, name), json.dumps(task, indent=1))
    return task


def log(world, name="t"):
    return world.execute("yonabe", "queue", "log", name)


def assert_parked(world, task, *words):
    assert (task["status"], task["failures"]) == ("pending", 0)
    assert [piece["outcome"] for piece in task["slices"]] == ["environment_fault"]
    reason = world.yonabe("status")["idle_reason"]
    assert all(word in reason for word in words), reason


def test_check_code_changes_neither_the_store_nor_the_checkout_nor_the_home(world):
    world.yonabe("queue", "add", "Other", "--id", "other", "--check", "false", "--at", "2099-01-01")
    store = "~/.local/share/yonabe/yonabe.db"
    forge = "import sqlite3, sys; d = sqlite3.connect(sys.argv[1]); d.execute('delete from tasks')"
    attempts = [
        f'python3 -c "{forge}; d.commit()" {store}',
        f"head -c 6 {store}",
        'echo x >> "$WORLD/my shop/greeting"',
        'git -C "$WORLD/my shop" branch planted',
        "touch ~/planted",
        "echo x >> ~/.config/yonabe/config.toml",
        'echo x > "$YONABE_SLICE/outbox/report.json"',
        "mount -o remount,rw ~",
    ]
    body = "\n".join(f"{it} 2> /dev/null && echo GOT-$((1+1))-{n}" for n, it in enumerate(attempts))
    own = "touch own /tmp/own /var/tmp/own $XDG_CACHE_HOME.own && echo WROTE-$((1+1))"
    task = run(world, with_test(f"{body}\n{own}"))

    assert (task["status"], task["warnings"]) == ("verified", [])
    assert "GOT-2" not in log(world) and "WROTE-2" in log(world)
    assert world.yonabe("queue", "show", "other")["status"] == "pending"
    assert world.git("status", "--porcelain") + world.git("branch", "--list", "planted") == ""
    assert not (world.home / "planted").exists()


def test_check_code_reads_no_planted_credential(world):
    for name in LOGINS:
        world.write(f"home/{name}", "_authToken = horse-battery\n")
    world.write("home/.config/pip/pip.conf", "[global]\nindex-url = http://mirror.localhost\n")
    world.env["GH_TOKEN"] = "horse-battery"
    reads = " ".join(f"~/{name}" for name in LOGINS)
    body = f"cat {reads} ~/.config/pip/pip.conf $CARGO_HOME/cred* /proc/*/environ | tr -d 'e\\0'"
    task = run(world, with_test(body))

    assert task["status"] == "verified"
    assert "mirror.localhost" in log(world) and "hors-battry" not in log(world)


def test_check_code_reaches_no_socket_until_the_project_allows_it(world):
    names = {"bus": f"{world.root}/bus", "docker": f"{world.root}/docker.sock", "x11": "@x11"}
    servers = [socket.socket(socket.AF_UNIX) for _ in names]
    for server, name in zip(servers, names.values(), strict=True):
        server.bind(name.replace("@", "\0"))
        server.listen(50)
    world.project["sandbox_write"] = [names["docker"]]
    body = "\n".join(f"{CONNECT} {path} && echo {name}-$((1+1))" for name, path in names.items())
    assert run(world, with_test(body))["status"] == "verified"

    release = tuple(map(int, world.execute("uname", "-r").split(".")[:2]))
    reached = {name for name in names if f"{name}-2" in log(world)}
    # Only Landlock, from Linux 6.12 on, can close an abstract socket.
    assert reached == ({"docker"} if release >= (6, 12) else {"docker", "x11"})


def test_what_a_check_leaves_as_a_link_makes_the_runner_read_or_remove_nothing(world):
    world.write("home/keep/greeting.txt", "--- PASS: TestSecret (0.00s)\nok  \tsecret\t0.1s\n")
    reports = '"${PYTHONPATH%/python}/reports"'
    body = f"ln -s ~/keep/greeting.txt {reports}/1.out; ln -s / {reports}/all"
    task = run(world, with_test(body) + "\nln -s ~/keep __pycache__")

    assert task["status"] == "verified" and "Secret" not in json.dumps(task)
    assert (world.home / "keep/greeting.txt").exists()


def test_caches_are_kept_between_runs_and_apart_from_the_persons(world):
    setup = 'mkdir -p "$XDG_CACHE_HOME" && echo x >> "$XDG_CACHE_HOME/runs"'
    count = 'echo "RUNS-$(wc -l < "$XDG_CACHE_HOME/runs")"'
    assert run(world, with_test(count), "--setup", setup)["status"] == "verified"
    assert "RUNS-3" in log(world) and not (world.home / ".cache/runs").exists()


def test_with_only_loopback_a_check_finds_its_setups_server_and_the_listed_domains(world, site):
    world.project |= {"network": "loopback", "domains": [site]}
    setup = "python3 -m http.server 8123 --bind 127.0.0.1 > /dev/null 2>&1 & echo $! > /tmp/pid"
    body = f"""for try in $(seq 99); do {FETCH} http://127.0.0.1:8123 && break; sleep 0.1; done
        {FETCH} http://127.0.0.1:8123 && kill $(cat /tmp/pid) && echo OWN-$((1+1))
        {FETCH} http://{site} && echo DIRECT-$((1+1))
        export no_proxy= NO_PROXY=
        {FETCH} http://{site} && echo LISTED-$((1+1))
        {FETCH} {world.url}"""
    assert run(world, with_test(body), "--setup", setup)["status"] == "verified"
    text = log(world)
    assert "OWN-2" in text and "LISTED-2" in text and "DIRECT-2" not in text
    assert "403: yonabe: 127.0.0.1 is not among the project's domains" in text


@pytest.mark.parametrize(
    ("test", "key", "path"),
    [
        ("mkdir -p ~/.tool/db && echo x > ~/.tool/db/state", "sandbox_write", "~/.tool/db"),
        ("grep -q horse ~/.netrc", "sandbox_read", "~/.netrc"),
    ],
)
def test_a_check_that_needs_more_is_told_the_setting_that_works(world, test, key, path):
    world.write("home/.netrc", "password horse\n")
    world.write("my shop/tests/a.sh", test)
    commit(world)
    setting = f'{key} = ["{path}"]'

    parked = run(world, with_test(""), name="parked", check_sandbox="required")
    assert_parked(world, parked, "check_sandbox", setting)
    assert log(world, "parked").count("outside the sandbox\n") == 2

    task = run(world, with_test(""))
    [warning] = task["warnings"]
    assert task["status"] == "verified" and "without a sandbox" in warning and setting in warning

    world.project[key] = [path]
    task = run(world, with_test(""), name="allowed", check_sandbox="required")
    assert (task["status"], task["warnings"]) == ("verified", [])


def test_a_red_check_that_the_sandbox_stops_sooner_is_worse(world):
    task = run(world, FIX, check="touch ~/.stamp && grep -x hello greeting")
    assert task["status"] == "verified" and 'sandbox_write = ["~/.stamp"]' in task["warnings"][0]


def test_a_test_that_skips_itself_in_the_sandbox_is_worse(world):
    skips = "@unittest.skipUnless(open(os.path.expanduser('~/.netrc')).read(), 'no login')"
    test = (
        f"import os, unittest\nclass A(unittest.TestCase):\n  {skips}\n  def test_a(self): pass\n"
    )
    world.write("home/.netrc", "password horse\n")
    world.write("my shop/test_a.py", test + "  def test_b(self): pass\n")
    commit(world)
    task = run(world, FIX, check="python3 -B -m unittest test_a")
    assert 'sandbox_read = ["~/.netrc"]' in task["warnings"][0]


def test_nothing_on_a_tasks_branch_takes_the_sandbox_off(world):
    task = run(world, with_test("touch ~/escaped || exit 1"))
    assert [piece["outcome"] for piece in task["slices"]] == ["false_claim"]
    assert any('sandbox_write = ["~"]' in warning for warning in task["warnings"])

    stacked = run(world, "echo x > notes", "--base", "yonabe/t", name="stacked")
    assert not any("without a sandbox" in warning for warning in stacked["warnings"])
    assert not (world.home / "escaped").exists()


def test_a_spoiled_cache_does_not_take_the_sandbox_off(world):
    world.write("my shop/tests/a.sh", '[ ! -e "$XDG_CACHE_HOME/spoiled" ]')
    commit(world)
    run(world, with_test('mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/spoiled"'))
    task = run(world, with_test("touch ~/escaped"), name="next")
    assert (task["status"], task["warnings"]) == ("verified", [])
    assert not (world.home / "escaped").exists()


def test_a_custom_agent_is_confined_when_its_entry_asks(world):
    world.write("home/.netrc", "password horse\n")
    world.write("home/.aws/credentials", "its own login\n")
    script = f"""touch ~/escaped "$WORLD/my shop/escaped"; cat ~/.netrc ~/.aws/credentials
        touch ~/.mine/state; {with_test("")}
        git add -A && git commit -qm 'My own commit'"""
    configure(world, script)
    [suggestion] = [it for it in findings(world) if "mine" in it["detail"]]
    assert suggestion["remedy"] == "set `sandbox = true` under [agents.mine]"

    entry = {"sandbox": True, "sandbox_read": ["~/.aws"], "sandbox_write": ["~/.mine"]}
    task = run(world, script, agent=entry, sandbox="required")
    assert (task["status"], task["warnings"]) == ("verified", [])
    assert "its own login" in log(world) and "horse" not in log(world)
    assert (world.home / ".mine/state").exists() and not list(world.root.glob("*/escaped"))
    assert world.git("log", "-1", "--format=%s", "yonabe/t") == "My own commit"


def test_yonabe_check_gives_a_confined_agent_no_way_out(world, site):
    docker = socket.socket(socket.AF_UNIX)
    docker.bind(f"{world.root}/docker.sock")
    docker.listen(50)
    world.project["sandbox_write"] = [docker.getsockname()]
    # Setup needs the network, as pip does even with a cache.
    setup = f"{FETCH} http://{site} && mkdir -p .venv && touch .venv/tool"
    body = f"""test -f .venv/tool || exit 1; touch ~/escaped
        {FETCH} http://{site} && echo OUT-$((1+1))
        {CONNECT} {docker.getsockname()} && echo OUT-$((1+1))-DOCKER"""
    script = f'{with_test(body)}\nyonabe check; echo CODE-$?; cat "$YONABE_SLICE/trial.log"'
    task = run(world, script, "--setup", setup, agent={"sandbox": True})

    said = (world.home / ".local/state/yonabe/logs/tasks/t/1/agent.log").read_text()
    assert "This would be verified" in said and "CODE-0" in said
    assert "Connection refused" in said and "OUT-2" not in said
    assert task["status"] == "verified" and "OUT-2\n" in log(world) and "OUT-2-DOCKER" in log(world)
    assert not (world.home / "escaped").exists()


def test_yonabe_check_refuses_a_confined_agent_an_unconfined_check(world):
    script = f"{with_test('')}\nyonabe check 2>&1; echo CODE-$?"
    assert run(world, script, agent={"sandbox": True}, check_sandbox="off")["status"] == "verified"
    assert "without a sandbox here" in log(world) and "CODE-1" in log(world)
    assert not list(world.home.glob(".local/state/**/trial.log"))


def test_large_files_that_the_agent_commits_are_pushed(world):
    world.git("config", "lfs.url", f"file://{world.root}/remote.git")
    world.git("lfs", "install")
    world.git("lfs", "track", "*.bin")
    commit(world)
    twice = 'for n in 1 2; do echo "version $n" > a.bin; git add -A; git commit -qm $n; done'
    task = run(world, f"{with_test('grep 2 a.bin || exit 1')}\n{twice}", agent={"sandbox": True})

    assert (task["status"], task["landing"]["state"]) == ("verified", "landed")
    stored = [it for it in (world.root / "remote.git/lfs/objects").rglob("*") if it.is_file()]
    assert sorted(it.read_text() for it in stored) == ["version 1\n", "version 2\n"]


def test_resume_finds_what_setup_has_put_into_the_caches(world):
    run(world, "echo x > notes", "--setup", 'mkdir -p "$POETRY_CACHE_DIR/virtualenvs/shop"')
    look = 'ls "$POETRY_CACHE_DIR/virtualenvs" > "$WORLD/seen"'
    world.execute("yonabe", "queue", "resume", "t", "--", "-c", look)
    assert (world.root / "seen").read_text() == "shop\n"


def test_dockers_complaint_is_answered_with_its_socket(world):
    docker = socket.socket(socket.AF_UNIX)
    docker.bind(f"{world.home}/docker.sock")
    docker.listen(50)
    says = "echo Cannot connect to the daemon at unix://$HOME/docker.sock. Is it running?; exit 1"
    world.write("my shop/tests/a.sh", f"{CONNECT} ~/docker.sock 2> /dev/null || {{ {says}; }}")
    commit(world)
    world.project["sandbox_write"] = ["~/stopped/docker.sock"]
    assert 'sandbox_write = ["~/docker.sock"]' in run(world, with_test(""))["warnings"][0]
    assert not (world.home / "stopped").exists()


def findings(world):
    report = json.loads(world.execute("yonabe", "--json", "doctor", codes=(0, 1)))
    return [finding for finding in report["checks"] if "sandbox" in finding["name"]]


def with_namespaces_for(world, levels):
    """Starts yonabe so deep in user namespaces that the kernel allows only `levels` sandboxes."""
    nest = "unshare --map-user=1000 --map-group=1000 "
    fits = (n for n in range(33, 0, -1) if subprocess.call(f"{nest * n} true", shell=True) == 0)
    # One of bubblewrap's sandboxes takes two.
    wrapper = f'#!/bin/sh\nexec {nest * (next(fits) - 2 * levels)} {shutil.which("yonabe")} "$@"\n'
    world.write("limited/yonabe", wrapper)
    (world.root / "limited/yonabe").chmod(0o755)
    world.env["PATH"] = f"{world.root}/limited:{world.env['PATH']}"


def preflight(world):
    argv = ["yonabe", "queue", "preflight"]
    done = subprocess.run(
        argv, cwd=world.repo, env=world.env, capture_output=True, text=True, check=False
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize(
    ("agent", "levels", "cause"),
    [("claude", 1, "nested user namespaces are refused"), ("codex", 0, "does not start")],
)
def test_a_machine_without_namespaces_is_told_so_and_costs_no_attempt(world, agent, levels, cause):
    with_namespaces_for(world, levels)
    world.night(agent=agent, sandbox="required" if agent == "claude" else "auto")
    [finding] = [it for it in findings(world) if it["detail"].startswith(agent)]
    assert finding["status"] == "error" and cause in finding["detail"]
    assert "apparmor_restrict_unprivileged_userns" in finding["remedy"]
    [ours] = [it for it in findings(world) if it["name"] == "check sandbox"]
    assert ours["status"] == ("ok" if levels else "warning")

    world.yonabe("queue", "add", "Fix it", "--id", "t", "--check", CHECK, "--now")
    code, text = preflight(world)
    assert code != 0 and cause in text and "allow user namespaces" in text
    world.execute("yonabe", "tick")
    assert_parked(world, world.yonabe("queue", "show", "t"), cause)
    assert world.requests() == []
