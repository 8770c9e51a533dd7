"""One interface to three test forges. Its methods act as people do, and are not counted."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from forge_git import Bare
from forge_http import Api, Failure, Headers
from world import World

KINDS = ("github", "gitlab", "gitea")
State = Literal["success", "failure", "pending"]
Verdict = Literal["changes", "comment", "approve", "pending"]
# Each is a path, a line of the new file and a text.
Remarks = Sequence[tuple[str, int, str]]


@dataclass
class Pull:
    number: int
    url: str
    # As the forge stores it, with any prefix that marks a draft.
    title: str
    body: str
    is_draft: bool
    state: str
    branch: str
    target: str
    head: str
    from_fork: bool


def open_forge(kind: str, world: World) -> Forge:
    """Makes that forge's repository the world's `origin`, and logs `dev` in."""
    # They import this module.
    from gitea_forge import Gitea
    from github_forge import GitHub
    from gitlab_forge import GitLab

    kinds: dict[str, Callable[[World], Forge]] = {
        "github": GitHub,
        "gitlab": GitLab,
        "gitea": Gitea,
    }
    return kinds[kind](world)


class Forge(ABC):
    """`dev`, `lead` and `helper` may write. `stranger` may only open and edit issues."""

    kind: str
    bot_login: str

    def __init__(self, world: World, api: Api, url: str, push_url: str):
        self.world, self.api, self.url, self.push_url = world, api, url, push_url
        # Two forges give times in whole seconds, so a label and an edit each get their own.
        self.paced = True
        self.last_step = ("", 0)
        self.clone = Bare(world.root / "colleague.git")
        self.clone.git("init", "-q", "--bare")
        self.clone.git("fetch", "-q", str(world.repo), "main")
        self.clone.git("push", "-qf", push_url, "FETCH_HEAD:refs/heads/main")
        world.git("remote", "set-url", "origin", f"{url}.git")

    @property
    def requests(self) -> list[str]:
        """The method and path of each API request that a program made."""
        return self.api.requests

    def fail(
        self,
        pattern: str,
        status: int,
        times: int = 1,
        headers: Headers | None = None,
        carried_out: bool = False,
    ) -> None:
        """Fails requests whose "METHOD path?query body" has a match, for ever with -1 `times`.

        With `carried_out`, the request takes effect and only its answer is lost.
        """
        lowered = {name.lower(): value for name, value in (headers or {}).items()}
        self.api.failures.append(Failure(pattern, status, times, lowered, carried_out))

    def push(self, branch: str, files: dict[str, str]) -> str:
        """A colleague's commit. A new branch starts from main."""
        self.clone.git("fetch", "-q", self.push_url, branch if self.tip(branch) else "main")
        commit = self.clone.add("FETCH_HEAD", files)
        self.clone.git("push", "-q", self.push_url, f"{commit}:refs/heads/{branch}")
        self.settle()
        return commit

    def tip(self, branch: str) -> str | None:
        listed = self.clone.git("ls-remote", self.push_url, f"refs/heads/{branch}")
        return listed.partition("\t")[0] or None

    def local_fork(self, url: str) -> str:
        fork = self.world.root / "fork.git"
        self.world.git("clone", "-q", "--bare", self.push_url, str(fork))
        self.world.git("config", "--add", f"url.{fork}.insteadOf", url)
        return url

    def edit_issue(self, number: int, title: str | None = None, body: str | None = None) -> None:
        """As its author."""
        self.pace("edit")
        self.change_issue(number, title, body)
        self.last_step = ("edit", int(time.time()))

    def label(self, number: int, name: str, by: str) -> None:
        self.pace("label")
        self.change_label(number, name, by, True)
        self.last_step = ("label", int(time.time()))

    def unlabel(self, number: int, name: str, by: str) -> None:
        self.change_label(number, name, by, False)

    def pace(self, step: str) -> None:
        last, second = self.last_step
        if self.paced and last != step:
            time.sleep(max(second + 1.01 - time.time(), 0))

    def issue_url(self, number: int) -> str:
        return f"{self.url}/issues/{number}"

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def settle(self) -> None:
        """Returns once the forge has taken in every push."""

    @abstractmethod
    def fork(self) -> str:
        """The URL of dev's new fork, ready to push to. No remote is added."""

    @abstractmethod
    def open_issue(self, title: str, body: str, by: str = "stranger") -> int: ...

    @abstractmethod
    def change_issue(self, number: int, title: str | None, body: str | None) -> None: ...

    @abstractmethod
    def change_label(self, number: int, name: str, by: str, add: bool) -> None: ...

    @abstractmethod
    def comment_on_issue(self, number: int, body: str, by: str) -> None: ...

    @abstractmethod
    def close_issue(self, number: int) -> None: ...

    @abstractmethod
    def issue_is_open(self, number: int) -> bool: ...

    @abstractmethod
    def pulls(self) -> list[Pull]:
        """Oldest first."""

    @abstractmethod
    def comments(self, number: int) -> list[str]:
        """A pull request's plain comments, without those of reviews."""

    @abstractmethod
    def changed_files(self, number: int) -> list[str]: ...

    @abstractmethod
    def set_status(
        self, commit: str, name: str, state: State, log: str = "", external: bool = False
    ) -> None:
        """Ends the pending check of that name, or adds a run.

        An `external` one comes from another CI service, and has `log` as its description.
        """

    @abstractmethod
    def review(
        self, number: int, by: str, body: str, comments: Remarks = (), verdict: Verdict = "changes"
    ) -> None: ...

    @abstractmethod
    def mark_ready(self, number: int) -> None: ...

    @abstractmethod
    def squash_merge(self, number: int, delete_branch: bool = False) -> None:
        """Marks a draft as ready first."""

    @abstractmethod
    def close_pull(self, number: int) -> None: ...
