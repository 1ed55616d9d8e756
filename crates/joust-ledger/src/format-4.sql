-- Whether an amount counts against the lane's weekly cap. Practice does not.
ALTER TABLE spending ADD COLUMN capped INTEGER NOT NULL DEFAULT 0;
UPDATE spending SET capped = round IS NOT NULL;

-- Whether the operator has chosen between holding a problem out and publishing it. The problems of
-- a lane that has a king are published already.
ALTER TABLE problems ADD COLUMN chosen INTEGER NOT NULL DEFAULT 0;
UPDATE problems SET chosen = 1
WHERE held_out OR lane IN (SELECT lane FROM events WHERE event GLOB '{"seated"*');
