"""The one repository of the GitHub mock. Records have the field names of GraphQL."""

from __future__ import annotations

import itertools
from pathlib import Path

from forge_git import Bare
from forge_http import Api, Json
from github_graphql import Refusal

URL = "http://github.localhost/acme/shop"
LIMITS = {"title": 256, "body": 65536}


def actor(login: str) -> Json:
    """GraphQL leaves out the suffix that REST gives to a bot."""
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"__typename": kind, "login": login.removesuffix("[bot]")}


class Invalid(Refusal):
    def __init__(self, field: str, message: str):
        super().__init__("UNPROCESSABLE", message)
        self.field = field


def check_sizes(fields: Json) -> None:
    for name, limit in LIMITS.items():
        if len(fields.get(name) or "") > limit:
            raise Invalid(name, f"{name.title()} is too long (maximum is {limit} characters)")


class GitHubState(Api):
    def __init__(self, root: Path):
        super().__init__(root / "gh.sock")
        self.now = "2026-01-01T00:00:00Z"
        self.origin, self.fork = Bare(root / "remote.git"), Bare(root / "fork.git")
        self.prs: list[Json] = []
        self.issues: list[Json] = []
        # By the number of an issue or a pull request.
        self.comments: dict[int, list[str]] = {}
        self.line_comments_of: dict[int, list[Json]] = {}
        self.checks: dict[str, list[Json]] = {}
        self.logs: dict[int, str] = {}
        self.ids = itertools.count(52_000_000_001)
        self.allows_drafts = True

    def stamp(self) -> str:
        return f"{self.time():%Y-%m-%dT%H:%M:%SZ}"

    def next_number(self) -> int:
        return len(self.prs) + len(self.issues) + 1

    def pr(self, number: int) -> Json:
        return self.find(self.prs, number, "a PullRequest")

    def issue(self, number: int) -> Json:
        return self.find(self.issues, number, "an Issue")

    def find(self, items: list[Json], number: int, kind: str) -> Json:
        for item in items:
            if item.get("number") == number:
                return item
        raise Refusal("NOT_FOUND", f"Could not resolve to {kind} with the number of {number}.")

    def source(self, pr: Json) -> Bare:
        return self.fork if pr["isCrossRepository"] else self.origin

    def open_prs(self) -> list[Json]:
        return [pr for pr in self.prs if pr.get("state") == "OPEN"]

    def sync(self) -> None:
        """Does what the pushes since the last call would have done."""
        with self.lock:
            for pr in self.open_prs():
                head = self.source(pr).tip(pr["headRefName"])
                base = self.origin.tip(pr["baseRefName"])
                if not (head and base):
                    self.end(pr, "CLOSED")
                    continue
                if head != pr["headRefOid"]:
                    ref = f"refs/pull/{pr['number']}/head"
                    self.origin.keep(self.source(pr), pr["headRefName"], ref)
                    pr.update(headRefOid=head, updatedAt=self.stamp())
                if self.origin.holds(base, head):
                    self.end(pr, "MERGED" if base != pr["baseRefOid"] else "CLOSED")
                else:
                    pr["baseRefOid"] = base

    def end(self, item: Json, state: str) -> None:
        item.update(state=state, closedAt=self.stamp(), updatedAt=self.stamp())
        if state == "MERGED":
            item["mergedAt"] = self.stamp()

    def create(self, new: Json) -> Json:
        if new.get("draft") and not self.allows_drafts:
            raise Invalid("draft", "Draft pull requests are not supported in this repository.")
        check_sizes(new)
        number = self.next_number()
        owner, _, branch = new["headRefName"].rpartition(":")
        pr: Json = {key: new[key] for key in ("title", "body", "baseRefName")} | {
            "id": f"PR_{number}",
            "number": number,
            "url": f"{URL}/pull/{number}",
            "state": "OPEN",
            "createdAt": self.stamp(),
            "updatedAt": self.stamp(),
            "closedAt": None,
            "mergedAt": None,
            "isDraft": bool(new.get("draft")),
            "isCrossRepository": owner not in ("", "acme"),
            "headRepositoryOwner": {"login": owner or "acme"},
            "headRefName": branch,
            "allReviews": [],
            "events": [],
        }
        pr["headRefOid"] = self.source(pr).tip(branch)
        if not pr["headRefOid"]:
            raise Invalid("head", "Head sha can't be blank, Head ref must be a branch")
        self.origin.keep(self.source(pr), branch, f"refs/pull/{number}/head")
        self.retarget(pr, pr["baseRefName"])
        self.prs.append(pr)
        return pr

    def retarget(self, pr: Json, branch: str) -> None:
        base, head = self.origin.tip(branch), pr["headRefName"]
        if pr["state"] != "OPEN":
            raise Invalid("base", "Cannot change the base branch of a closed pull request.")
        if not base:
            raise Invalid("base", f"Proposed base branch '{branch}' was not found")
        if self.origin.holds(base, pr["headRefOid"]):
            raise Invalid("base", f"No commits between {branch} and {head}")
        self.refuse_twin(pr | {"baseRefName": branch})
        pr.update(baseRefName=branch, baseRefOid=base)

    def refuse_twin(self, pr: Json) -> None:
        same = ("headRefName", "headRepositoryOwner", "baseRefName")
        for other in self.open_prs():
            if other["id"] != pr["id"] and all(other[key] == pr[key] for key in same):
                head = f"{pr['headRepositoryOwner']['login']}:{pr['headRefName']}"
                raise Invalid("base", f"A pull request already exists for {head}.")

    def update(self, pr: Json, change: Json) -> None:
        check_sizes(change)
        base = change.get("base") or change.get("baseRefName")
        if base and base != pr["baseRefName"]:
            self.retarget(pr, base)
        pr.update({key: change[key] for key in ("title", "body") if key in change})
        pr["updatedAt"] = self.stamp()

    def reopen(self, pr: Json) -> None:
        """Not after a merge, a force push or the deletion of either branch."""
        head = self.source(pr).tip(pr["headRefName"])
        continues = head and self.source(pr).holds(head, pr["headRefOid"])
        if pr["state"] == "MERGED" or not (continues and self.origin.tip(pr["baseRefName"])):
            raise Invalid("state", "Could not open the pull request.")
        self.refuse_twin(pr)
        pr.update(state="OPEN", closedAt=None, updatedAt=self.stamp())
