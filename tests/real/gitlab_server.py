"""A mock of GitLab's REST API on loopback, for the real glab."""

from __future__ import annotations

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http import HTTPStatus
from urllib.parse import parse_qsl

from forge_http import Headers, Json, Reply, Request, Route, dispatch, gateway_page, paged, plain
from gitlab_state import HOST, GitLabState, Project, user
from gitlab_text import take_quick_actions

TOKEN = "dummy"
EDITABLE = ("title", "description", "target_branch", "state_event")


def missing(what: str = "") -> Reply:
    return Reply(404, {"message": f"404 {what} Not Found" if what else "404 Not found"})


def bad(message: str) -> Reply:
    """A wrong parameter comes under `error`, and all else under `message`."""
    return Reply(400, {"error": message})


def choice(given: Json, name: str, *values: str) -> str:
    """The first value is the default."""
    if (value := given.get(name, values[0])) not in values:
        raise bad(f"{name} does not have a valid value")
    return str(value)


def fields(request: Request, *required: str) -> Json:
    kind = (request.headers["content-type"] or "").partition(";")[0]
    given: Json = dict(request.query)
    if request.body and kind == "application/json":
        try:
            given |= json.loads(request.body)
        except ValueError:
            raise bad("Invalid JSON format") from None
    elif kind == "application/x-www-form-urlencoded":
        given |= parse_qsl(request.body.decode())
    elif request.body:
        raise Reply(415, {"error": f"The provided content-type '{kind}' is not supported."})
    if absent := [f"{name} is missing" for name in required if name not in given]:
        raise bad(", ".join(absent))
    return given


def listing(request: Request, items: list[Json]) -> Reply:
    shown, page, last, size = paged(request, items, 20)
    before, after = page - 1 if 1 < page <= last else None, page + 1 if page < last else None
    pages = {"prev": before, "next": after, "first": 1, "last": last}
    numbers = {"page": page, "per-page": size, "next-page": after, "prev-page": before}
    numbers |= {"total": len(items), "total-pages": last}
    headers = {f"x-{name}": "" if it is None else str(it) for name, it in numbers.items()}
    return Reply(200, shown, headers | {"link": request.links(f"http://{HOST}", pages)})


def ordered(request: Request, items: list[Json], *more_keys: str) -> list[Json]:
    key = choice(request.query, "order_by", "created_at", "updated_at", *more_keys)
    newest_first = choice(request.query, "sort", "desc", "asc") == "desc"
    return sorted(items, key=lambda item: (item[key] or "", item["id"]), reverse=newest_first)


def moment(name: str, text: str) -> datetime:
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        raise bad(f"{name} is invalid") from None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def filtered(request: Request, items: list[Json], *states: str) -> list[Json]:
    """As on GitLab, a filter that it does not know is ignored."""
    query = request.query
    state = choice(query, "state", "all", "opened", "closed", *states)
    items = [item for item in items if state in ("all", item["state"])]
    iids = [it for name, it in request.pairs if name == "iids[]"] or query.get("iids", "").split(
        ","
    )
    if any(iids):
        items = [item for item in items if str(item["iid"]) in iids]
    if labels := query.get("labels"):
        names = {name.strip() for name in labels.split(",")}
        items = [item for item in items if names <= set(item["labels"])]
    for name, value in query.items():
        event, _, side = name.partition("_")
        if event in ("created", "updated") and side in ("after", "before"):
            limit = moment(name, value)
            times = [(moment(name, item[f"{event}_at"]), item) for item in items]
            items = [it for at, it in times if (at >= limit if side == "after" else at <= limit)]
    return items


