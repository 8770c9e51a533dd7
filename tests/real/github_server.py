"""A mock of GitHub's API on a Unix socket, for the real gh. It knows one repository."""

from __future__ import annotations

import json
import re
import socketserver
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

Json = dict[str, Any]

REPOSITORY = {
    "id": "R_1",
    "name": "shop",
    "owner": {"login": "acme"},
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
}
LAST_PAGE = {"hasNextPage": False, "endCursor": None}


def page_of(items: list[Json], size: int, cursor: str | None) -> Json:
    end = int(cursor or 0) + size
    info = {"hasNextPage": end < len(items), "endCursor": str(end)}
    return {"totalCount": len(items), "nodes": items[end - size : end], "pageInfo": info}


class GitHubServer(socketserver.ThreadingUnixStreamServer):
    def __init__(self, socket: Path):
        super().__init__(str(socket), Handler)
        self.prs: list[Json] = []
        # With None, asking for them fails.
        self.line_comments: list[Json] | None = []
        self.numbered_reviews: list[Json] = []
        self.allows_drafts = True
        self.allows_projects = True
        self.searches = 0
        self.now = "2026-01-01T00:00:00Z"
        self.failing_cursor: str | None = None

    def answer(self, query: str, variables: Json) -> Json:
        found = re.search(r"\b(?:query|mutation)\s+(\w+)", query)
        operation = found[1] if found else query
        if "search(" in query:
            return self.search(variables["q"], variables.get("endCursor"))
        if "node(id: $id)" in query and "reviews(" in query:
            pr = next(pr for pr in self.prs if pr["id"] == variables["id"])
            reviews = page_of(pr["allReviews"], 100, variables["endCursor"])
            return {"data": {"node": {"reviews": reviews}}}
        if operation == "RepositoryInfo":
            return {"data": {"repository": REPOSITORY}}
        if operation in ("PullRequestList", "PullRequestForBranch"):
            head = variables.get("headBranch") or variables.get("headRefName")
            states = variables.get("state") or variables.get("states") or ["OPEN"]
            nodes = [pr for pr in self.prs if pr["headRefName"] == head and pr["state"] in states]
            page = {"totalCount": len(nodes), "nodes": nodes, "pageInfo": LAST_PAGE}
            return {"data": {"repository": {"pullRequests": page}}}
        if operation == "PullRequestByNumber":
            return {"data": {"repository": {"pullRequest": self.prs[variables["pr_number"] - 1]}}}
        if operation == "PullRequestProjectItems" and self.allows_projects:
            items = {"projectItems": {"nodes": [], "pageInfo": LAST_PAGE}}
            return {"data": {"repository": {"pullRequest": items}}}
        if operation == "PullRequestCreate":
            return self.create(variables["input"])
        if operation == "PullRequestUpdate":
            change = variables["input"]
            pr = next(pr for pr in self.prs if pr["id"] == change["pullRequestId"])
            pr.update({key: change[key] for key in ("title", "body") if key in change})
            return {"data": {"updatePullRequest": {"__typename": "UpdatePullRequestPayload"}}}
        if operation == "PullRequestReopen":
            self.prs[int(variables["input"]["pullRequestId"][3:]) - 1]["state"] = "OPEN"
            return {"data": {"reopenPullRequest": {"pullRequest": {"id": "PR"}}}}
        if "__type(" in query:
            return {"data": {}}
        return {"errors": [{"message": f"the mock does not know {operation}"}]}

    def search(self, terms: str, cursor: str | None) -> Json:
        """Like GitHub's, it counts every match and gives the first thousand."""
        self.searches += 1
        if cursor and cursor == self.failing_cursor:
            return {"data": None, "errors": [{"message": "Something went wrong"}]}
        parsed = re.fullmatch(r"is:pr author:@me (created|merged):(\S+)\.\.(\S+)", terms)
        assert parsed, terms
        event, first, last = parsed.groups()
        times = [(pr.get(f"{event}At") or "", pr) for pr in self.prs]
        found = [pr for at, pr in times if first <= at and at[: len(last)] <= last]
        page = page_of(found[:1000], 50, cursor)
        nodes = [
            pr
            | {"author": {"login": "me"}, "reviews": page_of(pr.get("allReviews", []), 100, None)}
            for pr in page["nodes"]
        ]
        return {"data": {"search": page | {"issueCount": len(found), "nodes": nodes}}}

    def create(self, new: Json) -> Json:
        if not self.allows_drafts:
            message = "Draft pull requests are not supported in this repository."
            return {"errors": [{"message": message, "path": ["createPullRequest"]}]}
        number = len(self.prs) + 1
        owner, _, branch = new["headRefName"].rpartition(":")
        pr = {key: new[key] for key in ("title", "body", "baseRefName")} | {
            "headRefName": branch,
            "id": f"PR_{number}",
            "number": number,
            "url": f"http://github.localhost/acme/shop/pull/{number}",
            "state": "OPEN",
            "createdAt": self.now,
            "isDraft": new["draft"],
            "isCrossRepository": bool(owner),
            "headRepositoryOwner": {"login": owner or "acme"},
        }
        self.prs.append(pr)
        return {"data": {"createPullRequest": {"pullRequest": {"id": pr["id"], "url": pr["url"]}}}}


class Handler(BaseHTTPRequestHandler):
    server: GitHubServer

    def do_POST(self) -> None:
        request = self.read()
        self.reply(self.server.answer(request["query"], request.get("variables") or {}))

    def do_GET(self) -> None:
        if "/pulls/1/reviews" in self.path:
            self.reply(self.server.numbered_reviews)
        elif "/pulls/1/comments" in self.path and self.server.line_comments is not None:
            self.reply(self.server.line_comments)
        else:
            self.send_error(502)

    def do_PATCH(self) -> None:
        number = int(self.path.removeprefix("/repos/acme/shop/pulls/"))
        self.server.prs[number - 1].update(self.read())
        self.reply({})

    def read(self) -> Json:
        if "content-length" in self.headers:
            data = self.rfile.read(int(self.headers["content-length"]))
        else:
            data = b""
            while size := int(self.rfile.readline(), 16):
                data += self.rfile.read(size + 2)[:-2]
        request: Json = json.loads(data)
        return request

    def reply(self, answer: Json | list[Json]) -> None:
        body = json.dumps(answer)
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
