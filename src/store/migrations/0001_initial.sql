-- Times are Unix milliseconds. Columns hold what queries need; JSON holds the rest.

-- Owner: store::projects
CREATE TABLE projects (
    id          INTEGER PRIMARY KEY,
    key         TEXT NOT NULL UNIQUE, -- git's common directory, or the folder outside git
    root        TEXT NOT NULL,
    fingerprint TEXT NOT NULL
) STRICT;

-- Owner: task::queue
CREATE TABLE tasks (
    position   INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE COLLATE NOCASE, -- ids name folders, and macOS ignores case
    project_id INTEGER NOT NULL REFERENCES projects (id),
    created_at INTEGER NOT NULL,
    status     TEXT NOT NULL,
    active     INTEGER NOT NULL, -- a tick has something to do for it
    spec       TEXT NOT NULL,
    progress   TEXT NOT NULL
) STRICT;
CREATE INDEX active_tasks ON tasks (position) WHERE active;
CREATE INDEX awaiting_review ON tasks (position) WHERE active AND status != 'cancelled'
    AND coalesce(progress ->> '$.pr.state' = 'open', progress -> '$.landing.owed' IS NOT NULL);

-- Owner: task::slices
CREATE TABLE slices (
    task_id    TEXT NOT NULL COLLATE NOCASE REFERENCES tasks (id),
    number     INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    open       INTEGER NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (task_id, number)
) STRICT;
CREATE UNIQUE INDEX one_open_slice ON slices (task_id) WHERE open;
CREATE INDEX slices_by_time ON slices (started_at);

-- Owner: task::holds
CREATE TABLE holds (
    scope  TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

-- Owner: quota::ledger
CREATE TABLE ledger (
    task_id     TEXT NOT NULL,
    slice       INTEGER NOT NULL,
    reserved_at INTEGER NOT NULL,
    cap_usd     REAL NOT NULL,
    cost_usd    REAL, -- NULL until settled: the cap counts instead
    spares_task INTEGER NOT NULL DEFAULT 0, -- the cap then counts for the night only
    PRIMARY KEY (task_id, slice)
) STRICT;
CREATE INDEX ledger_by_time ON ledger (reserved_at);

-- Owner: quota::readings
CREATE TABLE readings (
    id           INTEGER PRIMARY KEY,
    agent        TEXT NOT NULL,
    span         TEXT NOT NULL,
    used_percent REAL NOT NULL,
    resets_at    INTEGER NOT NULL,
    seen_at      INTEGER NOT NULL,
    session      TEXT NOT NULL,
    response     INTEGER NOT NULL -- changes with each response in that session
) STRICT;
CREATE INDEX readings_by_agent ON readings (agent, span);
CREATE INDEX readings_by_session ON readings (session, span);

-- Owner: activity
CREATE TABLE activity (
    at         INTEGER NOT NULL,
    session    TEXT NOT NULL,
    item       TEXT,
    by_person  INTEGER NOT NULL,
    seconds    REAL NOT NULL -- the time up to this event that counts for its item
) STRICT;
CREATE INDEX activity_by_time ON activity (at);
CREATE INDEX activity_by_item ON activity (item, at, seconds);

-- Owner: store::marks
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Owner: day::items
CREATE TABLE items (
    id               TEXT PRIMARY KEY,
    text             TEXT NOT NULL,
    context          TEXT NOT NULL, -- its parents and project, which tell equal texts apart
    state            TEXT NOT NULL,
    ticks            INTEGER NOT NULL,
    estimate_minutes REAL,
    changed_at       INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX items_by_state ON items (state, changed_at);

-- Owner: day::plans
CREATE TABLE plans (
    project_id  INTEGER NOT NULL REFERENCES projects (id),
    subject     TEXT NOT NULL,
    approved_at INTEGER,
    approved    TEXT,
    proposed    TEXT,
    PRIMARY KEY (subject, project_id)
) STRICT;

-- Owner: day::conversations
CREATE TABLE conversations (
    session      TEXT PRIMARY KEY,
    project_id   INTEGER NOT NULL REFERENCES projects (id),
    item         TEXT,
    seen_at      INTEGER NOT NULL,
    detached     INTEGER NOT NULL, -- it was resumed in a launch for another item
    opening_read INTEGER NOT NULL -- we know whether it began with an approved plan
) STRICT, WITHOUT ROWID;

-- Owner: day::launches
CREATE TABLE launches (
    at         INTEGER NOT NULL,
    project_id INTEGER NOT NULL REFERENCES projects (id),
    item       TEXT,
    text       TEXT,
    model      TEXT,
    effort     TEXT,
    difficulty TEXT, -- only if the person chose it
    no_plan    INTEGER NOT NULL
) STRICT;

-- Owner: retro::prompts
CREATE TABLE prompts (
    at      INTEGER PRIMARY KEY,
    session TEXT NOT NULL
) STRICT;
CREATE TABLE timed_transcripts (
    path  TEXT PRIMARY KEY,
    bytes INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
