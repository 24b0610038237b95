-- How a thread's last run ended, if no turn has begun since.
ALTER TABLE threads ADD COLUMN ending TEXT;
UPDATE threads SET ending = 'failed' WHERE run_failed = 1;
ALTER TABLE threads DROP COLUMN run_failed;
ALTER TABLE threads ADD COLUMN agent TEXT;
ALTER TABLE threads ADD COLUMN active_at BIGINT;
-- The start of its last answer.
ALTER TABLE threads ADD COLUMN last_answer TEXT;
ALTER TABLE threads ADD COLUMN has_unread_answer BIGINT NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN was_spawned BIGINT NOT NULL DEFAULT 0;
UPDATE threads SET
    agent = (SELECT agent FROM agent_sessions WHERE thread_id = threads.id ORDER BY modified_at DESC LIMIT 1),
    active_at = (SELECT MAX(last_at) FROM agent_sessions WHERE thread_id = threads.id AND last_at > 0),
    last_answer = (SELECT SUBSTR(content, 1, 600) FROM history WHERE thread_id = threads.id AND kind = 'assistant' AND withdrawn = 0
        ORDER BY created_at DESC, seq DESC LIMIT 1);

-- The thread's lead is told how this run ends.
ALTER TABLE runs ADD COLUMN reports BIGINT NOT NULL DEFAULT 0;
-- This session has been told of the crews that it could take over.
ALTER TABLE agents ADD COLUMN was_offered BIGINT NOT NULL DEFAULT 0;
-- When the turn began of which its owners were told that it is stuck.
ALTER TABLE prs ADD COLUMN stuck_since BIGINT;

-- A worker's report has no PR. SQLite cannot drop a NOT NULL, so the three columns are made anew.
ALTER TABLE notices ADD COLUMN new_pr_id TEXT REFERENCES prs (id);
ALTER TABLE notices ADD COLUMN new_pr_url TEXT;
ALTER TABLE notices ADD COLUMN new_pr_number BIGINT;
UPDATE notices SET new_pr_id = pr_id, new_pr_url = pr_url, new_pr_number = pr_number;
DROP INDEX notices_by_pr;
ALTER TABLE notices DROP COLUMN pr_id;
ALTER TABLE notices DROP COLUMN pr_url;
ALTER TABLE notices DROP COLUMN pr_number;
ALTER TABLE notices RENAME COLUMN new_pr_id TO pr_id;
ALTER TABLE notices RENAME COLUMN new_pr_url TO pr_url;
ALTER TABLE notices RENAME COLUMN new_pr_number TO pr_number;
CREATE INDEX notices_by_pr ON notices (pr_id, state);