class GitLabServer(GitLabState):
    def answer(self, request: Request) -> Reply:
        bearer = (request.headers["authorization"] or "").removeprefix("Bearer ")
        if TOKEN not in (request.headers["private-token"], bearer):
            return self.failure(request, 401, {})
        project = "/api/v4/projects/([^/]+)"
        mr = rf"{project}/(merge_requests)/(\d+)"
        issue = rf"{project}/(issues)/(\d+)"
        either = rf"{project}/(merge_requests|issues)/(\d+)"
        routes: list[Route] = [
            ("GET /api/v4/user", lambda _: user("dev") | {"bot": False}),
            ("GET /api/v4/merge_requests", self.own_mrs),
            (f"GET {project}", lambda _, name: self.describe(self.project(name))),
            (f"GET {project}/merge_requests", self.project_mrs),
            (f"POST {project}/merge_requests", self.post_mr),
            (f"GET {project}/issues", self.project_issues),
            (f"GET {either}", lambda _, *place: self.item(*place)),
            (f"PUT {mr}", self.put_mr),
            (f"GET {either}/notes", self.get_notes),
            (f"POST {either}/notes", self.post_note),
            (f"GET {either}/discussions", self.get_discussions),
            (f"GET {issue}/resource_label_events", self.get_label_events),
            (f"GET {project}/repository/commits/([^/]+)/statuses", self.statuses),
            (rf"GET {project}/pipelines/(\d+)/jobs", self.pipeline_jobs),
            (rf"GET {project}/jobs/(\d+)/trace", self.trace),
        ]
        with self.lock:
            self.sync()
            return dispatch(request, routes, Reply(404, {"error": "404 Not Found"}))

    def failure(self, request: Request, status: int, headers: Headers) -> Reply:
        if status > 500:
            return gateway_page(status)
        if status != 429:
            return Reply(status, {"message": f"{status} {HTTPStatus(status).phrase}"})
        wait = headers.get("retry-after", "60")
        reset = self.time().astimezone(UTC) + timedelta(seconds=int(wait) if wait.isdigit() else 60)
        limit = {
            "ratelimit-name": "throttle_authenticated_api",
            "ratelimit-limit": "2000",
            "ratelimit-observed": "2001",
            "ratelimit-remaining": "0",
            "ratelimit-reset": str(int(reset.timestamp())),
            "ratelimit-resettime": format_datetime(reset, usegmt=True),
            "retry-after": wait,
        }
        return plain(429, "Retry later\n", limit)

    def project(self, name: str) -> Project:
        for project in self.projects.values():
            if name.lower() in (str(project.id), project.path) and project.git.path.exists():
                return project
        raise missing("Project")

    def describe(self, project: Project) -> Json:
        namespace, _, name = project.path.rpartition("/")
        shown = {
            "id": project.id,
            "path": name,
            "path_with_namespace": project.path,
            "namespace": {"full_path": namespace},
            "default_branch": "main",
            "web_url": project.url,
            "http_url_to_repo": f"{project.url}.git",
        }
        parent = {"forked_from_project": self.describe(self.origin)} if project is self.fork else {}
        return shown | parent

    def of(self, name: str, items: list[Json]) -> list[Json]:
        id = self.project(name).id
        return [item for item in items if item["project_id"] == id]

    def item(self, name: str, kind: str, iid: str) -> Json:
        for item in self.of(name, self.issues if kind == "issues" else self.mrs):
            if item["iid"] == int(iid):
                return item
        raise missing()

    def own_mrs(self, request: Request) -> Reply:
        scope = choice(request.query, "scope", "created_by_me", "assigned_to_me", "all")
        own = [mr for mr in self.mrs if mr["author"]["username"] == "dev"]
        return self.list_mrs(request, {"created_by_me": own, "all": self.mrs}.get(scope, []))

    def project_mrs(self, request: Request, name: str) -> Reply:
        return self.list_mrs(request, self.of(name, self.mrs))

    def list_mrs(self, request: Request, mrs: list[Json]) -> Reply:
        for key in ("source_branch", "target_branch", "source_project_id"):
            if value := request.query.get(key):
                mrs = [mr for mr in mrs if str(mr[key]) == value]
        mrs = ordered(request, filtered(request, mrs, "merged", "locked"), "merged_at", "title")
        detail = ("head_pipeline", "diff_refs")
        return listing(request, [{k: v for k, v in mr.items() if k not in detail} for mr in mrs])

    def project_issues(self, request: Request, name: str) -> Reply:
        return listing(request, ordered(request, filtered(request, self.of(name, self.issues))))

    def post_mr(self, request: Request, name: str) -> Reply:
        """It is posted to the source project, and stays there unless it names another."""
        source, new = self.project(name), fields(request, "title", "source_branch", "target_branch")
        target = self.project(str(new.get("target_project_id") or source.id))
        return Reply(201, self.create(source, target, new))

    def put_mr(self, request: Request, *place: str) -> Json:
        mr, change = self.item(*place), fields(request)
        if not any(name in change for name in EDITABLE):
            raise bad(f"{', '.join(EDITABLE)} are missing, at least one parameter must be provided")
        choice(change, "state_event", "close", "reopen")
        self.update(mr, change, "dev")
        return mr

    def get_notes(self, request: Request, *place: str) -> Reply:
        kinds = {"all_notes": (True, False), "only_comments": (False,), "only_activity": (True,)}
        wanted = kinds[choice(request.query, "activity_filter", *kinds)]
        notes = self.notes.get(self.item(*place)["id"], [])
        return listing(request, ordered(request, [it for it in notes if it["system"] in wanted]))

    def post_note(self, request: Request, *place: str) -> Reply:
        item = self.item(*place)
        body, commands = take_quick_actions(fields(request, "body")["body"])
        if len(body) > 1_000_000 or not (body or commands):
            fault = "is too long (maximum is 1000000 characters)" if body else "can't be blank"
            return Reply(400, {"message": f'400 Bad request - Note {{:note=>["{fault}"]}}'})
        self.obey(item, commands, "dev")
        if not body:
            return Reply(202, {"commands_changes": {}, "summary": []})
        return Reply(201, self.note(item, body, "dev", system=False))

    def get_discussions(self, request: Request, *place: str) -> Reply:
        return listing(request, self.discussions(self.item(*place)))

    def get_label_events(self, request: Request, *place: str) -> Reply:
        return listing(request, self.label_events.get(self.item(*place)["id"], []))

    def statuses(self, request: Request, name: str, commit: str) -> Reply:
        """Those of every pipeline of this project for the commit, oldest first."""
        if not self.project(name).git.commit(commit):
            raise missing("Commit")
        jobs = [job for job in self.of(name, self.jobs) if job["sha"] == commit]
        for key in ("name", "ref", "pipeline_id"):
            jobs = [job for job in jobs if request.query.get(key) in (None, str(job[key]))]
        jobs = [job for job in jobs if request.query.get("all") == "true" or not job["retried"]]
        own = ("retried", "external", "project_id", "web_url")
        shown = [{key: it for key, it in job.items() if key not in own} for job in jobs]
        return listing(request, shown[:: -1 if request.query.get("sort") == "desc" else 1])

    def pipeline_jobs(self, request: Request, name: str, id: str) -> Reply:
        """Newest first, and without the statuses of other services."""
        if not any(it["id"] == int(id) for it in self.of(name, self.pipelines)):
            raise missing()
        keys = ("id", "name", "status", "ref", "allow_failure", "finished_at", "web_url")
        shown = [
            {key: job[key] for key in keys} | {"stage": "test"}
            for job in reversed(self.jobs)
            if job["pipeline_id"] == int(id) and not (job["retried"] or job["external"])
        ]
        return listing(request, shown)

    def trace(self, _: Request, name: str, id: str) -> Reply:
        if not any(
            job["id"] == int(id) and not job["external"] for job in self.of(name, self.jobs)
        ):
            raise missing()
        return plain(200, self.traces[int(id)])
