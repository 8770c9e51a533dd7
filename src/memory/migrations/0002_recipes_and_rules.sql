-- This only adds tables. A hook, which never migrates, relies on that: see Memory::open_briefly.

-- Owner: memory::tables::failures. One that has a fix is a recipe.
CREATE TABLE failures (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    scope       INTEGER NOT NULL,
    origin      INTEGER NOT NULL, -- that of the step which failed
    kept_at     INTEGER NOT NULL,
    has_fix     INTEGER NOT NULL,
    promoted_to TEXT,
    record      TEXT NOT NULL,
    UNIQUE (scope, origin)
) STRICT;
CREATE INDEX failures_by_age ON failures (scope, kept_at);

CREATE TABLE failure_keys (
    scope   INTEGER NOT NULL,
    key     INTEGER NOT NULL, -- a hash of an error line, or of a form of the command
    failure INTEGER NOT NULL,
    PRIMARY KEY (scope, key, failure)
) STRICT, WITHOUT ROWID;
CREATE INDEX failure_keys_by_failure ON failure_keys (failure);

-- Owner: memory::tables::passes
CREATE TABLE passes (
    scope   INTEGER NOT NULL,
    key     INTEGER NOT NULL, -- as above
    count   INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT, WITHOUT ROWID;

-- Owner: memory::tables::remarks
CREATE TABLE remarks (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    scope   INTEGER NOT NULL,
    origin  INTEGER NOT NULL,
    said_at INTEGER NOT NULL,
    kept_at INTEGER NOT NULL,
    text    TEXT NOT NULL,
    UNIQUE (scope, origin)
) STRICT;

-- Owner: memory::tables::lessons. A lesson with no row here is a note, or a guess that waits.
CREATE TABLE lesson_statuses (
    lesson INTEGER PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
