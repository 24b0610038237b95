-- A person's GitHub token, sealed with a key that only the session's browser has.
CREATE TABLE github_connections (
    session_hash TEXT NOT NULL REFERENCES sessions (hash) ON DELETE CASCADE,
    host TEXT NOT NULL,
    login TEXT NOT NULL,
    sealed_token TEXT NOT NULL,
    PRIMARY KEY (session_hash, host)
);

-- The user and the machine of the command that printed a sign-in link.
ALTER TABLE sign_in_links ADD COLUMN printed_on TEXT;
ALTER TABLE sessions ADD COLUMN printed_on TEXT;

-- Each person's last write of each kind to a PR.
CREATE TABLE github_writes (
    person_id TEXT NOT NULL,
    pr_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    -- A request is at work on it, and any other waits.
    busy_until BIGINT,
    -- JSON. It is stored before the write is sent.
    attempt TEXT,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (person_id, pr_id, subject)
);

-- JSON: how it went to GitHub. It is set before the review is sent.
ALTER TABLE comments ADD COLUMN posting TEXT;

-- What each person has typed for their next review of a PR.
CREATE TABLE review_summaries (
    person_id TEXT NOT NULL,
    pr_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (person_id, pr_id)
);
