-- One row for each transcript in a host's agent folders.
CREATE TABLE agent_sessions (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts (id),
    agent TEXT NOT NULL,
    -- NULL once the file was rewritten: it is then read as a new session.
    file_key TEXT,
    path TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    modified_at BIGINT NOT NULL,
    -- What the agent calls it, and the session that it is a subagent of.
    own_id TEXT,
    parent_id TEXT,
    -- The folder that it is in now, and the checkout that holds that.
    cwd TEXT,
    checkout TEXT,
    branch TEXT,
    -- A person's title, the agent's, and its first prompt.
    name TEXT,
    title TEXT,
    opening TEXT,
    was_cleared BIGINT NOT NULL DEFAULT 0,
    -- NULL while nothing has been said in it.
    started_at BIGINT,
    last_at BIGINT,
    -- Where its next entries go, and the thread that it has in a main checkout.
    thread_id TEXT REFERENCES threads (id),
    home_id TEXT REFERENCES threads (id),
    placed BIGINT NOT NULL DEFAULT 0,
    -- Some of its entries are in another thread.
    has_moved BIGINT NOT NULL DEFAULT 0,
    -- Its repository was offered for scanning, so that one that an admin removes stays away.
    repo_offered BIGINT NOT NULL DEFAULT 0,
    -- JSON: where reading goes on. `read_to` repeats its offset, for queries.
    reading TEXT,
    read_to BIGINT NOT NULL DEFAULT 0,
    pending BIGINT NOT NULL DEFAULT 1,
    error TEXT,
    UNIQUE (host_id, file_key)
);
CREATE INDEX agent_sessions_by_thread ON agent_sessions (thread_id);
CREATE INDEX agent_sessions_by_own_id ON agent_sessions (own_id);
CREATE INDEX agent_sessions_to_place ON agent_sessions (placed);
CREATE INDEX agent_sessions_to_read ON agent_sessions (pending, placed, modified_at);

ALTER TABLE history ADD COLUMN session_id TEXT REFERENCES agent_sessions (id);
-- Its number in its session, and that of the entry that it follows.
ALTER TABLE history ADD COLUMN place BIGINT;
ALTER TABLE history ADD COLUMN parent BIGINT;
ALTER TABLE history ADD COLUMN source_id TEXT;
ALTER TABLE history ADD COLUMN call_id TEXT;
ALTER TABLE history ADD COLUMN tool TEXT;
ALTER TABLE history ADD COLUMN failed BIGINT NOT NULL DEFAULT 0;
-- JSON: the places that a compaction's summary does not cover.
ALTER TABLE history ADD COLUMN kept TEXT;
-- Its length, less any brief that it opens with.
ALTER TABLE history ADD COLUMN chars BIGINT NOT NULL DEFAULT 0;
-- Derived from the session's rewind markers. What a row says never changes, nor its order.
ALTER TABLE history ADD COLUMN withdrawn BIGINT NOT NULL DEFAULT 0;
CREATE INDEX history_by_session ON history (session_id, kind, place);
CREATE INDEX history_outline ON history (thread_id, kind, withdrawn, seq, session_id, place, chars, created_at);
CREATE INDEX history_by_source ON history (thread_id, source_id);

-- The distinct words of a thread's turns, in lower case, in pieces. Search reads these, not the turns.
CREATE TABLE history_words (
    thread_id TEXT NOT NULL REFERENCES threads (id),
    piece BIGINT NOT NULL,
    words TEXT NOT NULL,
    PRIMARY KEY (thread_id, piece)
);

-- Of a session's own thread in a main checkout: its first prompt, and the branch that it worked on.
ALTER TABLE threads ADD COLUMN opening TEXT;
ALTER TABLE threads ADD COLUMN session_branch TEXT;
-- Whether the team may read its history; NULL leaves it to its owner's shares_words.
ALTER TABLE threads ADD COLUMN shared BIGINT;
ALTER TABLE people ADD COLUMN shares_words BIGINT NOT NULL DEFAULT 0;
