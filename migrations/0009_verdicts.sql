-- The checks that a base branch requires, as JSON.
CREATE TABLE required_checks (
    repo_key TEXT NOT NULL,
    branch TEXT NOT NULL,
    names TEXT NOT NULL,
    read_at BIGINT NOT NULL,
    PRIMARY KEY (repo_key, branch)
);

-- Derived like board_rows: the verdict of each unfinished PR that a thread outside the trash has.
CREATE TABLE pr_verdicts (
    pr_id TEXT PRIMARY KEY,
    readiness TEXT NOT NULL,
    -- When the clock alone outdates this row.
    valid_until BIGINT
);
CREATE INDEX pr_verdicts_by_validity ON pr_verdicts (valid_until);

CREATE TABLE pr_counts (
    readiness TEXT PRIMARY KEY,
    n BIGINT NOT NULL
);

-- The board counts PRs in the tables above, so its own rows keep only what is true of a thread.
DROP INDEX board_rows_by_crew_standing;
DROP INDEX board_rows_by_lead;
ALTER TABLE board_rows DROP COLUMN standing;
-- The id of what needs attention: the thread's, or its PR's.
ALTER TABLE board_rows ADD COLUMN attention_for TEXT;
-- It is not known whether it has a PR.
ALTER TABLE board_rows ADD COLUMN pr_unknown BIGINT NOT NULL DEFAULT 0;
CREATE INDEX board_rows_by_lead ON board_rows (live_lead_id, shelf);
CREATE INDEX board_rows_by_attention ON board_rows (shelf, attention_for);
CREATE INDEX board_rows_by_crew_attention ON board_rows (crew_id, shelf, attention_for);
UPDATE board_rows SET valid_until = 0;

DROP TABLE board_counts;
CREATE TABLE board_counts (
    shelf TEXT NOT NULL,
    running BIGINT NOT NULL,
    unheard BIGINT NOT NULL,
    pr_unknown BIGINT NOT NULL,
    repo TEXT NOT NULL,
    owner TEXT NOT NULL,
    n BIGINT NOT NULL,
    PRIMARY KEY (shelf, running, unheard, pr_unknown, repo, owner)
);
INSERT INTO board_counts (shelf, running, unheard, pr_unknown, repo, owner, n)
    SELECT shelf, running, unheard, 0, repo, owner, COUNT(*) FROM board_rows GROUP BY shelf, running, unheard, repo, owner;

-- A snooze holds for one readiness, which tells a held PR from one that can be merged.
ALTER TABLE snoozes RENAME COLUMN turn TO readiness;
UPDATE snoozes SET readiness = 'held' WHERE readiness = 'merger' AND pr_id IN (
    SELECT id FROM prs WHERE status NOT LIKE '%"obstacle":null%' OR status NOT LIKE '%"cancelled":0%'
);

-- A PR that finishes after this time is news, even if its watch never saw it open.
ALTER TABLE threads ADD COLUMN expects_news_since BIGINT;
-- When `told` last changed. Of two threads that tell one recipient of one PR, the later knows more.
ALTER TABLE thread_prs ADD COLUMN told_at BIGINT;

-- JSON: where the commits that were made in it have been pushed.
ALTER TABLE worktrees ADD COLUMN own_work TEXT;
ALTER TABLE worktrees ADD COLUMN awaits_search BIGINT NOT NULL DEFAULT 0;

-- It timed out in a request of its own while nothing else was answered either, so it is polled last.
ALTER TABLE prs ADD COLUMN is_suspect BIGINT NOT NULL DEFAULT 0;
