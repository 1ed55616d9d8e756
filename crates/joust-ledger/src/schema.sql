-- Format 3, the first that was released. Digests are SHA-256 in hex and name rows of `blobs`. Times are RFC 3339, in UTC.

CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;

-- Problems with one fingerprint are held out together. `date` is Unix time, and `words` is the id and
-- the title in lower case, for searching.
CREATE TABLE problems (
    lane TEXT NOT NULL,
    id TEXT NOT NULL,
    title TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES blobs,
    weight REAL NOT NULL,
    held_out INTEGER NOT NULL,
    category TEXT NOT NULL,
    difficulty TEXT NOT NULL,
    repo TEXT NOT NULL,
    date INTEGER,
    baseline REAL,
    words TEXT NOT NULL,
    PRIMARY KEY (lane, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX problems_by_fingerprint ON problems (lane, fingerprint, id);

-- A change that `pool build` has judged. `dropped` says why it is no problem, and is null if it is one.
CREATE TABLE candidates (
    lane TEXT NOT NULL,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    dropped TEXT,
    PRIMARY KEY (lane, source, id)
) STRICT;

-- What screening keeps of a bundle, to find its copies. It can be worked out again from the bundle.
CREATE TABLE fingerprints (
    form TEXT NOT NULL,
    bundle TEXT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (form, bundle)
) STRICT;

-- A few bytes of each fingerprint. A lane's are read all at once, so they are kept side by side.
CREATE TABLE sketches (
    lane TEXT NOT NULL,
    form TEXT NOT NULL,
    bundle BLOB NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (lane, form, bundle)
) STRICT, WITHOUT ROWID;

-- A verify, solve or grade that ran its course. `key` is the digest of the JSON in `step`.
CREATE TABLE steps (
    key TEXT PRIMARY KEY,
    step TEXT NOT NULL,
    result TEXT NOT NULL,
    at TEXT NOT NULL
) STRICT;

-- A try at a step that did not count, with what it spent.
CREATE TABLE failed_tries (
    key TEXT NOT NULL,
    reason TEXT NOT NULL,
    usage TEXT NOT NULL,
    at TEXT NOT NULL
) STRICT;

CREATE TABLE trials (
    number INTEGER PRIMARY KEY,
    lane TEXT NOT NULL,
    bundle TEXT NOT NULL REFERENCES blobs,
    problem TEXT NOT NULL REFERENCES blobs,
    replica TEXT NOT NULL,
    trial TEXT NOT NULL,
    UNIQUE (lane, bundle, problem, replica)
) STRICT;

-- Entries, commitments, reigns and matches are what a lane's events add up to.
CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    lane TEXT NOT NULL,
    event TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_lane ON events (lane, number);

-- A round is open until it has a report. `lock` and `report` are published, with held-out problems
-- veiled. `pool` and `trials` are the same problems and trials as they really are. A `_link` is the
-- fingerprint by which the published chain names something.
CREATE TABLE rounds (
    number INTEGER PRIMARY KEY,
    lane TEXT NOT NULL,
    lock TEXT NOT NULL REFERENCES blobs,
    lock_link TEXT NOT NULL,
    commitment TEXT NOT NULL,
    pool TEXT NOT NULL REFERENCES blobs,
    conditions TEXT,
    restarts INTEGER NOT NULL DEFAULT 0,
    report TEXT REFERENCES blobs,
    report_link TEXT,
    trials TEXT REFERENCES blobs,
    published INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX one_unfinished_round ON rounds (lane) WHERE NOT published;

-- The signing key, each lane's veil, and each draw's secret.
CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- One run of an agent on a paid model. Until it is settled, `usd` is what was reserved for it.
-- `agent` is a digest of its bundle, model and limits; `at` is Unix time.
CREATE TABLE spending (
    number INTEGER PRIMARY KEY,
    lane TEXT NOT NULL,
    round INTEGER REFERENCES rounds,
    agent TEXT NOT NULL,
    usd REAL NOT NULL,
    settled INTEGER NOT NULL,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX spending_by_agent ON spending (agent, usd) WHERE settled;
CREATE INDEX spending_by_round ON spending (lane, round);

-- Only a token's digest is kept. `holder` is an author's name in lower case, or empty for the operator.
CREATE TABLE tokens (
    holder TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    issued_at TEXT NOT NULL
) STRICT;

-- Lets another process see at a glance that some pool has changed.
CREATE TABLE pool_changes (count INTEGER NOT NULL) STRICT;
INSERT INTO pool_changes VALUES (0);
CREATE TRIGGER problem_added AFTER INSERT ON problems BEGIN UPDATE pool_changes SET count = count + 1; END;
CREATE TRIGGER problem_changed AFTER UPDATE ON problems BEGIN UPDATE pool_changes SET count = count + 1; END;
CREATE TRIGGER problem_removed AFTER DELETE ON problems BEGIN UPDATE pool_changes SET count = count + 1; END;

-- The last trial before a round's present conditions were set. A round records every trial that it
-- counts, even one that it need not run again, so all of its own come after this one.
CREATE TABLE round_starts (
    round INTEGER PRIMARY KEY,
    trial INTEGER NOT NULL
) STRICT;
CREATE TRIGGER round_started AFTER UPDATE OF conditions ON rounds BEGIN
    REPLACE INTO round_starts VALUES (new.number, (SELECT ifnull(max(number), 0) FROM trials));
END;

-- What the bot has seen and done on the forge, as JSON.
CREATE TABLE notes (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
