-- A digest of the facts that a PR's details follow, and its value when they were last read.
ALTER TABLE prs ADD COLUMN change_mark TEXT;
ALTER TABLE prs ADD COLUMN details_mark TEXT;
-- When they were read, and when to try again after a failure.
ALTER TABLE prs ADD COLUMN details_at BIGINT;
ALTER TABLE prs ADD COLUMN details_retry_at BIGINT;
-- JSON: repeats the size in pr_details, for lists.
ALTER TABLE prs ADD COLUMN size TEXT;

-- The three tables by PR have no foreign key on it: a PR that turns out to be another's twin is deleted.
CREATE TABLE pr_details (
    pr_id TEXT PRIMARY KEY,
    details TEXT NOT NULL
);

CREATE TABLE claims (
    pr_id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE snoozes (
    pr_id TEXT NOT NULL,
    person_id TEXT NOT NULL REFERENCES people (id),
    -- Whose turn it was. A worker that stops changes that, with no change on GitHub.
    turn TEXT NOT NULL,
    PRIMARY KEY (pr_id, person_id)
);

-- What merging two commits gave. `conflicts` is JSON, or NULL when git could not tell.
CREATE TABLE merge_trials (
    ours TEXT NOT NULL,
    theirs TEXT NOT NULL,
    conflicts TEXT,
    tried_at BIGINT NOT NULL,
    PRIMARY KEY (ours, theirs)
);

-- Open PRs by turn, as last counted on each day since 1970, by UTC.
CREATE TABLE review_days (
    day BIGINT PRIMARY KEY,
    reviewer BIGINT NOT NULL,
    merger BIGINT NOT NULL,
    agent BIGINT NOT NULL,
    waiting BIGINT NOT NULL
);

-- The board's rules for "ready" follow a push after an approval.
UPDATE board_rows SET valid_until = 0;
