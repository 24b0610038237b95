ALTER TABLE hosts ADD COLUMN reclaim_policy TEXT NOT NULL DEFAULT 'workers';

-- Who did what to a worktree. A row with done = 0 is under way, and keeps leases off its worktree;
-- one that a crash left behind is settled from the host's journal before the next scan.
CREATE TABLE deeds (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    worktree_id TEXT NOT NULL REFERENCES worktrees (id),
    action TEXT NOT NULL,
    -- NULL for the automatic pass.
    person_id TEXT REFERENCES people (id),
    done BIGINT NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    -- When the host may discard what it saved under this id; NULL once it has.
    expires_at BIGINT
);
CREATE INDEX deeds_by_worktree ON deeds (worktree_id, done);
CREATE INDEX deeds_by_expiry ON deeds (expires_at);

-- The deed that Restore would undo.
ALTER TABLE worktrees ADD COLUMN reclaim_id TEXT;
ALTER TABLE worktrees ADD COLUMN restored BIGINT NOT NULL DEFAULT 0;
ALTER TABLE worktrees ADD COLUMN switched BIGINT NOT NULL DEFAULT 0;
-- Left out of the inventory.
ALTER TABLE worktrees ADD COLUMN forgotten BIGINT NOT NULL DEFAULT 0;
-- Who asked for it to be reclaimed, in a selection of how many.
ALTER TABLE worktrees ADD COLUMN queued_by TEXT REFERENCES people (id);
ALTER TABLE worktrees ADD COLUMN queued_of BIGINT;

-- The token that commands on the server's machine use. Each start replaces it.
ALTER TABLE tokens ADD COLUMN is_local BIGINT NOT NULL DEFAULT 0;
