-- No table here has a foreign key on a PR, since a PR that turns out to be another's twin is deleted.

-- Each head that a PR was seen at, with what GitHub compared it with.
CREATE TABLE pr_pushes (
    pr_id TEXT NOT NULL,
    head TEXT NOT NULL,
    base TEXT NOT NULL,
    base_head TEXT,
    -- The base's commit when the head was first seen. A stacked PR's base can be rewritten under it later.
    first_base_head TEXT,
    seq BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (pr_id, head)
);
INSERT INTO pr_pushes (pr_id, head, base, seq, seen_at)
SELECT id, head, base, 0, checked_at FROM prs WHERE head IS NOT NULL AND base IS NOT NULL AND checked_at IS NOT NULL;

-- The least role that may see a repository's code. With no row, only the owner of the server's machine may.
CREATE TABLE code_access (
    repo_key TEXT PRIMARY KEY,
    role TEXT NOT NULL
);

-- The commit that each reviewer last reviewed. `reviewer` is a person's id, or `@` and a GitHub login in lower case.
CREATE TABLE reviewed_heads (
    pr_id TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    head TEXT NOT NULL,
    -- The one before it, so that a mark can be taken back.
    earlier_head TEXT,
    reviewed_at BIGINT NOT NULL,
    PRIMARY KEY (pr_id, reviewer)
);

-- `file_key` is a hash of the file's path, which can be too long for an index.
CREATE TABLE viewed_files (
    pr_id TEXT NOT NULL,
    person_id TEXT NOT NULL REFERENCES people (id),
    file_key TEXT NOT NULL,
    head TEXT NOT NULL,
    PRIMARY KEY (pr_id, person_id, file_key)
);

CREATE TABLE comments (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    pr_id TEXT NOT NULL,
    author_id TEXT NOT NULL REFERENCES people (id),
    -- Where it was written. It has no path if it is about the whole PR, and no lines if it is about a file.
    head TEXT NOT NULL,
    path TEXT,
    side TEXT,
    first_line BIGINT,
    last_line BIGINT,
    -- The id of the content that those lines count in, and their text.
    blob_id TEXT,
    code TEXT NOT NULL,
    body TEXT NOT NULL,
    -- What its author has typed so far to reopen it with.
    unsent_reply TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL,
    is_shared BIGINT NOT NULL DEFAULT 0,
    thread_id TEXT REFERENCES threads (id),
    run_id TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX comments_by_pr ON comments (pr_id, seq);
CREATE INDEX comments_by_thread ON comments (thread_id);

-- A reply with no author is the agent's answer.
CREATE TABLE comment_replies (
    seq BIGINT PRIMARY KEY,
    comment_id TEXT NOT NULL REFERENCES comments (id),
    author_id TEXT REFERENCES people (id),
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX replies_by_comment ON comment_replies (comment_id);

-- The teammates whose comments reach an owner's agents without a click.
CREATE TABLE allowed_reviewers (
    owner_id TEXT NOT NULL REFERENCES people (id),
    reviewer_id TEXT NOT NULL REFERENCES people (id),
    PRIMARY KEY (owner_id, reviewer_id)
);

-- News for one person. A row is deleted once it is dismissed or dealt with.
CREATE TABLE personal_notices (
    seq BIGINT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    pr_id TEXT NOT NULL,
    news TEXT NOT NULL,
    from_id TEXT REFERENCES people (id),
    created_at BIGINT NOT NULL
);
CREATE INDEX personal_notices_by_person ON personal_notices (person_id);

-- Since when comments have been with the agent, or when they came back. At most one of the two is set.
ALTER TABLE prs ADD COLUMN comments_sent_at BIGINT;
ALTER TABLE prs ADD COLUMN handed_back_at BIGINT;
-- A teammate's comments wait for the thread's owner.
ALTER TABLE prs ADD COLUMN comments_wait BIGINT NOT NULL DEFAULT 0;
