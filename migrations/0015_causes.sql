-- No table here has a foreign key on a PR, since a PR that turns out to be another's twin is deleted.

-- What is read about each failed check of a PR's head, and about its conflict.
CREATE TABLE findings (
    pr_id TEXT NOT NULL,
    -- A hash of the head, with the check's run if it is about one.
    finding_key TEXT NOT NULL,
    head TEXT NOT NULL,
    -- JSON: the check. It is NULL for a conflict.
    failed_check TEXT,
    -- The check has no log, so its summary comes from the PR's details.
    needs_details BIGINT NOT NULL,
    -- JSON. It is NULL until the first attempt has ended.
    finding TEXT,
    attempts BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT,
    PRIMARY KEY (pr_id, finding_key)
);
CREATE INDEX findings_due ON findings (due_at) WHERE due_at IS NOT NULL;

-- Checks that failed, and then passed on the same commit.
CREATE TABLE flakes (
    repo_key TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON.
    signature TEXT NOT NULL,
    pr_number BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (repo_key, name, signature)
);

-- The text of an open PR's reviews and unresolved threads.
CREATE TABLE discussions (
    pr_id TEXT PRIMARY KEY,
    -- JSON. It is NULL until it has been read.
    discussion TEXT,
    -- How many of the PR's last threads to read.
    threads BIGINT NOT NULL,
    -- The PR has changed since it was read. Otherwise it is due only because a thread may have been resolved.
    has_changed BIGINT NOT NULL,
    due_at BIGINT
);
CREATE INDEX discussions_due ON discussions (due_at) WHERE due_at IS NOT NULL;

-- Each bot that has commented in a repository, which admins are offered once for its list.
CREATE TABLE bot_offers (
    repo_key TEXT NOT NULL,
    login TEXT NOT NULL,
    pr_id TEXT NOT NULL,
    is_answered BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (repo_key, login)
);

-- JSON.
ALTER TABLE notices ADD COLUMN causes TEXT;
-- The commit that its causes are about.
ALTER TABLE notices ADD COLUMN head TEXT;
-- Its causes are being read, and no agent is given it before this time.
ALTER TABLE notices ADD COLUMN waits_until BIGINT;
ALTER TABLE notices ADD COLUMN routing TEXT NOT NULL DEFAULT 'usual';

ALTER TABLE threads ADD COLUMN tells_workers BIGINT NOT NULL DEFAULT 0;

-- Details that were read before this do not say whether a PR has comments.
UPDATE prs SET details_mark = NULL WHERE state = 'open';
