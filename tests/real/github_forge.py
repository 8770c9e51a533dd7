"""What people do on the GitHub mock."""

from __future__ import annotations

import re

from forge_http import Json
from forges import Forge, Pull, Remarks, State, Verdict
from github_rest import COPILOT, user
from github_state import URL, actor
from markdown_it import MarkdownIt
from world import World

STATES = {
    "changes": "CHANGES_REQUESTED",
    "comment": "COMMENTED",
    "approve": "APPROVED",
    "pending": "PENDING",
}
# Each issue needs a keyword of its own.
CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"
    rf"(?:#|GH-|acme/shop#|{re.escape(URL)}/issues/)(\d+)\b",
    re.IGNORECASE,
)


def prose(markdown: str) -> str:
    """Without code, in which nothing is a reference."""
    spans = [span for block in MarkdownIt().parse(markdown) for span in block.children or []]
    return "\n".join(span.content for span in spans if span.type == "text")


def job_log(name: str, log: str, failed: bool, at: str) -> str:
    lines = [
        "Current runner version: '2.330.0'",
        "##[group]Run actions/checkout@v5",
        "with:",
        "  token: ***",
        "##[endgroup]",
        "Syncing repository: acme/shop",
        f"##[group]Run make {name}",
        f"\x1b[36;1mmake {name}\x1b[0m",
        "shell: /usr/bin/bash -e {0}",
        "##[endgroup]",
        *log.splitlines(),
        *(["##[error]Process completed with exit code 1."] if failed else []),
        "Post job cleanup.",
        "[command]/usr/bin/git version",
        "git version 2.51.0",
        "[command]/usr/bin/git config --local --unset-all http.extraheader",
        "Cleaning up orphan processes",
    ]
    return "\ufeff" + "".join(f"{at[:-1]}.{n:07}Z {line}\n" for n, line in enumerate(lines))


