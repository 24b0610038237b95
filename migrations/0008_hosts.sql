-- A server is one `serve` process, known by a random number. This one polls.
ALTER TABLE store_state ADD COLUMN poller BIGINT;
ALTER TABLE tokens ADD COLUMN server BIGINT;

-- The server that holds the link to it, and that link's own random number.
ALTER TABLE hosts ADD COLUMN server BIGINT;
ALTER TABLE hosts ADD COLUMN link BIGINT;
ALTER TABLE hosts ADD COLUMN away_since BIGINT;
-- The digests of the code that it joins with, until `join_by`, and then of its token.
ALTER TABLE hosts ADD COLUMN join_hash TEXT;
ALTER TABLE hosts ADD COLUMN join_by BIGINT;
ALTER TABLE hosts ADD COLUMN token_hash TEXT;
ALTER TABLE hosts ADD COLUMN version TEXT;
-- Where its journals are.
ALTER TABLE hosts ADD COLUMN data_dir TEXT;
-- How many milliseconds its clock is ahead of the server's.
ALTER TABLE hosts ADD COLUMN clock_ahead BIGINT NOT NULL DEFAULT 0;
-- What its own command line allows.
ALTER TABLE hosts ADD COLUMN shares_words BIGINT NOT NULL DEFAULT 1;
ALTER TABLE hosts ADD COLUMN allows_reclaims BIGINT NOT NULL DEFAULT 1;
ALTER TABLE hosts ADD COLUMN allows_runs BIGINT NOT NULL DEFAULT 1;
ALTER TABLE hosts ADD COLUMN max_runs BIGINT NOT NULL DEFAULT 4;
-- It was read while its host kept conversations to itself.
ALTER TABLE agent_sessions ADD COLUMN wordless BIGINT NOT NULL DEFAULT 0;
CREATE INDEX threads_by_host ON threads (host_id);
CREATE INDEX worktrees_by_host ON worktrees (host_id, state);

-- What one server asks of another. `request` and `answer` are JSON.
CREATE TABLE errands (
    id TEXT PRIMARY KEY,
    server BIGINT NOT NULL,
    asked_by BIGINT NOT NULL,
    request TEXT NOT NULL,
    taken BIGINT NOT NULL DEFAULT 0,
    answer TEXT,
    created_at BIGINT NOT NULL
);

-- Each poll asks for the next few of these. Without it, a pass would read every PR once for each batch.
CREATE INDEX prs_with_old_details ON prs (
    host, (CAST(CASE WHEN details_retry_at IS NULL THEN 0 ELSE 1 END AS BIGINT)), (COALESCE(details_at, 0)), number
) WHERE state = 'open' AND change_mark <> COALESCE(details_mark, '');
CREATE INDEX worktrees_queued ON worktrees (host_id) WHERE queued_by IS NOT NULL;
