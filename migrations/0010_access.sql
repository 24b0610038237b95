-- Who may find these words: all 'readers' of the thread, or only its 'owner', since they hold a secret.
-- Those that were stored before are 'unsorted', and only the owner's until a start has sorted them.
ALTER TABLE history_words ADD COLUMN audience TEXT NOT NULL DEFAULT 'unsorted';
CREATE INDEX history_words_unsorted ON history_words (thread_id) WHERE audience = 'unsorted';

-- Digests by which a copy of a purged entry is recognised.
CREATE TABLE purged_entries (
    hash TEXT PRIMARY KEY
);
-- Some of what it said was purged.
ALTER TABLE agent_sessions ADD COLUMN purged BIGINT NOT NULL DEFAULT 0;
-- When it was purged, if its host could not be read up to then.
ALTER TABLE agent_sessions ADD COLUMN purged_unread_at BIGINT;
-- Where SQLite may still hold traces of a purge: in its 'file', or only in its 'log'.
ALTER TABLE store_state ADD COLUMN traces TEXT;
UPDATE store_state SET traces = 'file' WHERE EXISTS (SELECT 1 FROM audit WHERE words LIKE 'purged the history of %');

-- The token that it signed in with. For earlier sessions that is not known.
ALTER TABLE sessions ADD COLUMN token_id TEXT REFERENCES tokens (id) ON DELETE CASCADE;
ALTER TABLE sessions ADD COLUMN token_unknown BIGINT NOT NULL DEFAULT 0;
UPDATE sessions SET token_unknown = 1;
-- The token that its link or code was made with.
ALTER TABLE invitations ADD COLUMN token_id TEXT;
ALTER TABLE hosts ADD COLUMN join_token_id TEXT;

-- A name has one invitation, however it is spelled.
DELETE FROM invitations WHERE EXISTS (
    SELECT 1 FROM invitations newer WHERE LOWER(newer.name) = LOWER(invitations.name) AND newer.expires_at > invitations.expires_at
);

-- Every GitHub account that was ever connected, with the person who had it last.
CREATE TABLE github_accounts (
    account TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id)
);
INSERT INTO github_accounts (account, person_id) SELECT github_account, id FROM people WHERE github_account IS NOT NULL;

-- Links that an admin made for a person who is locked out. One that was used stays, so that the person is told.
CREATE TABLE recovery_links (
    hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    made_by TEXT NOT NULL REFERENCES people (id),
    token_id TEXT,
    expires_at BIGINT NOT NULL,
    used_at BIGINT
);
CREATE INDEX recovery_links_by_person ON recovery_links (person_id, used_at);
-- When this browser last dismissed the notice of those.
ALTER TABLE sessions ADD COLUMN recoveries_seen_at BIGINT;

-- A removed person shares nothing, since they could not take it back.
UPDATE threads SET shared = NULL WHERE shared = 1 AND owner_id IN (SELECT id FROM people WHERE removed_at IS NOT NULL);
UPDATE people SET shares_words = 0 WHERE removed_at IS NOT NULL;

-- The token that it was made with, directly or through a browser.
ALTER TABLE tokens ADD COLUMN parent_id TEXT;
-- The admin whose recovery link it goes back to, and who may therefore hold it.
ALTER TABLE tokens ADD COLUMN let_in_by TEXT;
ALTER TABLE sessions ADD COLUMN let_in_by TEXT;
-- They were reinstated and have not signed in since, so they would not see that a recovery link was used.
ALTER TABLE people ADD COLUMN is_away BIGINT NOT NULL DEFAULT 0;
