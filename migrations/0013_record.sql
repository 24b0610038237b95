-- A history is in the order of time. Within a session, no row is older than the one before it.
UPDATE history SET created_at = ordered.reached
FROM (
    SELECT seq, MAX(created_at) OVER (PARTITION BY session_id ORDER BY place) AS reached FROM history WHERE session_id IS NOT NULL
) AS ordered
WHERE ordered.seq = history.seq AND ordered.reached > history.created_at;
CREATE INDEX history_in_time ON history (thread_id, created_at, seq);

-- The row that says that a run failed names that run, which has the reason.
UPDATE history SET run_id = (
    SELECT MAX(r.id) FROM runs r WHERE r.thread_id = history.thread_id AND r.ended_at = history.created_at AND r.state = 'failed'
) WHERE kind = 'activity' AND content = '[run] A run failed.';

-- A row of a session is current once the latest reading of its transcript has given it.
ALTER TABLE history ADD COLUMN is_current BIGINT NOT NULL DEFAULT 0;
CREATE INDEX history_to_correct ON history (session_id, place) WHERE is_current = 0;

-- Its transcript is to be read from the start, and its rows corrected.
ALTER TABLE agent_sessions ADD COLUMN read_again BIGINT NOT NULL DEFAULT 0;
-- How often that has begun.
ALTER TABLE agent_sessions ADD COLUMN readings BIGINT NOT NULL DEFAULT 0;
-- A purge may have taken rows of it, and left no hashes by which this reader knows them.
ALTER TABLE agent_sessions ADD COLUMN purged_unhashed BIGINT NOT NULL DEFAULT 0;
-- The agent's ids of the sessions that it goes on from, as a JSON list.
ALTER TABLE agent_sessions ADD COLUMN continues TEXT;

UPDATE agent_sessions SET read_again = 1, pending = 1 WHERE reading IS NOT NULL AND file_key IS NOT NULL;
-- Nothing says in which threads a session that moved has been, so any later purge by its owner counts for it.
UPDATE agent_sessions SET purged_unhashed = 1 WHERE purged = 1 OR id IN (
    SELECT s.id FROM (SELECT person_id, words, created_at FROM audit WHERE words LIKE 'purged the history of %') AS purge
    JOIN threads t ON t.owner_id = purge.person_id
    JOIN agent_sessions s ON s.thread_id = t.id AND s.started_at <= purge.created_at
    WHERE s.has_moved = 1 OR purge.words LIKE '%(' || s.thread_id || ')'
);

-- Each form that was sent, by a hash of its sender, its fields and its one-time key.
CREATE TABLE presses (
    hash TEXT PRIMARY KEY,
    -- What the action answered, as JSON. It is NULL while the action is under way.
    answer TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX presses_by_age ON presses (created_at);

-- A revoked host that is no longer listed. Its threads still name it.
ALTER TABLE hosts ADD COLUMN removed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE board_rows ADD COLUMN pinned BIGINT NOT NULL DEFAULT 0;
