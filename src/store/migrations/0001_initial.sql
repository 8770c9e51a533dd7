-- Times are Unix milliseconds. Columns hold what queries need; JSON holds the rest.

-- Owner: store::projects
CREATE TABLE projects (
    id   INTEGER PRIMARY KEY,
    key  TEXT NOT NULL UNIQUE, -- git's common directory, or the folder outside git
    root TEXT NOT NULL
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
    PRIMARY KEY (task_id, slice)
) STRICT;
CREATE INDEX ledger_by_time ON ledger (reserved_at);
