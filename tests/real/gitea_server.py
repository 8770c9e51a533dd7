"""The real Gitea on a Unix socket, behind a proxy on loopback that counts and fails requests."""

from __future__ import annotations

import base64
import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from forge_http import Api, Headers, Json, Reply, Request, gateway_page, plain

BOT = "review-bot"
PASSWORD = "dummy-password"
# With REQUIRE_SIGNIN_VIEW, a request that lacks its token fails as on a private repository.
CONFIG = """WORK_PATH = {root}
[server]
PROTOCOL = http+unix
HTTP_ADDR = {root}/gitea.sock
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[repository]
ROOT = {root}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
REQUIRE_SIGNIN_VIEW = true
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def wait_for(what: str, is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline, f"Gitea never came to {what}"
        time.sleep(0.05)


class GiteaServer(Api):
    """One for each test. Deleting a repository during a push's handling hangs Gitea's queue."""

    def __init__(self) -> None:
        super().__init__()
        self.url = f"http://{self.address}"
        self.root = Path(tempfile.mkdtemp(prefix="gitea", dir="/var/tmp"))
        (self.root / "app.ini").write_text(CONFIG.format(root=self.root, url=self.url))
        env = {"PATH": os.environ["PATH"], "HOME": str(self.root), "USER": "git"}
        gitea = ["gitea", "--config", str(self.root / "app.ini"), "--work-path", str(self.root)]
        create = ["admin", "user", "create", "--username"]
        for args in (
            ["migrate"],
            [*create, "owner", "--email", "owner@example.com", "--admin", "--password", PASSWORD],
            [*create, BOT, "--email", "bot@example.com", "--user-type", "bot"],
        ):
            done = subprocess.run([*gitea, *args], env=env, capture_output=True, check=False)
            assert done.returncode == 0, done
        with (self.root / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*gitea, "web"], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_for("listen", self.is_listening)
        self.tokens = {"owner": self.new_token("owner")}
        for login in ("dev", "lead", "helper", "stranger"):
            account = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
            self.call("owner", "POST", "admin/users", account | {"must_change_password": False})
        self.tokens["dev"] = self.new_token("dev")
        self.call("owner", "POST", "orgs", {"username": "acme"})

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        super().close()
        # A git that it started may still be writing.
        shutil.rmtree(self.root, ignore_errors=True)

    def is_listening(self) -> bool:
        assert self.process.poll() is None, (self.root / "log").read_text()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.root / "gitea.sock")) == 0

    def new_token(self, login: str) -> str:
        secret = base64.b64encode(f"{login}:{PASSWORD}".encode()).decode()
        headers = {"authorization": f"Basic {secret}", "content-type": "application/json"}
        body = json.dumps({"name": "tests", "scopes": ["all"]}).encode()
        reply = self.send("POST", f"/api/v1/users/{login}/tokens", headers, body)
        assert reply.status == 201, reply
        return str(json.loads(reply.body)["sha1"])

    def send(self, method: str, target: str, headers: Headers, body: bytes) -> Reply:
        connection = http.client.HTTPConnection(self.address)
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.settimeout(60)
            connection.sock.connect(str(self.root / "gitea.sock"))
            connection.request(method, target, body or None, headers)
            answer = connection.getresponse()
            kept = {name.lower(): value for name, value in answer.getheaders()}
            kept.pop("transfer-encoding", None)
            return Reply(answer.status, answer.read(), kept)

    def attempt(self, by: str, method: str, path: str, body: Json | None = None) -> Reply:
        """Calls the API as a person, past the proxy."""
        headers = {"authorization": f"token {self.tokens['owner']}", "sudo": by}
        data = b"" if body is None else json.dumps(body).encode()
        headers["content-type"] = "application/json"
        return self.send(method, f"/api/v1/{path}", headers, data)

    def call(self, by: str, method: str, path: str, body: Json | None = None) -> Any:
        reply = self.attempt(by, method, path, body)
        assert reply.status < 300, (method, path, reply)
        return json.loads(reply.body or "null")

    def is_api(self, request: Request) -> bool:
        return request.path.startswith("/api/")

    def answer(self, request: Request) -> Reply:
        headers = {name.lower(): value for name, value in request.headers.items()}
        for name in ("transfer-encoding", "connection", "expect"):
            headers.pop(name, None)
        return self.send(request.method, request.target, headers, request.body)

    def failure(self, request: Request, status: int, headers: Headers) -> Reply:
        """Gitea has no rate limit. A 429 comes from a proxy, which need not say when to retry."""
        if status == 429:
            return plain(429, "Too Many Requests\n")
        if status > 500:
            return gateway_page(status)
        # Only an administrator is told the cause of a 500.
        message = "" if status == 500 else HTTPStatus(status).phrase.lower()
        return Reply(status, {"message": message, "url": f"{self.url}/api/swagger"})
