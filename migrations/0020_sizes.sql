-- The last full reading of a PR, which holds again for as long as its fingerprint stays the same.
CREATE TABLE pr_readings (
    pr_id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    read_at BIGINT NOT NULL,
    reading TEXT NOT NULL
);

-- How many PRs the refresh that someone asked for has read, and how many it has to.
ALTER TABLE store_state ADD COLUMN refresh_done BIGINT;
ALTER TABLE store_state ADD COLUMN refresh_total BIGINT;

-- What the rules say of each worktree in the inventory, and the sums of that. The server fills them at start.
CREATE TABLE worktree_rows (
    worktree_id TEXT PRIMARY KEY,
    stage BIGINT NOT NULL,
    repo TEXT NOT NULL,
    host_id TEXT NOT NULL,
    n BIGINT NOT NULL DEFAULT 1,
    on_disk BIGINT NOT NULL,
    unmeasured BIGINT NOT NULL,
    reclaimable BIGINT NOT NULL,
    idle_build_output BIGINT NOT NULL,
    kept BIGINT NOT NULL,
    set_aside BIGINT NOT NULL,
    size_place BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    search TEXT NOT NULL
);
CREATE INDEX worktree_rows_in_order ON worktree_rows (stage, size_place, seq);

CREATE TABLE worktree_counts (
    stage BIGINT NOT NULL,
    repo TEXT NOT NULL,
    host_id TEXT NOT NULL,
    n BIGINT NOT NULL,
    on_disk BIGINT NOT NULL,
    unmeasured BIGINT NOT NULL,
    reclaimable BIGINT NOT NULL,
    idle_build_output BIGINT NOT NULL,
    kept BIGINT NOT NULL,
    set_aside BIGINT NOT NULL,
    PRIMARY KEY (stage, repo, host_id)
);
CREATE INDEX worktrees_selected ON worktrees (selected_by) WHERE selected_by IS NOT NULL;

-- A main checkout has a thread for each session, and most questions need only the first of them.
DROP INDEX threads_by_worktree;
CREATE INDEX threads_by_worktree ON threads (worktree_id, seq);

-- These find the next session to read, and a session by its agent's id, without a walk over all of a host's.
DROP INDEX agent_sessions_to_read;
CREATE INDEX agent_sessions_to_read ON agent_sessions (host_id, modified_at) WHERE pending = 1 AND placed = 1;
DROP INDEX agent_sessions_by_own_id;
CREATE INDEX agent_sessions_by_own_id ON agent_sessions (own_id, host_id);
DROP INDEX agent_sessions_by_thread;
CREATE INDEX agent_sessions_by_thread ON agent_sessions (thread_id, host_id);
DROP INDEX agent_sessions_to_place;
CREATE INDEX agent_sessions_to_place ON agent_sessions (host_id, placed);
CREATE INDEX agent_sessions_by_silence ON agent_sessions (last_at) WHERE home_id IS NOT NULL;
