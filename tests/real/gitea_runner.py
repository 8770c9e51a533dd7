"""A stand-in for a Gitea Actions runner. It speaks the real protocol and runs nothing."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from forge_http import Json
from forges import Forge
from gitea_forge import Gitea
from gitea_server import wait_for

SERVICE = "/api/actions/runner.v1.RunnerService"
WORKFLOWS = ".gitea/workflows"
# From a commit and a job's key in the workflow to whether the job passes, and its log.
ResultOf = Callable[[str, str], tuple[bool, str]]


class Runner:
    """Takes jobs with `runs-on: ubuntu-latest`. Its requests are not counted."""

    def __init__(self, forge: Forge):
        assert isinstance(forge, Gitea)
        self.forge = forge
        self.headers = {"content-type": "application/json"}
        # With the repository's token, the runner is deleted with it and gets no other test's jobs.
        token = forge.call("owner", "POST", "actions/runners/registration-token")["token"]
        asked = {"name": "stand-in", "token": token, "labels": ["ubuntu-latest"]}
        runner = self.call("Register", asked)["runner"]
        self.headers |= {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def finish_jobs(self, result_of: ResultOf) -> None:
        """Ends every job, also those that Gitea has yet to queue or that `needs` holds back.

        Workflows must not filter by branch or path: each branch and open pull request is
        expected to get jobs if its workflows name the event.
        """
        self.forge.settle()
        wait_for("queue jobs", lambda: all(self.has_started(*it) for it in self.expected()))

        def is_done() -> bool:
            while task := self.call("FetchTask", {}).get("task"):
                self.finish(task, result_of)
            return not self.is_pending()

        wait_for("hand out every job", is_done)

    def expected(self) -> list[tuple[str, str]]:
        """The commits and events that start jobs."""
        origin = self.forge.origin
        tips = origin.git("for-each-ref", "--format=%(objectname)", "refs/heads").split()
        pulls = self.forge.every("pulls", "&state=open")
        events = [(tip, "push") for tip in tips]
        events += [(pull["head"]["sha"], "pull_request") for pull in pulls]
        return [
            (commit, event)
            for commit, event in events
            if origin.run("grep", "-qw", event, commit, "--", WORKFLOWS).returncode == 0
        ]

    def has_started(self, commit: str, event: str) -> bool:
        """Gitea writes statuses after it queues the jobs, and a late one would hide a result."""
        runs = self.forge.call("owner", "GET", f"actions/runs?head_sha={commit}")["workflow_runs"]
        # A push to a pull request is `pull_request_sync` here, but not in the context.
        runs = [run for run in runs if run["event"].removesuffix("_sync") == event]
        names = [job["name"] for run in runs for job in self.jobs(run)]
        contexts = self.states(commit)
        return bool(names) and all(
            any(context.endswith(f" / {name} ({event})") for context in contexts) for name in names
        )

    def is_pending(self) -> bool:
        """Jobs are released or skipped in the background, and their statuses follow."""
        runs = self.forge.call("owner", "GET", "actions/runs")["workflow_runs"]
        if any(run["status"] != "completed" for run in runs):
            return True
        return any(
            it["status"] == "pending" and "/actions/runs/" in it["target_url"]
            for commit, _ in self.expected()
            for it in self.states(commit).values()
        )

    def jobs(self, run: Json) -> list[Json]:
        return list(self.forge.call("owner", "GET", f"actions/runs/{run['id']}/jobs")["jobs"])

    def states(self, commit: str) -> dict[str, Json]:
        """The last status of each context."""
        statuses = self.forge.every(f"commits/{commit}/statuses")
        return {it["context"]: it for it in sorted(statuses, key=lambda it: it["id"])}

    def finish(self, task: Json, result_of: ResultOf) -> None:
        """Gitea stores the log, and writes the status, before it answers."""
        passes, log = result_of(task["context"]["sha"], task["context"]["job"])
        now = datetime.now(UTC).isoformat()
        # Gitea stores no log that has no lines.
        rows = [{"time": now, "content": line} for line in log.removesuffix("\n").split("\n")]
        self.call("UpdateLog", {"taskId": task["id"], "rows": rows, "noMore": True})
        result = "RESULT_SUCCESS" if passes else "RESULT_FAILURE"
        self.call("UpdateTask", {"state": {"id": task["id"], "result": result, "stoppedAt": now}})

    def call(self, method: str, message: Json) -> Any:
        body = json.dumps(message).encode()
        reply = self.forge.server.send("POST", f"{SERVICE}/{method}", self.headers, body)
        assert reply.status == 200, (method, reply)
        return json.loads(reply.body)
