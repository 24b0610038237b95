-- A person's answer on being measured, with its time and the policy's revision then.
ALTER TABLE people ADD COLUMN consent TEXT;
ALTER TABLE people ADD COLUMN consent_at BIGINT;
ALTER TABLE people ADD COLUMN consent_revision BIGINT;
-- A removed person's row stays, since their threads do.
ALTER TABLE people ADD COLUMN removed_at BIGINT;
-- GitHub's host and its number for the account, which unlike a login is never reused.
ALTER TABLE people ADD COLUMN github_account TEXT;
ALTER TABLE people ADD COLUMN github_login TEXT;
CREATE UNIQUE INDEX people_by_github_account ON people (github_account);

ALTER TABLE tokens ADD COLUMN name TEXT NOT NULL DEFAULT 'command line';
ALTER TABLE tokens ADD COLUMN used_at BIGINT;
ALTER TABLE sessions ADD COLUMN name TEXT NOT NULL DEFAULT 'A browser';
ALTER TABLE sessions ADD COLUMN used_at BIGINT;

CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    invited_by TEXT NOT NULL REFERENCES people (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    -- NULL for the automatic pass and the operator's command line.
    person_id TEXT REFERENCES people (id),
    topic TEXT NOT NULL,
    words TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX audit_by_person ON audit (person_id);

CREATE TABLE usage_events (
    person_id TEXT NOT NULL REFERENCES people (id),
    -- The measurement identifier of the browser that sent it.
    browser TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    milliseconds BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX usage_events_by_person ON usage_events (person_id, created_at);
CREATE INDEX usage_events_by_time ON usage_events (created_at);
