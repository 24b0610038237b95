-- The sessions whose processes live, as their hooks reported them.
CREATE TABLE agents (
    host_id TEXT NOT NULL REFERENCES hosts (id),
    own_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    checkout TEXT,
    -- NULL until its session has a thread.
    thread_id TEXT REFERENCES threads (id),
    activity TEXT NOT NULL,
    -- It can be woken while it is idle.
    reachable BIGINT NOT NULL,
    -- Microseconds by the host's clock, which order its reports.
    stamp BIGINT NOT NULL,
    -- When its activity last changed.
    since BIGINT NOT NULL,
    PRIMARY KEY (host_id, own_id)
);
CREATE INDEX agents_by_thread ON agents (thread_id);
-- Derived from `agents`, like the lease with the empty name.
ALTER TABLE threads ADD COLUMN waits_for TEXT;
-- Its last run failed, and no turn has begun since.
ALTER TABLE threads ADD COLUMN run_failed BIGINT NOT NULL DEFAULT 0;

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    thread_id TEXT NOT NULL REFERENCES threads (id),
    host_id TEXT NOT NULL REFERENCES hosts (id),
    cause TEXT NOT NULL,
    -- NULL leaves the choice to its start.
    agent TEXT,
    -- JSON: the brief that a new session opens with. Such a run never resumes.
    hand_over TEXT,
    state TEXT NOT NULL,
    -- What its agent calls its session, and whether that was there before.
    own_id TEXT,
    resumes BIGINT NOT NULL DEFAULT 0,
    -- It has no process of its own: its words went to a live session.
    handed BIGINT NOT NULL DEFAULT 0,
    -- The seq at its start: later rows of its thread are its own.
    began_seq BIGINT,
    launched BIGINT NOT NULL DEFAULT 0,
    stop_asked BIGINT NOT NULL DEFAULT 0,
    -- JSON: the permissions that it was denied.
    denied TEXT,
    error TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX runs_by_thread ON runs (thread_id, seq);
CREATE INDEX runs_by_state ON runs (host_id, state);
CREATE INDEX runs_by_own_id ON runs (own_id);
-- The run that a posted turn is for, and the thread whose agent sent it.
ALTER TABLE history ADD COLUMN run_id TEXT;
ALTER TABLE history ADD COLUMN sender TEXT;
CREATE INDEX history_by_run ON history (run_id) WHERE run_id IS NOT NULL;

-- Digests that were sent, and that no transcript has shown yet.
CREATE TABLE digests (
    id TEXT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads (id),
    host_id TEXT NOT NULL REFERENCES hosts (id),
    -- The session that should show it. NULL for a run's, and once it is no longer looked for.
    own_id TEXT,
    run_id TEXT,
    route TEXT NOT NULL,
    -- JSON: its notices' lines.
    lines TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
ALTER TABLE notices ADD COLUMN digest_id TEXT;
ALTER TABLE notices ADD COLUMN wakes BIGINT NOT NULL DEFAULT 0;
-- Why it did not wake its recipient.
ALTER TABLE notices ADD COLUMN held TEXT;
CREATE INDEX notices_waiting ON notices (to_id) WHERE state = 'pending';
CREATE INDEX notices_to_wake_for ON notices (to_id) WHERE state = 'pending' AND wakes = 1 AND held IS NULL AND digest_id IS NULL;
CREATE INDEX notices_held ON notices (to_id) WHERE state = 'pending' AND held IS NOT NULL;
CREATE INDEX notices_by_digest ON notices (digest_id);

-- Each digest that started a turn, with a row for each of its PRs; and each run that a worker asked of its lead.
CREATE TABLE wakes (
    sending_id TEXT NOT NULL,
    cause_id TEXT NOT NULL,
    person_id TEXT NOT NULL REFERENCES people (id),
    thread_id TEXT NOT NULL REFERENCES threads (id),
    created_at BIGINT NOT NULL,
    PRIMARY KEY (sending_id, cause_id)
);
CREATE INDEX wakes_by_person ON wakes (person_id, created_at);
-- JSON: a person's terms. Only notices after `waking_from`, a seq, wake; it is NULL unless waking is on or paused.
ALTER TABLE people ADD COLUMN waking TEXT;
ALTER TABLE people ADD COLUMN waking_from BIGINT;
