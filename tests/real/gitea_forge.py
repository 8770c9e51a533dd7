"""What people do on the real Gitea."""

from __future__ import annotations

import itertools
import re
from typing import Any

from forge_git import Bare
from forge_http import Json
from forges import Forge, Pull, Remarks, State, Verdict
from gitea_server import BOT, GiteaServer, wait_for
from world import World

REPOSITORY = "repos/acme/shop"
DRAFT = re.compile(r"\A(?:WIP:|\[WIP\])\s*", re.IGNORECASE)
EVENTS = {
    "changes": "REQUEST_CHANGES",
    "comment": "COMMENT",
    "approve": "APPROVED",
    "pending": "PENDING",
}


class Gitea(Forge):
    kind = "gitea"
    bot_login = BOT

    def __init__(self, world: World):
        server = self.server = GiteaServer()
        server.call("owner", "POST", "orgs/acme/repos", {"name": "shop", "default_branch": "main"})
        for login in ("dev", "lead", "helper", BOT):
            self.call("owner", "PUT", f"collaborators/{login}", {"permission": "write"})
        self.origin, self.forked = (
            Bare(server.root / "repositories" / owner / "shop.git") for owner in ("acme", "dev")
        )
        push_url = f"http://owner:{server.tokens['owner']}@{server.address}/acme/shop.git"
        super().__init__(world, server, f"{server.url}/acme/shop", push_url)
        token = server.tokens["dev"]
        world.execute("tea", "login", "add", "--name", "work", "--url", server.url, "-t", token)
        world.git("config", "--global", "credential.helper", "store")
        world.write("home/.git-credentials", f"http://dev:{token}@{server.address}\n")
        wait_for("hold main", lambda: not server.call("owner", "GET", REPOSITORY)["empty"])
        self.requests.clear()

    def close(self) -> None:
        self.server.close()

    def make_owner(self, login: str) -> None:
        """Gitea 1.25 lists a repository's runs only to its owners."""
        (owners,) = self.server.call("owner", "GET", "orgs/acme/teams")
        self.server.call("owner", "PUT", f"teams/{owners['id']}/members/{login}")

    def call(self, by: str, method: str, path: str, body: Json | None = None) -> Any:
        return self.server.call(by, method, f"{REPOSITORY}/{path}", body)

    def every(self, path: str, query: str = "") -> list[Json]:
        pages = (
            self.call("owner", "GET", f"{path}?limit=50&page={page}{query}")
            for page in itertools.count(1)
        )
        return [item for page in itertools.takewhile(bool, pages) for item in page]

    def settle(self) -> None:
        """Gitea moves a pull request's head, and a target that was deleted, in the background."""

        def is_current(pull: Json) -> bool:
            source = (
                self.origin if pull["head"]["repo_id"] == pull["base"]["repo_id"] else self.forked
            )
            kept = self.origin.commit(f"refs/pull/{pull['number']}/head")
            has_target = self.origin.tip(pull["base"]["ref"]) is not None
            return has_target and source.tip(pull["head"]["label"]) in (None, kept)

        wait_for("take in a push", lambda: all(map(is_current, self.every("pulls", "&state=open"))))

    def fork(self) -> str:
        return str(self.call("dev", "POST", "forks", {})["clone_url"])

    def open_issue(self, title: str, body: str, by: str = "stranger") -> int:
        return int(self.call(by, "POST", "issues", {"title": title, "body": body})["number"])

    def change_issue(self, number: int, title: str | None, body: str | None) -> None:
        author = self.call("owner", "GET", f"issues/{number}")["user"]["login"]
        self.call(author, "PATCH", f"issues/{number}", {"title": title or "", "body": body})

    def change_label(self, number: int, name: str, by: str, add: bool) -> None:
        label = next((it for it in self.every("labels") if it["name"] == name), None)
        label = label or self.call("owner", "POST", "labels", {"name": name, "color": "#6699cc"})
        if add:
            self.call(by, "POST", f"issues/{number}/labels", {"labels": [label["id"]]})
        else:
            self.call(by, "DELETE", f"issues/{number}/labels/{label['id']}")

    def comment_on_issue(self, number: int, body: str, by: str) -> None:
        self.call(by, "POST", f"issues/{number}/comments", {"body": body})

    def close_issue(self, number: int) -> None:
        self.call("lead", "PATCH", f"issues/{number}", {"state": "closed"})

    def issue_is_open(self, number: int) -> bool:
        return bool(self.call("owner", "GET", f"issues/{number}")["state"] == "open")

    def pulls(self) -> list[Pull]:
        self.settle()
        return [
            Pull(
                number=pull["number"],
                url=pull["html_url"],
                title=pull["title"],
                body=pull["body"],
                is_draft=pull["draft"],
                state="merged" if pull["merged"] else pull["state"],
                # `ref` stops naming the branch once that is deleted.
                branch=pull["head"]["label"],
                target=pull["base"]["ref"],
                head=self.origin.git("rev-parse", f"refs/pull/{pull['number']}/head"),
                from_fork=pull["head"]["repo_id"] != pull["base"]["repo_id"],
            )
            for pull in sorted(self.every("pulls", "&state=all"), key=lambda it: it["number"])
        ]

    def comments(self, number: int) -> list[str]:
        return [it["body"] for it in self.call("owner", "GET", f"issues/{number}/comments")]

    def changed_files(self, number: int) -> list[str]:
        self.settle()
        return [it["filename"] for it in self.every(f"pulls/{number}/files")]

    def set_status(
        self, commit: str, name: str, state: State, log: str = "", external: bool = False
    ) -> None:
        """Every status is external here. Jobs with logs come from `gitea_runner`."""
        self.settle()
        status = {"context": name, "state": state, "description": log}
        link = {"target_url": f"http://ci.localhost/{name}"}
        self.call("lead", "POST", f"statuses/{commit}", status | link)

    def review(
        self, number: int, by: str, body: str, comments: Remarks = (), verdict: Verdict = "changes"
    ) -> None:
        self.settle()
        remarks = [{"path": path, "new_position": at, "body": text} for path, at, text in comments]
        review = {"body": body, "event": EVENTS[verdict], "comments": remarks}
        self.call(by, "POST", f"pulls/{number}/reviews", review)

    def mark_ready(self, number: int) -> None:
        title = self.call("owner", "GET", f"pulls/{number}")["title"]
        self.call("dev", "PATCH", f"pulls/{number}", {"title": DRAFT.sub("", title)})

    def squash_merge(self, number: int, delete_branch: bool = False) -> None:
        self.mark_ready(number)
        self.settle()
        how = {"Do": "squash", "delete_branch_after_merge": delete_branch}

        def is_merged() -> bool:
            reply = self.server.attempt("lead", "POST", f"{REPOSITORY}/pulls/{number}/merge", how)
            # Gitea looks for conflicts in the background.
            assert reply.status == 200 or b"try again later" in reply.body, reply
            return reply.status == 200

        wait_for("merge", is_merged)

    def close_pull(self, number: int) -> None:
        self.call("lead", "PATCH", f"pulls/{number}", {"state": "closed"})
