CREATE TABLE notices (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    to_id TEXT NOT NULL REFERENCES threads (id),
    about_id TEXT NOT NULL REFERENCES threads (id),
    pr_id TEXT NOT NULL REFERENCES prs (id),
    pr_url TEXT NOT NULL,
    pr_number BIGINT NOT NULL,
    signals TEXT NOT NULL,
    text TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX notices_by_recipient ON notices (to_id, seq);
CREATE INDEX notices_by_subject ON notices (about_id, seq);
CREATE INDEX notices_by_pr ON notices (pr_id, state);

-- Notices past people.read_through that a person has read.
CREATE TABLE notice_reads (
    person_id TEXT NOT NULL REFERENCES people (id),
    notice_seq BIGINT NOT NULL,
    PRIMARY KEY (person_id, notice_seq)
);

-- Each thread's record, append-only.
CREATE TABLE history (
    seq BIGINT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads (id),
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    content TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (thread_id, id)
);
CREATE INDEX history_in_order ON history (thread_id, seq);

CREATE TABLE repo_rules (
    repo_key TEXT PRIMARY KEY,
    rules TEXT NOT NULL,
    -- Who owns the threads that these rules adopt.
    set_by TEXT NOT NULL REFERENCES people (id),
    adopt_at BIGINT,
    adopt_error TEXT
);

CREATE TABLE base_branches (
    repo_key TEXT NOT NULL,
    branch TEXT NOT NULL,
    failing TEXT NOT NULL,
    PRIMARY KEY (repo_key, branch)
);

-- At most one row.
CREATE TABLE chat_webhook (
    id BIGINT PRIMARY KEY,
    url TEXT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    retry_at BIGINT,
    error TEXT,
    sent_at BIGINT
);

CREATE TABLE chat_outbox (
    notice_seq BIGINT PRIMARY KEY
);
