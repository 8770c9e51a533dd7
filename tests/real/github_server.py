"""A mock of GitHub's API on a Unix socket, for the real gh. It knows one repository."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from forge_http import Headers, Json, Reply, Request, gateway_page, plain
from github_graphql import Refusal, execute, page_of
from github_rest import STORAGE, Rest, error
from github_state import URL, GitHubState, actor

REPOSITORY = {
    "id": "R_1",
    "name": "shop",
    "nameWithOwner": "acme/shop",
    "url": URL,
    "owner": {"__typename": "Organization", "login": "acme"},
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
}


def timeline(item: Json) -> Callable[..., list[Json]]:
    def events(itemTypes: list[str] | None = None, since: str = "") -> list[Json]:
        kinds = [kind.title().replace("_", "") for kind in itemTypes or []]
        recent = [event for event in item.get("events", []) if event["createdAt"] >= since]
        return [event for event in recent if not kinds or event["__typename"] in kinds]

    return events


class GitHubServer(GitHubState):
    def __init__(self, root: Path):
        super().__init__(root)
        self.allows_projects = True
        self.searches = 0
        self.failing_cursor: str | None = None

    def is_api(self, request: Request) -> bool:
        return request.headers["host"] != STORAGE

    def answer(self, request: Request) -> Reply:
        if not self.is_api(request):
            return plain(200, self.logs[int(request.path[1:])])
        if request.headers["authorization"] not in ("token dummy", "Bearer dummy"):
            return error(401, "Bad credentials")
        with self.lock:
            self.sync()
            if (request.method, request.path) == ("POST", "/graphql"):
                sent = json.loads(request.body)
                reply = Reply(200, self.graphql(sent["query"], sent.get("variables") or {}))
            else:
                reply = Rest(self).answer(request)
        return Reply(reply.status, reply.body, self.allowance(request, 1) | reply.headers)

    def allowance(self, request: Request, used: int) -> Headers:
        """Every answer has these, so they alone are no sign of a limit."""
        return {
            "x-ratelimit-limit": "5000",
            "x-ratelimit-used": str(used),
            "x-ratelimit-remaining": str(5000 - used),
            "x-ratelimit-reset": str(int(self.time().timestamp()) + 3600),
            "x-ratelimit-resource": "graphql" if request.path == "/graphql" else "core",
        }

    def failure(self, request: Request, status: int, headers: Headers) -> Reply:
        """200 is GraphQL's spent allowance. The headers make a 403 one limit or the other."""
        spent = "API rate limit exceeded for user ID 1."
        is_spent = status == 200 or headers.get("x-ratelimit-remaining") == "0"
        if status > 500:
            return gateway_page(status)
        if is_spent and request.path == "/graphql":
            reply = Reply(200, {"errors": [{"type": "RATE_LIMITED", "message": spent}]})
        elif is_spent:
            reply = error(status, spent)
        elif status == 429 or "retry-after" in headers:
            reply = error(status, "You have exceeded a secondary rate limit.")
            reply.headers["retry-after"] = "60"
        else:
            said = {401: "Bad credentials", 403: "Resource not accessible by personal access token"}
            reply = error(status, said.get(status, HTTPStatus(status).phrase))
        reply.headers |= self.allowance(request, 5000 if is_spent else 1)
        return reply

    def graphql(self, query: str, variables: Json) -> Json:
        if "search(" in query:
            self.searches += 1
            if self.failing_cursor and self.failing_cursor in variables.values():
                return {"data": None, "errors": [{"message": "Something went wrong"}]}
        named = re.match(r"\s*(?:fragment.*?)?\b(?:query|mutation)\s+(\w+)", query, re.DOTALL)
        try:
            data = self.for_gh(named[1], query, variables) if named else None
        except Refusal as refusal:
            return {"data": None, "errors": [{"type": refusal.kind, "message": str(refusal)}]}
        if data is not None:
            return {"data": data}
        root = {
            "viewer": actor("dev"),
            "repository": self.repository,
            "search": self.search,
            "node": self.node,
        }
        return execute(query, variables, root)

    def for_gh(self, operation: str, query: str, variables: Json) -> Json | None:
        """Answers gh's own operations by name. They ask for much that the mock does not keep."""
        change = variables.get("input", {})
        if operation == "RepositoryInfo":
            return {"repository": REPOSITORY}
        if operation in ("PullRequestList", "PullRequestForBranch"):
            head = variables.get("headBranch") or variables.get("headRefName")
            states = variables.get("state") or variables.get("states") or ["OPEN"]
            found = [
                pr for pr in self.prs if head in (None, pr["headRefName"]) and pr["state"] in states
            ]
            return {"repository": {"pullRequests": page_of(found[::-1])}}
        if operation == "PullRequestByNumber":
            return {"repository": {"pullRequest": self.pr(variables["pr_number"])}}
        if operation == "PullRequestProjectItems":
            if not self.allows_projects:
                raise Refusal("FORBIDDEN", "The mock allows no projects")
            items = {"nodes": [], "pageInfo": {"hasNextPage": False, "endCursor": None}}
            return {"repository": {"pullRequest": {"projectItems": items}}}
        if operation == "PullRequestCreate":
            pr = self.create(change)
            return {"createPullRequest": {"pullRequest": {"id": pr["id"], "url": pr["url"]}}}
        if operation == "PullRequestUpdate":
            self.update(self.pr(int(change["pullRequestId"][3:])), change)
            return {"updatePullRequest": {"__typename": "UpdatePullRequestPayload"}}
        if operation == "PullRequestReadyForReview":
            self.pr(int(change["pullRequestId"][3:]))["isDraft"] = False
            ready = {"pullRequest": {"id": change["pullRequestId"]}}
            return {"markPullRequestReadyForReview": ready}
        if operation == "PullRequestReopen":
            self.reopen(self.pr(int(change["pullRequestId"][3:])))
            return {"reopenPullRequest": {"pullRequest": {"id": change["pullRequestId"]}}}
        return {} if "__type(" in query else None

    def repository(self, owner: str, name: str, **_: Any) -> Json:
        if f"{owner}/{name}".lower() != "acme/shop":
            message = f"Could not resolve to a Repository with the name '{owner}/{name}'."
            raise Refusal("NOT_FOUND", message)
        return REPOSITORY | {
            "pullRequest": lambda number: self.as_node(self.pr(number)),
            "issue": lambda number: self.as_node(self.issue(number)),
            "issueOrPullRequest": lambda number: self.as_node(
                self.find(self.issues + self.prs, number, "an issue or pull request")
            ),
            "object": self.commit,
        }

    def as_node(self, item: Json) -> Json:
        if "headRefName" not in item:
            return item | {"__typename": "Issue", "timelineItems": timeline(item)}
        more = {
            "__typename": "PullRequest",
            "merged": item.get("state") == "MERGED",
            "timelineItems": timeline(item),
            "reviews": lambda: [{"submittedAt": None} | it for it in item.get("allReviews", [])],
        }
        # Made-up histories name no author, and `me` in their reviews.
        return {"author": actor("dev" if "number" in item else "me")} | item | more

    def node(self, id: str) -> Json:
        for item in self.prs + self.issues:
            if item["id"] == id:
                return self.as_node(item)
        raise Refusal("NOT_FOUND", f"Could not resolve to a node with the global id of '{id}'")

    def commit(self, oid: str | None = None, expression: str = "") -> Json | None:
        if oid is not None and not re.fullmatch("[0-9a-f]{40}", oid):
            raise Refusal("UNPROCESSABLE", f"{oid!r} is not a valid GitObjectID")
        if not (found := self.origin.commit(oid or expression)):
            return None
        rollup = {"contexts": self.checks[found]} if found in self.checks else None
        return {"__typename": "Commit", "oid": found, "statusCheckRollup": rollup}

    def search(self, query: str, type: str) -> list[Json]:
        parsed = re.fullmatch(r"is:pr author:@me (created|merged):(\S+)\.\.(\S+)", query)
        assert parsed and type == "ISSUE", f"the mock does not know the search {query!r}"
        event, first, last = parsed.groups()
        times = [(pr.get(f"{event}At") or "", pr) for pr in self.prs]
        return [self.as_node(pr) for at, pr in times if first <= at and at[: len(last)] <= last]
