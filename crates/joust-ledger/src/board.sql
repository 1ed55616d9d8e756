-- Format 2: what the board needs.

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
