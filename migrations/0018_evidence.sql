-- The reading of each transcript for what it spent, ran and edited. It is apart from the one for history.
ALTER TABLE agent_sessions ADD COLUMN work_pending BIGINT NOT NULL DEFAULT 0;
-- JSON: where that reading has got to.
ALTER TABLE agent_sessions ADD COLUMN work_reading TEXT;
-- For a subagent: the session at the top of its line, and the thread of a worktree that was made for it.
ALTER TABLE agent_sessions ADD COLUMN root_id TEXT;
ALTER TABLE agent_sessions ADD COLUMN work_thread_id TEXT;
-- JSON: the last total that its agent wrote, and when the agent began to count.
ALTER TABLE agent_sessions ADD COLUMN recorded TEXT;
ALTER TABLE agent_sessions ADD COLUMN recorded_since BIGINT;
-- It has copies of another session's responses.
ALTER TABLE agent_sessions ADD COLUMN has_copies BIGINT NOT NULL DEFAULT 0;
-- Its first prompt and its last answer, from a host that sends evidence and no conversations.
ALTER TABLE agent_sessions ADD COLUMN task TEXT;
ALTER TABLE agent_sessions ADD COLUMN answer TEXT;
UPDATE agent_sessions SET root_id = (
    SELECT p.id FROM agent_sessions p
    WHERE p.own_id = agent_sessions.parent_id AND p.host_id = agent_sessions.host_id AND p.thread_id IS NOT NULL
    ORDER BY p.modified_at DESC LIMIT 1
) WHERE parent_id IS NOT NULL;
UPDATE agent_sessions SET work_thread_id = (
    SELECT t.id FROM worktrees w JOIN threads t ON t.worktree_id = w.id JOIN threads l ON l.id = t.lead_id
    JOIN agent_sessions r ON r.thread_id = l.id
    WHERE r.id = agent_sessions.root_id AND w.host_id = r.host_id AND w.path = agent_sessions.checkout
        AND w.is_main = 0 AND t.owner_id = l.owner_id
    ORDER BY t.seq LIMIT 1
) WHERE root_id IS NOT NULL;
UPDATE agent_sessions SET work_pending = 1 WHERE file_key IS NOT NULL AND (thread_id IS NOT NULL OR root_id IS NOT NULL);
CREATE INDEX agent_sessions_with_work ON agent_sessions (host_id, modified_at) WHERE work_pending = 1;
CREATE INDEX agent_sessions_by_total ON agent_sessions (recorded_since) WHERE recorded_since IS NOT NULL;

-- Each response of a model, once, however many transcripts have a copy.
CREATE TABLE responses (
    owner_id TEXT NOT NULL,
    response_key TEXT NOT NULL,
    -- A subagent's responses are under its root session.
    session_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    written_after BIGINT NOT NULL,
    -- It came during a run that Crewdeck started.
    by_run BIGINT NOT NULL,
    model TEXT NOT NULL,
    rate TEXT NOT NULL,
    input BIGINT NOT NULL,
    output BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    hour_cache_write BIGINT NOT NULL,
    -- What the agent says that it cost, in billionths of a dollar.
    recorded BIGINT,
    spent_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, response_key)
);
CREATE INDEX responses_by_session ON responses (session_id);

-- Those responses, summed by the quarter of an hour. Prices are applied when it is read.
CREATE TABLE spending (
    session_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    by_run BIGINT NOT NULL,
    model TEXT NOT NULL,
    rate TEXT NOT NULL,
    input BIGINT NOT NULL,
    output BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    hour_cache_write BIGINT NOT NULL,
    recorded BIGINT,
    spent_at BIGINT NOT NULL,
    place BIGINT NOT NULL,
    PRIMARY KEY (session_id, place)
);
CREATE INDEX spending_by_thread ON spending (thread_id);
CREATE INDEX spending_by_time ON spending (spent_at);

-- The prices that an admin has set.
CREATE TABLE prices (
    model TEXT PRIMARY KEY,
    -- JSON.
    price TEXT NOT NULL
);

-- The test, lint and build commands of each thread, and its edits.
CREATE TABLE work_steps (
    thread_id TEXT NOT NULL,
    step_key TEXT NOT NULL,
    seq BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    -- It is NULL for an edit.
    kind TEXT,
    -- The command, or the file.
    subject TEXT NOT NULL,
    output TEXT NOT NULL,
    exit_code BIGINT,
    -- The repository's own test command, if nothing else makes it known.
    rule TEXT,
    PRIMARY KEY (thread_id, step_key)
);
CREATE INDEX work_steps_in_time ON work_steps (thread_id, created_at, seq);

-- How many tests each open PR skips, removes or weakens.
CREATE TABLE test_changes (
    pr_id TEXT PRIMARY KEY,
    head TEXT NOT NULL,
    base TEXT NOT NULL,
    -- JSON. It is NULL until they have been counted.
    counts TEXT,
    attempts BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT
);
CREATE INDEX test_changes_due ON test_changes (due_at) WHERE due_at IS NOT NULL;
INSERT INTO test_changes (pr_id, head, base, due_at)
SELECT id, head, base, 0 FROM prs WHERE state = 'open' AND head IS NOT NULL AND base IS NOT NULL;

ALTER TABLE threads ADD COLUMN evidence_shared BIGINT;
-- No command or edit up to this time is stored again.
ALTER TABLE threads ADD COLUMN purged_at BIGINT;
UPDATE threads SET purged_at = (
    SELECT MAX(s.last_at) FROM agent_sessions s WHERE s.thread_id = threads.id AND s.purged = 1
);
ALTER TABLE people ADD COLUMN shares_evidence BIGINT NOT NULL DEFAULT 0;
-- JSON.
ALTER TABLE people ADD COLUMN budget TEXT;
ALTER TABLE people ADD COLUMN caught_up_at BIGINT;
-- What happened since then.
CREATE INDEX prs_merged ON prs (checked_at) WHERE state = 'merged';
CREATE INDEX threads_spawned ON threads (created_at) WHERE was_spawned = 1;
CREATE INDEX deeds_in_time ON deeds (created_at);
ALTER TABLE runs ADD COLUMN began_at BIGINT;
UPDATE runs SET began_at = created_at WHERE began_seq IS NOT NULL;
ALTER TABLE hosts ADD COLUMN shares_evidence BIGINT NOT NULL DEFAULT 1;
UPDATE hosts SET shares_evidence = shares_words;
ALTER TABLE notices ADD COLUMN is_dealt_with BIGINT NOT NULL DEFAULT 0;
UPDATE notices SET is_dealt_with = 1
WHERE state = 'delivered' AND wakes = 1 AND pr_id IN (SELECT id FROM prs WHERE state IN ('merged', 'closed'));
