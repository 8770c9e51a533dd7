"""The REST side of the GitHub mock."""

from __future__ import annotations

import json
from typing import Any

from forge_http import Json, Reply, Request, Route, dispatch, paged
from github_graphql import Refusal
from github_state import GitHubState, Invalid, check_sizes

ORIGIN = "http://api.github.localhost"
STORAGE = "results.storage.localhost"
COPILOT = "copilot-pull-request-reviewer[bot]"


def error(status: int, message: str, **more: Any) -> Reply:
    rest = {"documentation_url": "http://docs.github.localhost/rest", "status": str(status)}
    return Reply(status, {"message": message} | more | rest)


def user(actor: Json) -> Json:
    suffix = "[bot]" if actor["__typename"] == "Bot" else ""
    return {"login": actor["login"] + suffix, "type": actor["__typename"]}


def listing(request: Request, items: list[Json]) -> Reply:
    shown, page, last, _ = paged(request, items, 30)
    pages: dict[str, int | None] = {}
    if page < last:
        pages |= {"next": page + 1, "last": last}
    if page > 1:
        pages |= {"prev": page - 1, "first": 1}
    # GitHub's links name the repository by its id.
    link = request.links(ORIGIN, pages).replace("/repos/acme/shop/", "/repositories/1/")
    return Reply(200, shown, {"link": link} if link else {})


def fields(request: Request) -> Json:
    try:
        return dict(json.loads(request.body or "{}"))
    except ValueError:
        raise error(400, "Problems parsing JSON") from None


class Rest:
    def __init__(self, state: GitHubState):
        self.state = state

    def answer(self, request: Request) -> Reply:
        repository = "/(?i:repos/acme/shop|repositories/1)"
        routes: list[Route] = [
            ("GET /user", lambda _: {"login": "dev", "id": 1, "type": "User"}),
            (rf"GET {repository}/pulls/(\d+)", self.pull),
            (rf"PATCH {repository}/pulls/(\d+)", self.update),
            (rf"GET {repository}/pulls/(\d+)/reviews", self.reviews),
            (rf"GET {repository}/pulls/(\d+)/comments", self.line_comments),
            (rf"GET {repository}/issues", self.issues),
            (rf"GET {repository}/issues/(\d+)", lambda _, n: self.as_issue(self.either(n))),
            (rf"POST {repository}/issues/(\d+)/comments", self.comment),
            (rf"GET {repository}/actions/jobs/(\d+)/logs", self.log),
        ]
        try:
            return dispatch(request, routes, error(404, "Not Found"))
        except Invalid as it:
            cause = {"resource": "Issue", "code": "custom", "field": it.field, "message": str(it)}
            return error(422, "Validation Failed", errors=[cause])
        except Refusal:
            return error(404, "Not Found")

    def either(self, number: str) -> Json:
        return self.state.find(self.state.issues + self.state.prs, int(number), "an Issue")

    def as_issue(self, item: Json) -> Json:
        shown = {
            "number": item["number"],
            "node_id": item["id"],
            "html_url": item["url"],
            "title": item["title"],
            "body": item["body"] or None,
            "state": "open" if item["state"] == "OPEN" else "closed",
            "user": user(item.get("author") or {"__typename": "User", "login": "dev"}),
            "labels": item.get("labels", []),
            "comments": len(self.state.comments.get(item["number"], [])),
            "created_at": item["createdAt"],
            "updated_at": item["updatedAt"],
            "closed_at": item["closedAt"],
        }
        if "headRefName" in item:
            link = {"html_url": item["url"], "merged_at": item["mergedAt"]}
            shown |= {"draft": item["isDraft"], "pull_request": link}
        return shown

    def issues(self, request: Request) -> Reply:
        """Pull requests are among them."""
        state = request.query.get("state", "open")
        if state not in ("open", "closed", "all"):
            raise Invalid("state", "state is invalid")
        names = {name.strip().lower() for name in request.query.get("labels", "").split(",")}
        found = [
            item
            for item in map(self.as_issue, self.state.issues + self.state.prs)
            if state in ("all", item["state"])
            and names - {""} <= {label["name"].lower() for label in item["labels"]}
            and item["updated_at"] >= request.query.get("since", "")
        ]
        key = "updated_at" if request.query.get("sort") == "updated" else "created_at"
        newest_first = request.query.get("direction") != "asc"
        found.sort(key=lambda item: (item[key], item["number"]), reverse=newest_first)
        return listing(request, found)

    def pull(self, _: Request, number: str) -> Json:
        pr = self.state.pr(int(number))
        shown = self.as_issue(pr)
        del shown["pull_request"]
        return shown | {
            "merged": pr["state"] == "MERGED",
            "merged_at": pr["mergedAt"],
            "head": {"ref": pr["headRefName"], "sha": pr["headRefOid"]},
            "base": {"ref": pr["baseRefName"], "sha": pr["baseRefOid"]},
        }

    def update(self, request: Request, number: str) -> Json:
        pr, change = self.state.pr(int(number)), fields(request)
        if change.get("state") == "open" and pr["state"] != "OPEN":
            self.state.reopen(pr)
        self.state.update(pr, change)
        if change.get("state") == "closed" and pr["state"] == "OPEN":
            self.state.end(pr, "CLOSED")
        return self.pull(request, number)

    def reviews(self, request: Request, number: str) -> Reply:
        pr = self.state.pr(int(number))
        shown = [
            {
                "id": review["databaseId"],
                "node_id": review["id"],
                "user": review["author"] and user(review["author"]),
                "body": review["body"],
                "state": review["state"],
                "html_url": review["url"],
                "commit_id": review["commit"]["oid"],
            }
            | ({"submitted_at": review["submittedAt"]} if review["submittedAt"] else {})
            for review in pr["allReviews"]
        ]
        return listing(request, shown)

    def line_comments(self, request: Request, number: str) -> Reply:
        head, shown = self.state.pr(int(number))["headRefOid"], []
        for comment in self.state.line_comments_of.get(int(number), []):
            then, path, line = (
                comment[key] for key in ("original_commit_id", "path", "original_line")
            )
            read = self.state.origin.line
            is_current = then == head or read(then, path, line) == read(head, path, line)
            if comment["user"]["login"] == COPILOT:
                comment = comment | {"user": {"login": "Copilot", "type": "Bot"}}
            place = {"line": line, "commit_id": head}
            shown.append(comment | (place if is_current else {"line": None, "commit_id": then}))
        return listing(request, shown)

    def comment(self, request: Request, number: str) -> Reply:
        item, new = self.either(number), fields(request)
        check_sizes(new)
        if not new.get("body", "").strip():
            raise Invalid("body", "Body cannot be blank")
        self.state.comments.setdefault(item["number"], []).append(new["body"])
        item["updatedAt"], id = self.state.stamp(), next(self.state.ids)
        link = f"{item['url']}#issuecomment-{id}"
        return Reply(201, {"id": id, "body": new["body"], "html_url": link})

    def log(self, _: Request, job: str) -> Reply:
        if int(job) not in self.state.logs:
            return error(404, "Not Found")
        return Reply(302, b"", {"location": f"http://{STORAGE}/{job}?sig=signed"})