class GitHub(Forge):
    kind = "github"
    bot_login = COPILOT

    def __init__(self, world: World):
        self.server = world.github
        self.server.now = None
        super().__init__(world, self.server, URL, str(self.server.origin.path))

    def close(self) -> None:
        """The server is the world's."""

    def settle(self) -> None:
        self.server.sync()

    def fork(self) -> str:
        return self.local_fork("http://github.localhost/dev/shop.git")

    def pr(self, number: int) -> Json:
        self.settle()
        return self.server.pr(number)

    def record(self, item: Json, kind: str, by: str, **fields: object) -> None:
        item["updatedAt"] = self.server.stamp()
        event = {"__typename": kind, "id": f"E_{next(self.server.ids)}", "actor": actor(by)}
        item["events"].append(event | {"createdAt": item["updatedAt"]} | fields)

    def open_issue(self, title: str, body: str, by: str = "stranger") -> int:
        number, now = self.server.next_number(), self.server.stamp()
        issue = {
            "id": f"I_{number}",
            "number": number,
            "url": self.issue_url(number),
            "title": title,
            "body": body,
            "state": "OPEN",
            "author": actor(by),
            "labels": [],
            "events": [],
            "createdAt": now,
            "updatedAt": now,
        }
        self.server.issues.append(issue | dict.fromkeys(["closedAt", "lastEditedAt", "editor"]))
        return number

    def change_issue(self, number: int, title: str | None, body: str | None) -> None:
        """A new title is only an event, and a new body only a time."""
        issue, now = self.server.issue(number), self.server.stamp()
        if title not in (None, issue["title"]):
            titles = {"previousTitle": issue["title"], "currentTitle": title}
            self.record(issue, "RenamedTitleEvent", issue["author"]["login"], **titles)
            issue["title"] = title
        if body not in (None, issue["body"]):
            issue.update(body=body, lastEditedAt=now, updatedAt=now, editor=issue["author"])

    def change_label(self, number: int, name: str, by: str, add: bool) -> None:
        """A pull request takes labels too."""
        item = self.server.find(self.server.issues + self.server.prs, number, "an Issue")
        label, labels = {"name": name}, item.setdefault("labels", [])
        if add != (label in labels):
            (labels.append if add else labels.remove)(label)
            self.record(item, "LabeledEvent" if add else "UnlabeledEvent", by, label=label)

    def comment_on_issue(self, number: int, body: str, by: str) -> None:
        self.record(self.server.issue(number), "IssueComment", by, author=actor(by), body=body)
        self.server.comments.setdefault(number, []).append(body)

    def close_issue(self, number: int) -> None:
        self.record(self.server.issue(number), "ClosedEvent", "lead")
        self.server.end(self.server.issue(number), "CLOSED")

    def issue_is_open(self, number: int) -> bool:
        return bool(self.server.issue(number)["state"] == "OPEN")

    def pulls(self) -> list[Pull]:
        self.settle()
        return [
            Pull(
                number=pr["number"],
                url=pr["url"],
                title=pr["title"],
                body=pr["body"],
                is_draft=pr["isDraft"],
                state=pr["state"].lower(),
                branch=pr["headRefName"],
                target=pr["baseRefName"],
                head=pr["headRefOid"],
                from_fork=pr["isCrossRepository"],
            )
            for pr in self.server.prs
        ]

    def comments(self, number: int) -> list[str]:
        return list(self.server.comments.get(number, []))

    def changed_files(self, number: int) -> list[str]:
        pr = self.pr(number)
        return self.server.origin.changed(pr["baseRefOid"], pr["headRefOid"])

    def set_status(
        self, commit: str, name: str, state: State, log: str = "", external: bool = False
    ) -> None:
        self.settle()
        checks, now = self.server.checks.setdefault(commit, []), self.server.stamp()
        if external:
            checks[:] = [check for check in checks if check.get("context") != name]
            status = {"context": name, "state": state.upper(), "description": log[:140] or None}
            link = f"http://ci.localhost/{name}"
            checks.append(
                status | {"__typename": "StatusContext", "createdAt": now, "targetUrl": link}
            )
            return
        # A finished run stays in the list beside that of a later workflow run.
        run = next((it for it in checks if it.get("name") == name and not it["conclusion"]), None)
        if run is None:
            job = next(self.server.ids)
            run = dict.fromkeys(["conclusion", "completedAt", "title", "summary", "text"]) | {
                "__typename": "CheckRun",
                "databaseId": job,
                "name": name,
                "status": "IN_PROGRESS",
                "startedAt": now,
                "detailsUrl": f"{URL}/actions/runs/{job + 1000}/job/{job}",
                "checkSuite": {"workflowRun": {"event": "push", "workflow": {"name": "CI"}}},
            }
            checks.append(run)
        if state != "pending":
            run.update(status="COMPLETED", conclusion=state.upper(), completedAt=now)
            self.server.logs[run["databaseId"]] = job_log(name, log, state == "failure", now)

    def review(
        self, number: int, by: str, body: str, comments: Remarks = (), verdict: Verdict = "changes"
    ) -> None:
        pr, id, now = self.pr(number), next(self.server.ids), self.server.stamp()
        is_pending = verdict == "pending"
        assert by != "dev" or verdict in ("comment", "pending"), "an author can only comment"
        # Only its author sees a pending review.
        if is_pending and by != "dev":
            return
        review = {
            "id": f"PRR_{id}",
            "databaseId": id,
            "url": f"{pr['url']}#pullrequestreview-{id}",
            "author": actor(by),
            "body": body,
            # Copilot gives no verdict.
            "state": "COMMENTED" if by == COPILOT else STATES[verdict],
            "commit": {"oid": pr["headRefOid"]},
            "submittedAt": None if is_pending else now,
        }
        pr["allReviews"].append(review)
        for path, line, text in [] if is_pending else comments:
            own = next(self.server.ids)
            comment = {
                "id": own,
                "node_id": f"PRRC_{own}",
                "pull_request_review_id": id,
                "user": user(actor(by)),
                "body": text,
                "path": path,
                "side": "RIGHT",
                "original_line": line,
                "original_commit_id": pr["headRefOid"],
                "created_at": now,
                "updated_at": now,
                "html_url": f"{pr['url']}#discussion_r{own}",
            }
            self.server.line_comments_of.setdefault(number, []).append(comment)

    def mark_ready(self, number: int) -> None:
        if (pr := self.pr(number))["isDraft"]:
            pr["isDraft"] = False
            self.record(pr, "ReadyForReviewEvent", "dev")

    def squash_merge(self, number: int, delete_branch: bool = False) -> None:
        self.mark_ready(number)
        pr, origin = self.pr(number), self.server.origin
        assert pr["state"] == "OPEN", pr
        base, head, target = pr["baseRefOid"], pr["headRefOid"], pr["baseRefName"]
        message = f"{pr['title']} (#{number})\n\n{origin.messages(base, head)}"
        origin.git("update-ref", f"refs/heads/{target}", origin.merged(base, head, message, base))
        self.server.end(pr, "MERGED")
        named = set(map(int, CLOSING.findall(f"{prose(pr['body'])}\n{message}")))
        for issue in self.server.issues:
            if target == "main" and issue["number"] in named and issue["state"] == "OPEN":
                self.close_issue(issue["number"])
        if delete_branch:
            self.server.source(pr).git("update-ref", "-d", f"refs/heads/{pr['headRefName']}")
            for other in self.server.open_prs():
                if other["baseRefName"] == pr["headRefName"] and not pr["isCrossRepository"]:
                    other["baseRefName"] = target
        self.settle()

    def close_pull(self, number: int) -> None:
        self.server.end(self.pr(number), "CLOSED")
