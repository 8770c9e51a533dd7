-- Owner: memory::scopes. A project by its own key, so that no id in another file can mislead it.
CREATE TABLE scopes (
    id      INTEGER PRIMARY KEY,
    root    TEXT NOT NULL UNIQUE,
    lookups INTEGER NOT NULL DEFAULT 0,
    fired   INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Owner: memory::experiences
CREATE TABLE experiences (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    scope        INTEGER NOT NULL,
    origin       INTEGER NOT NULL, -- a hash of where it was read from
    conversation TEXT NOT NULL,
    kept_at      INTEGER NOT NULL, -- its age counts from here
    advice       INTEGER,          -- 1 worked, 0 failed, NULL neither
    to_grade     INTEGER NOT NULL,
    went_well    INTEGER NOT NULL DEFAULT 0, -- after it was injected
    went_badly   INTEGER NOT NULL DEFAULT 0,
    record       TEXT NOT NULL,
    UNIQUE (scope, origin)
) STRICT;
CREATE INDEX experiences_by_age ON experiences (scope, kept_at);
CREATE INDEX experiences_by_conversation ON experiences (conversation);
CREATE INDEX experiences_to_grade ON experiences (id) WHERE to_grade;

CREATE TABLE cues (
    situation  INTEGER NOT NULL,
    advice     INTEGER NOT NULL, -- as above, with -1 for NULL
    experience INTEGER NOT NULL,
    PRIMARY KEY (situation, advice, experience)
) STRICT, WITHOUT ROWID;
CREATE INDEX cues_by_experience ON cues (experience);

-- Owner: memory::index. A goal or an error, once however many experiences it leads to.
CREATE TABLE situations (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    scope INTEGER NOT NULL,
    hash  INTEGER NOT NULL,
    text  TEXT NOT NULL,
    grams BLOB NOT NULL,
    UNIQUE (scope, hash)
) STRICT;

CREATE TABLE postings (
    id     INTEGER PRIMARY KEY, -- the scope in the high half, the gram in the low
    count  INTEGER NOT NULL,
    newest BLOB NOT NULL
) STRICT;

-- Owner: memory::vectors
CREATE TABLE vectors (
    situation INTEGER PRIMARY KEY,
    scope     INTEGER NOT NULL,
    model     INTEGER NOT NULL,
    vector    BLOB NOT NULL
) STRICT;
CREATE INDEX vectors_by_model ON vectors (scope, model);

CREATE TABLE embeddings (
    id      INTEGER PRIMARY KEY, -- a hash of model and text
    made_at INTEGER NOT NULL,
    vector  BLOB NOT NULL
) STRICT;

-- Owner: memory::lessons
CREATE TABLE lessons (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    scope   INTEGER, -- NULL for every project
    is_note INTEGER NOT NULL,
    text    TEXT NOT NULL,
    origins TEXT NOT NULL, -- JSON: one for each time that it was said
    said_at INTEGER NOT NULL,
    kept_at INTEGER NOT NULL,
    retired INTEGER NOT NULL DEFAULT 0 -- the person has since said the opposite
) STRICT;

-- Owner: memory::injections
CREATE TABLE injections (
    id           INTEGER PRIMARY KEY,
    scope        INTEGER NOT NULL,
    conversation TEXT NOT NULL,
    cue          INTEGER NOT NULL,
    went_well    INTEGER,
    record       TEXT NOT NULL
) STRICT;
CREATE INDEX injections_by_conversation ON injections (conversation);

-- Owner: memory::bookmarks
CREATE TABLE bookmarks (
    path    TEXT PRIMARY KEY,
    scope   INTEGER, -- NULL if memory was off for this conversation
    offset  INTEGER NOT NULL,
    open    INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    episode TEXT NOT NULL
) STRICT;
CREATE INDEX open_bookmarks ON bookmarks (seen_at) WHERE open;

-- Owner: memory::forget
CREATE TABLE forgotten (origin INTEGER PRIMARY KEY) STRICT;
