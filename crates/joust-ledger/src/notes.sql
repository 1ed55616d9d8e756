-- Format 3: what the bot has seen and done on the forge, as JSON.
CREATE TABLE notes (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
