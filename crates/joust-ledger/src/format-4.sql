-- Whether an amount counts against the lane's weekly cap. Practice does not.
ALTER TABLE spending ADD COLUMN capped INTEGER NOT NULL DEFAULT 0;
UPDATE spending SET capped = round IS NOT NULL;

-- Whether the operator has chosen between holding a problem out and publishing it. The problems of
-- a lane that has a king are published already.
ALTER TABLE problems ADD COLUMN chosen INTEGER NOT NULL DEFAULT 0;
UPDATE problems SET chosen = 1
WHERE held_out OR lane IN (SELECT lane FROM events WHERE event GLOB '{"seated"*');

-- What a trial was run for: `round`, `reign`, `exhibition` or `practice`. `run` counts that occasion's
-- trials on one problem. Format 3 has these only in the label, `replica`.
ALTER TABLE trials ADD COLUMN occasion TEXT NOT NULL DEFAULT 'exhibition';
ALTER TABLE trials ADD COLUMN round INTEGER;
ALTER TABLE trials ADD COLUMN run INTEGER NOT NULL DEFAULT 0;
UPDATE trials SET occasion = 'practice' WHERE replica GLOB 'practice *';
UPDATE trials SET occasion = 'reign' WHERE replica GLOB 'king,*';
UPDATE trials SET occasion = 'round', round = CAST(substr(replica, 7) AS INTEGER)
WHERE replica GLOB 'round *';
UPDATE trials SET run = CAST(substr(replica, instr(replica, ', replica ') + 10) AS INTEGER)
WHERE replica GLOB '*, replica *';

-- Whether a step was practice, which `gc` removes once it is old.
ALTER TABLE steps ADD COLUMN practice INTEGER NOT NULL DEFAULT 0;
UPDATE steps SET practice = 1 WHERE step ->> 'replica' GLOB 'practice *';

-- How a problem was made, and the Unix time at which its answer became public, if it has. Format 3
-- did not record that, so 0 stands for it until the problem is imported again.
ALTER TABLE problems ADD COLUMN made TEXT NOT NULL DEFAULT 'written';
ALTER TABLE problems ADD COLUMN public_since INTEGER;
UPDATE problems SET public_since = ifnull(date, 0), made = iif(date IS NULL, 'written', 'built');

-- When joust first published a problem, and whether it was retired: published with its trials.
-- A row outlasts its problem, which can never be a secret again.
CREATE TABLE publications (
    lane TEXT NOT NULL,
    id TEXT NOT NULL,
    at INTEGER NOT NULL,
    retired INTEGER NOT NULL,
    PRIMARY KEY (lane, id)
) STRICT, WITHOUT ROWID;
