"""The project of the GitLab mock, and its fork. Records have the shape that the API gives."""

from __future__ import annotations

import hashlib
import html
import itertools
from dataclasses import dataclass
from pathlib import Path

from forge_git import Bare
from forge_http import Api, Json, Reply
from gitlab_text import DRAFT, description_notes, take_quick_actions, title_note

# Nothing in the name gives the forge away.
HOST = "code.localhost"
USERS = ["dev", "lead", "helper", "stranger", "GitLabDuo"]


def user(login: str) -> Json:
    """Nothing here marks a bot."""
    if login not in USERS:
        USERS.append(login)
    return {
        "id": USERS.index(login) + 1,
        "username": login,
        "name": login.title(),
        "state": "active",
        "web_url": f"http://{HOST}/{login}",
    }


@dataclass
class Project:
    id: int
    path: str
    git: Bare

    @property
    def url(self) -> str:
        return f"http://{HOST}/{self.path}"


class GitLabState(Api):
    def __init__(self, root: Path):
        super().__init__()
        self.origin = Project(42, "acme/team/shop", Bare(root / "remote.git"))
        self.fork = Project(43, "dev/shop", Bare(root / "fork.git"))
        self.projects = {it.id: it for it in (self.origin, self.fork)}
        self.mrs: list[Json] = []
        self.issues: list[Json] = []
        self.pipelines: list[Json] = []
        self.jobs: list[Json] = []
        # These go by the `id` of what they belong to.
        self.notes: dict[int, list[Json]] = {}
        self.label_events: dict[int, list[Json]] = {}
        self.traces: dict[int, str] = {}
        self.quick_actions: list[str] = []
        self.ids = itertools.count(5_000_000_001)

    def stamp(self) -> str:
        return f"{self.time():%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"

    def new(self, kind: str, project: Project, title: str, description: str, by: str) -> Json:
        """Issues and merge requests are numbered apart."""
        items = self.issues if kind == "issues" else self.mrs
        iid = sum(item["project_id"] == project.id for item in items) + 1
        short = f"{'#' if kind == 'issues' else '!'}{iid}"
        return {
            "id": next(self.ids),
            "iid": iid,
            "project_id": project.id,
            "title": title.strip(),
            "description": description,
            "state": "opened",
            "author": user(by),
            "labels": [],
            "created_at": self.stamp(),
            "updated_at": self.stamp(),
            "closed_at": None,
            "references": {"short": short, "full": project.path + short},
            "web_url": f"{project.url}/-/{kind}/{iid}",
        }

    def note(self, item: Json, body: str, by: str, system: bool = True, **more: object) -> Json:
        item["updated_at"] = self.stamp()
        note = {
            "id": next(self.ids),
            "type": None,
            "body": body,
            "author": user(by),
            "created_at": item["updated_at"],
            "updated_at": item["updated_at"],
            "system": system,
            "noteable_id": item["id"],
            "noteable_iid": item["iid"],
            "noteable_type": "MergeRequest" if "sha" in item else "Issue",
            "project_id": item["project_id"],
            "resolvable": False,
            "internal": False,
        } | more
        self.notes.setdefault(item["id"], []).append(note)
        return note

    def discussions(self, item: Json) -> list[Json]:
        return [
            {
                "id": hashlib.sha1(str(note["id"]).encode()).hexdigest(),
                "individual_note": note["type"] is None,
                "notes": [note],
            }
            for note in self.notes.get(item["id"], [])
        ]

    def sync(self) -> None:
        """Does what the pushes since the last call would have done."""
        with self.lock:
            for mr in self.mrs:
                if mr["state"] == "opened":
                    self.refresh(mr)

    def refresh(self, mr: Json) -> None:
        source, target = self.projects[mr["source_project_id"]], self.projects[mr["project_id"]]
        head, old = source.git.tip(mr["source_branch"]), mr["sha"]
        if not head:
            self.end(mr, "closed")
            return
        if head != old:
            target.git.keep(
                source.git, mr["source_branch"], f"refs/merge-requests/{mr['iid']}/head"
            )
            mr["sha"] = head
            if old:
                self.note_commits(mr, target, old)
        # A merge request outlives its target branch.
        if start := target.git.tip(mr["target_branch"]):
            base, refs = target.git.git("merge-base", start, head), mr["diff_refs"]
            if base == head and refs and refs["head_sha"] == head != refs["base_sha"]:
                self.end(mr, "merged")
            else:
                mr["diff_refs"] = {"base_sha": base, "start_sha": start, "head_sha": head}

    def note_commits(self, mr: Json, project: Project, old: str) -> None:
        listed = project.git.git(
            "log", "--reverse", "--format=%H%x00%aN%x00%s", f"{old}..{mr['sha']}"
        )
        commits = [line.split("\0") for line in listed.splitlines()]
        if commits:
            items = "".join(f"<li>{id} - {html.escape(title)}</li>" for id, _, title in commits)
            link = f"/{project.path}/-/merge_requests/{mr['iid']}/diffs?start_sha={old}"
            count = f"{len(commits)} commit{'s' * (len(commits) > 1)}"
            body = f"added {count}\n\n<ul>{items}</ul>\n\n[Compare with previous version]({link})"
            self.note(mr, body, "lead" if commits[-1][1] == "Lead" else "dev")

    def end(self, item: Json, state: str) -> None:
        """This leaves no note. A merged merge request has no `closed_at`."""
        item.update({"state": state, f"{state}_at": self.stamp(), "updated_at": self.stamp()})

    def create(self, source: Project, target: Project, new: Json) -> Json:
        description, commands = take_quick_actions(new.get("description") or "")
        mr: Json = self.new("merge_requests", target, new["title"], description, "dev") | {
            "source_project_id": source.id,
            "target_project_id": target.id,
            "source_branch": new["source_branch"],
            "target_branch": new["target_branch"],
            "draft": bool(DRAFT.match(new["title"].strip())),
        }
        mr |= dict.fromkeys(["sha", "diff_refs", "head_pipeline", "merged_at"])
        mr |= dict.fromkeys(["merge_commit_sha", "squash_commit_sha"])
        self.validate(mr)
        for side, project in (("source_branch", source), ("target_branch", target)):
            if not project.git.tip(mr[side]):
                raise Reply(400, {"message": {side: ["does not exist"]}})
        self.mrs.append(mr)
        self.refresh(mr)
        self.obey(mr, commands, "dev")
        return mr

    def validate(self, item: Json) -> None:
        if not item["title"]:
            raise Reply(400, {"message": {"title": ["can't be blank"]}})
        if len(item["title"]) > 255:
            raise Reply(400, {"message": {"title": ["is too long (maximum is 255 characters)"]}})
        if len(item["description"].encode()) > 2**20:
            raise Reply(400, {"message": {"description": ["is too long (maximum is 1 MiB)"]}})
        if "sha" not in item or item["state"] != "opened":
            return
        keys = ("source_project_id", "source_branch", "project_id", "target_branch")
        ends = [item[key] for key in keys]
        if ends[:2] == ends[2:]:
            message = "You can't use same project/branch for source and target"
            raise Reply(422, {"message": [message]})
        for other in self.mrs:
            is_rival = other["id"] != item["id"] and other["state"] == "opened"
            if is_rival and [other[key] for key in keys] == ends:
                message = "Another open merge request already exists for this source branch"
                raise Reply(409, {"message": [f"{message}: !{other['iid']}"]})

    def update(self, item: Json, change: Json, by: str) -> None:
        """Each edit gets its own notes. Only GitLab's web page folds those that repeat."""
        old, new = dict(item), dict(item)
        commands: list[str] = []
        if change.get("description") is not None:
            new["description"], commands = take_quick_actions(change["description"])
        if change.get("title") is not None:
            new["title"] = change["title"].strip()
        # What does not fit the state is dropped without an error.
        if change.get("target_branch") and item["state"] != "merged":
            new["target_branch"] = change["target_branch"]
        if (change.get("state_event"), item["state"]) == ("reopen", "closed"):
            new.update(state="opened", closed_at=None)
        self.validate(new)
        item.update(new)
        titles = [old["title"], item["title"]]
        if "sha" in item:
            item["draft"] = bool(DRAFT.match(item["title"]))
            titles = [DRAFT.sub("", title) for title in titles]
            if item["draft"] != old["draft"]:
                mark = "draft" if item["draft"] else "ready"
                self.note(item, f"marked this merge request as **{mark}**", by)
            if item["target_branch"] != old["target_branch"]:
                move = f"from `{old['target_branch']}` to `{item['target_branch']}`"
                self.note(item, f"changed target branch {move}", by)
        if titles[0] != titles[1]:
            self.note(item, title_note(old["title"], item["title"]), by)
        if item["description"] != old["description"]:
            for body in description_notes(old["description"], item["description"]):
                self.note(item, body, by)
        if (change.get("state_event"), item["state"]) == ("close", "opened"):
            self.end(item, "closed")
        self.obey(item, commands, by)
        self.sync()

    def obey(self, item: Json, commands: list[str], by: str) -> None:
        """Records every command, and carries out those that change the state or the title."""
        self.quick_actions += commands
        for command in commands:
            name, _, rest = command[1:].partition(" ")
            bare = DRAFT.sub("", item["title"])
            titles = {"title": rest or None, "ready": bare, "draft": f"Draft: {bare}"}
            self.update(item, {"state_event": name.lower(), "title": titles.get(name.lower())}, by)
