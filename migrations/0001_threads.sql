-- One schema for SQLite and PostgreSQL: TEXT and BIGINT only. Times are milliseconds since 1970,
-- flags are 0 or 1, and every `seq` comes from store_state.last_seq.

CREATE TABLE store_state (
    id BIGINT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    refreshed_at BIGINT
);
INSERT INTO store_state (id, last_seq, revision) VALUES (1, 0, 0);

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    watch_new_prs BIGINT NOT NULL DEFAULT 0,
    -- Notices up to this seq count as read.
    read_through BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE sign_in_links (
    hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE hosts (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    owner_id TEXT NOT NULL REFERENCES people (id),
    is_local BIGINT NOT NULL,
    home TEXT
);

CREATE TABLE repos (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts (id),
    common_dir TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON: its remotes on known GitHub hosts, the likeliest base first.
    remotes TEXT NOT NULL,
    -- Why it has none.
    remote_problem TEXT,
    -- 0 once no path that is scanned leads to it.
    scanned BIGINT NOT NULL,
    -- How many of its worktrees are on disk.
    present BIGINT NOT NULL DEFAULT 0,
    UNIQUE (host_id, common_dir)
);

-- The paths that were asked for. Several can lead to one repository, and some to none.
CREATE TABLE repo_paths (
    host_id TEXT NOT NULL REFERENCES hosts (id),
    path TEXT NOT NULL,
    source TEXT NOT NULL,
    active BIGINT NOT NULL,
    repo_id TEXT REFERENCES repos (id),
    error TEXT,
    PRIMARY KEY (host_id, path, source)
);

CREATE TABLE worktrees (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    host_id TEXT NOT NULL REFERENCES hosts (id),
    repo_id TEXT NOT NULL REFERENCES repos (id),
    -- Its identity: git's admin directory, and when that was made, in nanoseconds (0 for a main checkout).
    admin_dir TEXT NOT NULL,
    made_ns BIGINT NOT NULL,
    path TEXT NOT NULL,
    is_main BIGINT NOT NULL,
    branch TEXT,
    -- JSON: where its branch was pushed.
    upstream TEXT,
    head TEXT,
    state TEXT NOT NULL,
    thread_id TEXT,
    ahead BIGINT,
    -- JSON: what the last scan saw. `dirty` repeats its count of uncommitted files, for queries.
    glance TEXT,
    dirty BIGINT,
    -- When a scan last saw its branch, HEAD or files change.
    moved_at BIGINT NOT NULL,
    -- When to look for its branch's PRs, and why the last look failed.
    search_at BIGINT NOT NULL,
    search_error TEXT,
    -- JSON: what the last full inspection found, and whether no scan has seen a change since.
    depth TEXT,
    depth_is_current BIGINT NOT NULL DEFAULT 0,
    inspected_at BIGINT,
    UNIQUE (repo_id, admin_dir, made_ns)
);
CREATE INDEX worktrees_by_state ON worktrees (state, repo_id);

CREATE TABLE prs (
    id TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    -- host/owner/name in lower case; `repo` keeps GitHub's spelling of owner/name.
    repo_key TEXT NOT NULL,
    repo TEXT NOT NULL,
    number BIGINT NOT NULL,
    node_id TEXT,
    -- From `status`, for queries; `state` is 'unknown' before the first reading.
    state TEXT NOT NULL DEFAULT 'unknown',
    base TEXT,
    branch TEXT,
    head TEXT,
    status TEXT,
    checks TEXT,
    checked_at BIGINT,
    error TEXT,
    due_at BIGINT,
    hurry BIGINT NOT NULL DEFAULT 0,
    UNIQUE (repo_key, number)
);
CREATE INDEX prs_by_due ON prs (due_at);

CREATE TABLE threads (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    -- A title that a person chose is never replaced by a branch's or a PR's.
    title_source TEXT NOT NULL,
    owner_id TEXT NOT NULL REFERENCES people (id),
    host_id TEXT NOT NULL REFERENCES hosts (id),
    lead_id TEXT REFERENCES threads (id),
    worktree_id TEXT REFERENCES worktrees (id),
    pr_id TEXT REFERENCES prs (id),
    archived BIGINT NOT NULL DEFAULT 0,
    pinned BIGINT NOT NULL DEFAULT 0,
    trashed BIGINT NOT NULL DEFAULT 0,
    settled_choice BIGINT,
    watched BIGINT NOT NULL DEFAULT 0,
    -- Someone switched the watch off, so nothing arms it by itself.
    watch_declined BIGINT NOT NULL DEFAULT 0,
    told_summary TEXT,
    told_at BIGINT,
    created_at BIGINT NOT NULL,
    last_human_at BIGINT
);
CREATE INDEX threads_by_lead ON threads (lead_id);
CREATE INDEX threads_by_worktree ON threads (worktree_id);
CREATE INDEX threads_by_pr ON threads (pr_id);

-- Every PR that a thread has had.
CREATE TABLE thread_prs (
    thread_id TEXT NOT NULL REFERENCES threads (id),
    pr_id TEXT NOT NULL REFERENCES prs (id),
    seq BIGINT NOT NULL,
    -- 'person' gave its URL, or it was found by the worktree's 'branch', or only by its 'upstream'.
    source TEXT NOT NULL,
    -- The thread's watch covers it: it has been current, and no person has replaced it since.
    covered BIGINT NOT NULL DEFAULT 0,
    -- JSON: what the watch last told of it; NULL until the first look.
    told TEXT,
    -- A person took it off the thread, so discovery must not put it back.
    detached BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (thread_id, pr_id)
);
CREATE INDEX thread_prs_by_pr ON thread_prs (pr_id);

CREATE TABLE leases (
    thread_id TEXT NOT NULL REFERENCES threads (id),
    name TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (thread_id, name)
);

-- Derived from the tables above, in the same transactions, so that a page of the board costs the
-- same at any size.
CREATE TABLE board_rows (
    thread_id TEXT PRIMARY KEY REFERENCES threads (id),
    shelf TEXT NOT NULL,
    standing TEXT NOT NULL,
    running BIGINT NOT NULL,
    unheard BIGINT NOT NULL,
    repo TEXT NOT NULL,
    owner TEXT NOT NULL,
    -- Always 1, so that one query can sum this table or board_counts.
    n BIGINT NOT NULL DEFAULT 1,
    live_lead_id TEXT,
    -- The lead that it is listed under, which may be itself; '' for none.
    crew_id TEXT NOT NULL,
    tier BIGINT NOT NULL,
    crew_place BIGINT NOT NULL,
    urgency BIGINT NOT NULL,
    place BIGINT NOT NULL,
    shelved_at BIGINT NOT NULL,
    search TEXT NOT NULL,
    -- When the clock alone outdates this row.
    valid_until BIGINT
);
CREATE INDEX board_rows_in_order ON board_rows (shelf, tier, crew_place, urgency, place);
CREATE INDEX board_rows_by_shelving ON board_rows (shelf, shelved_at, place);
CREATE INDEX board_rows_by_crew_tier ON board_rows (crew_id, tier);
CREATE INDEX board_rows_by_crew_standing ON board_rows (crew_id, shelf, standing);
CREATE INDEX board_rows_by_lead ON board_rows (live_lead_id, shelf, standing);
CREATE INDEX board_rows_by_validity ON board_rows (valid_until);

CREATE TABLE board_counts (
    shelf TEXT NOT NULL,
    standing TEXT NOT NULL,
    running BIGINT NOT NULL,
    unheard BIGINT NOT NULL,
    repo TEXT NOT NULL,
    owner TEXT NOT NULL,
    n BIGINT NOT NULL,
    PRIMARY KEY (shelf, standing, running, unheard, repo, owner)
);

CREATE TABLE github_hosts (
    host TEXT PRIMARY KEY,
    -- JSON: quota, any pause, and the fields that it lacks.
    state TEXT NOT NULL
);
