-- The worktree whose work produced this PR. Only such a PR can have a worktree reclaimed by itself.
ALTER TABLE thread_prs ADD COLUMN produced_in TEXT;
UPDATE thread_prs SET produced_in = (
    SELECT w.id FROM threads t JOIN worktrees w ON w.id = t.worktree_id JOIN prs p ON p.id = thread_prs.pr_id
    WHERE t.id = thread_prs.thread_id AND p.state = 'open' AND p.branch = w.branch
) WHERE source = 'branch';

-- How long its holder may take to renew it.
ALTER TABLE leases ADD COLUMN ttl_seconds BIGINT NOT NULL DEFAULT 60;

-- JSON: where a reclaimed worktree waits, as its host last said.
ALTER TABLE worktrees ADD COLUMN aside TEXT;
-- Why the last try to reclaim it failed.
ALTER TABLE worktrees ADD COLUMN trouble TEXT;
ALTER TABLE worktrees ADD COLUMN trouble_at BIGINT;
-- When to look whether its files are still held open, which no scan sees.
ALTER TABLE worktrees ADD COLUMN inspect_at BIGINT;
-- The last confirmed selection that it was in, and why that did not reclaim it.
ALTER TABLE worktrees ADD COLUMN selected_by TEXT REFERENCES people (id);
ALTER TABLE worktrees ADD COLUMN selected_at BIGINT;
ALTER TABLE worktrees ADD COLUMN stayed_because TEXT;
-- Earlier inspections took whole folders for build output.
UPDATE worktrees SET inspect_at = 0 WHERE state = 'present';

-- The store learned of it from its host's journal, which does not say who did it.
ALTER TABLE deeds ADD COLUMN is_adopted BIGINT NOT NULL DEFAULT 0;

-- The clock leapt, so nothing is deleted on its word before this time.
ALTER TABLE store_state ADD COLUMN clock_doubted_until BIGINT;
