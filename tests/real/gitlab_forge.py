"""What people do on the GitLab mock."""

from __future__ import annotations

from forge_http import Json
from forges import Forge, Pull, Remarks, State, Verdict
from gitlab_server import TOKEN, GitLabServer
from gitlab_state import HOST, user
from gitlab_text import DRAFT, closed_by, trace
from world import World

CONFIG = """git_protocol: https
hosts:
    {host}:
        token: {token}
        api_host: {address}
        api_protocol: http
        git_protocol: http
        user: dev
"""
VERDICTS = {
    "changes": "requested changes",
    "comment": "left review comments",
    "approve": "approved this merge request",
}
STATUSES = {"success": "success", "failure": "failed", "pending": "running"}


class GitLab(Forge):
    kind = "gitlab"
    bot_login = "GitLabDuo"

    def __init__(self, world: World):
        self.server = GitLabServer(world.root)
        self.project = self.server.origin
        # Whether pipelines run on a trial merge in place of the head.
        self.merged_results = False
        self.log_timestamps = True
        self.summaries: set[int] = set()
        super().__init__(world, self.server, self.project.url, str(self.project.git.path))
        world.git("config", f"url.{self.push_url}.insteadOf", f"{self.url}.git")
        config = "home/.config/glab-cli/config.yml"
        world.write(config, CONFIG.format(host=HOST, token=TOKEN, address=self.server.address))
        (world.root / config).chmod(0o600)

    @property
    def quick_actions(self) -> list[str]:
        """Each command that GitLab took out of a description or a note, such as "/merge"."""
        return self.server.quick_actions

    def close(self) -> None:
        self.server.close()

    def settle(self) -> None:
        self.server.sync()

    def fork(self) -> str:
        return self.local_fork(f"{self.server.fork.url}.git")

    def issue(self, number: int) -> Json:
        return self.server.issues[number - 1]

    def mr(self, number: int) -> Json:
        self.settle()
        return self.server.item(self.project.path, "merge_requests", str(number))

    def issue_url(self, number: int) -> str:
        return f"{self.url}/-/issues/{number}"

    def open_issue(self, title: str, body: str, by: str = "stranger") -> int:
        issue = self.server.new("issues", self.project, title, body.replace("\r", "").rstrip(), by)
        self.server.issues.append(issue | {"issue_type": "issue", "confidential": False})
        return int(issue["iid"])

    def change_issue(self, number: int, title: str | None, body: str | None) -> None:
        issue = self.issue(number)
        self.server.update(
            issue, {"title": title, "description": body}, issue["author"]["username"]
        )

    def change_label(self, number: int, name: str, by: str, add: bool) -> None:
        issue = self.issue(number)
        if add == (name in issue["labels"]):
            return
        issue.update(labels=sorted({*issue["labels"]} ^ {name}), updated_at=self.server.stamp())
        event = {
            "id": next(self.server.ids),
            "user": user(by),
            "created_at": issue["updated_at"],
            "resource_type": "Issue",
            "resource_id": issue["id"],
            "label": {"name": name, "color": "#6699cc", "description": None},
            "action": "add" if add else "remove",
        }
        self.server.label_events.setdefault(issue["id"], []).append(event)

    def comment_on_issue(self, number: int, body: str, by: str) -> None:
        self.server.note(self.issue(number), body, by, system=False)

    def close_issue(self, number: int) -> None:
        self.server.end(self.issue(number), "closed")

    def issue_is_open(self, number: int) -> bool:
        return bool(self.issue(number)["state"] == "opened")

    def pulls(self) -> list[Pull]:
        self.settle()
        return [
            Pull(
                number=mr["iid"],
                url=mr["web_url"],
                title=mr["title"],
                body=mr["description"],
                is_draft=mr["draft"],
                state=mr["state"].replace("opened", "open"),
                branch=mr["source_branch"],
                target=mr["target_branch"],
                head=mr["sha"],
                from_fork=mr["source_project_id"] != mr["project_id"],
            )
            for mr in self.server.of(self.project.path, self.server.mrs)
        ]

    def comments(self, number: int) -> list[str]:
        return [
            note["body"]
            for note in self.server.notes.get(self.mr(number)["id"], [])
            if not (note["system"] or note["type"] or note["id"] in self.summaries)
        ]

    def changed_files(self, number: int) -> list[str]:
        refs = self.mr(number)["diff_refs"]
        return self.project.git.changed(refs["base_sha"], refs["head_sha"])

    def pipeline(self, commit: str) -> Json:
        """A fork's runs in the fork. A merge request keeps its last one until the next starts."""
        self.settle()
        mr = next(
            (it for it in self.server.mrs if (it["sha"], it["state"]) == (commit, "opened")), {}
        )
        project = self.server.projects[mr.get("source_project_id", self.project.id)]
        ref, git = f"refs/merge-requests/{mr['iid']}/head" if mr else "main", self.project.git
        if mr and self.merged_results and project is self.project:
            ref, start = ref.replace("/head", "/merge"), mr["diff_refs"]["start_sha"]
            if git.commit(f"{ref}^2") != commit:
                git.git("update-ref", ref, git.merged(start, commit, "Merge", start, commit))
            commit = git.git("rev-parse", ref)
        for pipeline in self.server.pipelines:
            if (pipeline["sha"], pipeline["ref"]) == (commit, ref):
                return pipeline
        id = next(self.server.ids)
        pipeline = {
            "id": id,
            "project_id": project.id,
            "sha": commit,
            "ref": ref,
            "source": "merge_request_event" if mr else "push",
            "created_at": self.server.stamp(),
            "web_url": f"{project.url}/-/pipelines/{id}",
        }
        self.server.pipelines.append(pipeline)
        mr["head_pipeline"] = pipeline
        return pipeline

    def set_status(
        self, commit: str, name: str, state: State, log: str = "", external: bool = False
    ) -> None:
        server, pipeline, status = self.server, self.pipeline(commit), STATUSES[state]
        jobs = [
            it for it in server.jobs if it["pipeline_id"] == pipeline["id"] and not it["retried"]
        ]
        job = next((it for it in jobs if it["name"] == name), {})
        if job.get("status") != "running":
            job["retried"], id = True, next(server.ids)
            page = f"{server.projects[pipeline['project_id']].url}/-/jobs/{id}"
            job = {key: pipeline[key] for key in ("project_id", "sha", "ref")} | {
                "id": id,
                "name": name,
                "pipeline_id": pipeline["id"],
                "allow_failure": False,
                "author": user("dev"),
                "created_at": server.stamp(),
                "started_at": server.stamp(),
                "target_url": f"http://ci.localhost/{name}" if external else None,
                "web_url": page,
                "retried": False,
                "external": external,
            }
            server.jobs.append(job)
        job.update(status=status, finished_at=None if state == "pending" else server.stamp())
        job["description"] = log[:255] if external and log else None
        server.traces[job["id"]] = trace(name, log, status, server.time(), self.log_timestamps)
        found = {it["status"] for it in [*jobs, job] if not it["retried"]}
        pipeline["status"] = next(it for it in ("running", "failed", "success") if it in found)

    def review(
        self, number: int, by: str, body: str, comments: Remarks = (), verdict: Verdict = "changes"
    ) -> None:
        """Nothing in the API ties a review's notes together. The summary is a plain note."""
        mr = self.mr(number)
        # Until it is submitted, a review is draft notes, which these lists leave out.
        if verdict == "pending":
            return
        for path, line, text in comments:
            place = {"old_path": path, "new_path": path, "old_line": None, "new_line": line}
            position = mr["diff_refs"] | place | {"position_type": "text"}
            thread = {"type": "DiffNote", "position": position, "resolvable": True}
            self.server.note(mr, text, by, False, resolved=False, **thread)
        if body:
            self.summaries.add(self.server.note(mr, body, by, False)["id"])
        # Duo's comments come with no system note.
        if (by, verdict) != (self.bot_login, "comment"):
            self.server.note(mr, VERDICTS[verdict], by)

    def mark_ready(self, number: int) -> None:
        mr = self.mr(number)
        self.server.update(mr, {"title": DRAFT.sub("", mr["title"])}, "dev")

    def squash_merge(self, number: int, delete_branch: bool = False) -> None:
        """By default GitLab puts a merge commit on top of the squashed one."""
        self.mark_ready(number)
        mr, git = self.mr(number), self.project.git
        assert mr["state"] == "opened", mr
        branch, target, head = mr["source_branch"], mr["target_branch"], mr["sha"]
        base, start = mr["diff_refs"]["base_sha"], f"refs/heads/{target}"
        text = "\n".join([mr["title"], mr["description"], git.messages(start, head)])
        squashed = git.merged(base, head, mr["title"], base)
        message = f"Merge branch '{branch}' into '{target}'"
        merge = git.merged(start, squashed, message, start, squashed)
        git.git("update-ref", start, merge)
        mr.update(squash_commit_sha=squashed, merge_commit_sha=merge)
        self.server.end(mr, "merged")
        named = closed_by(text, self.project.path, self.url) if target == "main" else set()
        for issue in self.server.issues:
            if issue["iid"] in named and issue["state"] == "opened":
                self.close_issue(issue["iid"])
        if delete_branch:
            source = self.server.projects[mr["source_project_id"]]
            stacked = [it for it in self.pulls() if (it.target, it.state) == (branch, "open")]
            # GitLab moves four at most.
            for other in stacked[: 4 if source is self.project else 0]:
                self.server.update(self.mr(other.number), {"target_branch": target}, "lead")
            source.git.git("update-ref", "-d", f"refs/heads/{branch}")
        self.settle()

    def close_pull(self, number: int) -> None:
        self.server.end(self.mr(number), "closed")
