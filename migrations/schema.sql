-- The tables as they are after every migration. This file is generated, and is never run.
-- To write it anew: UPDATE_SCHEMA=1 cargo test -p crewdeck-engine --lib schema

CREATE TABLE agent_sessions (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts (id),
    agent TEXT NOT NULL,
    file_key TEXT,
    path TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    modified_at BIGINT NOT NULL,
    own_id TEXT,
    parent_id TEXT,
    cwd TEXT,
    checkout TEXT,
    branch TEXT,
    name TEXT,
    title TEXT,
    opening TEXT,
    was_cleared BIGINT NOT NULL DEFAULT 0,
    started_at BIGINT,
    last_at BIGINT,
    thread_id TEXT REFERENCES threads (id),
    home_id TEXT REFERENCES threads (id),
    placed BIGINT NOT NULL DEFAULT 0,
    has_moved BIGINT NOT NULL DEFAULT 0,
    repo_offered BIGINT NOT NULL DEFAULT 0,
    reading TEXT,
    read_to BIGINT NOT NULL DEFAULT 0,
    pending BIGINT NOT NULL DEFAULT 1,
    error TEXT,
    wordless BIGINT NOT NULL DEFAULT 0,
    purged BIGINT NOT NULL DEFAULT 0,
    purged_unread_at BIGINT,
    read_again BIGINT NOT NULL DEFAULT 0,
    readings BIGINT NOT NULL DEFAULT 0,
    purged_unhashed BIGINT NOT NULL DEFAULT 0,
    continues TEXT,
    work_pending BIGINT NOT NULL DEFAULT 0,
    work_reading TEXT,
    root_id TEXT,
    work_thread_id TEXT,
    recorded TEXT,
    recorded_since BIGINT,
    has_copies BIGINT NOT NULL DEFAULT 0,
    task TEXT,
    answer TEXT,
    UNIQUE (host_id, file_key)
);
CREATE INDEX agent_sessions_by_own_id ON agent_sessions (own_id, host_id);
CREATE INDEX agent_sessions_by_silence ON agent_sessions (last_at) WHERE home_id IS NOT NULL;
CREATE INDEX agent_sessions_by_thread ON agent_sessions (thread_id, host_id);
CREATE INDEX agent_sessions_by_total ON agent_sessions (recorded_since) WHERE recorded_since IS NOT NULL;
CREATE INDEX agent_sessions_to_place ON agent_sessions (host_id, placed);
CREATE INDEX agent_sessions_to_read ON agent_sessions (host_id, modified_at) WHERE pending = 1 AND placed = 1;
CREATE INDEX agent_sessions_with_work ON agent_sessions (host_id, modified_at) WHERE work_pending = 1;

CREATE TABLE agents (
    host_id TEXT NOT NULL REFERENCES hosts (id),
    own_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    checkout TEXT,
    thread_id TEXT REFERENCES threads (id),
    activity TEXT NOT NULL,
    reachable BIGINT NOT NULL,
    stamp BIGINT NOT NULL,
    since BIGINT NOT NULL,
    was_offered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (host_id, own_id)
);
CREATE INDEX agents_by_thread ON agents (thread_id);

CREATE TABLE allowed_reviewers (
    owner_id TEXT NOT NULL REFERENCES people (id),
    reviewer_id TEXT NOT NULL REFERENCES people (id),
    PRIMARY KEY (owner_id, reviewer_id)
);

CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    person_id TEXT REFERENCES people (id),
    topic TEXT NOT NULL,
    words TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX audit_by_person ON audit (person_id);

CREATE TABLE base_branches (
    repo_key TEXT NOT NULL,
    branch TEXT NOT NULL,
    failing TEXT NOT NULL,
    PRIMARY KEY (repo_key, branch)
);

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

CREATE TABLE board_rows (
    thread_id TEXT PRIMARY KEY REFERENCES threads (id),
    shelf TEXT NOT NULL,
    running BIGINT NOT NULL,
    unheard BIGINT NOT NULL,
    repo TEXT NOT NULL,
    owner TEXT NOT NULL,
    n BIGINT NOT NULL DEFAULT 1,
    live_lead_id TEXT,
    crew_id TEXT NOT NULL,
    tier BIGINT NOT NULL,
    crew_place BIGINT NOT NULL,
    urgency BIGINT NOT NULL,
    place BIGINT NOT NULL,
    shelved_at BIGINT NOT NULL,
    search TEXT NOT NULL,
    valid_until BIGINT,
    attention_for TEXT,
    pr_unknown BIGINT NOT NULL DEFAULT 0,
    pinned BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX board_rows_by_attention ON board_rows (shelf, attention_for);
CREATE INDEX board_rows_by_crew_attention ON board_rows (crew_id, shelf, attention_for);
CREATE INDEX board_rows_by_crew_tier ON board_rows (crew_id, tier);
CREATE INDEX board_rows_by_lead ON board_rows (live_lead_id, shelf);
CREATE INDEX board_rows_by_shelving ON board_rows (shelf, shelved_at, place);
CREATE INDEX board_rows_by_validity ON board_rows (valid_until);
CREATE INDEX board_rows_in_order ON board_rows (shelf, tier, crew_place, urgency, place);

CREATE TABLE bot_offers (
    repo_key TEXT NOT NULL,
    login TEXT NOT NULL,
    pr_id TEXT NOT NULL,
    is_answered BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (repo_key, login)
);

CREATE TABLE chat_outbox (
    notice_seq BIGINT PRIMARY KEY
);

CREATE TABLE chat_webhook (
    id BIGINT PRIMARY KEY,
    url TEXT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    retry_at BIGINT,
    error TEXT,
    sent_at BIGINT
);

CREATE TABLE claims (
    pr_id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE code_access (
    repo_key TEXT PRIMARY KEY,
    role TEXT NOT NULL
);

CREATE TABLE comment_replies (
    seq BIGINT PRIMARY KEY,
    comment_id TEXT NOT NULL REFERENCES comments (id),
    author_id TEXT REFERENCES people (id),
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX replies_by_comment ON comment_replies (comment_id);

CREATE TABLE comments (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    pr_id TEXT NOT NULL,
    author_id TEXT NOT NULL REFERENCES people (id),
    head TEXT NOT NULL,
    path TEXT,
    side TEXT,
    first_line BIGINT,
    last_line BIGINT,
    blob_id TEXT,
    code TEXT NOT NULL,
    body TEXT NOT NULL,
    unsent_reply TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL,
    is_shared BIGINT NOT NULL DEFAULT 0,
    thread_id TEXT REFERENCES threads (id),
    run_id TEXT,
    created_at BIGINT NOT NULL,
    posting TEXT
);
CREATE INDEX comments_by_pr ON comments (pr_id, seq);
CREATE INDEX comments_by_thread ON comments (thread_id);

CREATE TABLE deeds (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    worktree_id TEXT NOT NULL REFERENCES worktrees (id),
    action TEXT NOT NULL,
    person_id TEXT REFERENCES people (id),
    done BIGINT NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    is_adopted BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX deeds_by_expiry ON deeds (expires_at);
CREATE INDEX deeds_by_worktree ON deeds (worktree_id, done);
CREATE INDEX deeds_in_time ON deeds (created_at);

CREATE TABLE digests (
    id TEXT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads (id),
    host_id TEXT NOT NULL REFERENCES hosts (id),
    own_id TEXT,
    run_id TEXT,
    route TEXT NOT NULL,
    lines TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE discussions (
    pr_id TEXT PRIMARY KEY,
    discussion TEXT,
    threads BIGINT NOT NULL,
    has_changed BIGINT NOT NULL,
    due_at BIGINT
);
CREATE INDEX discussions_due ON discussions (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE errands (
    id TEXT PRIMARY KEY,
    server BIGINT NOT NULL,
    asked_by BIGINT NOT NULL,
    request TEXT NOT NULL,
    taken BIGINT NOT NULL DEFAULT 0,
    answer TEXT,
    created_at BIGINT NOT NULL
);

CREATE TABLE findings (
    pr_id TEXT NOT NULL,
    finding_key TEXT NOT NULL,
    head TEXT NOT NULL,
    failed_check TEXT,
    needs_details BIGINT NOT NULL,
    finding TEXT,
    attempts BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT,
    PRIMARY KEY (pr_id, finding_key)
);
CREATE INDEX findings_due ON findings (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE flakes (
    repo_key TEXT NOT NULL,
    name TEXT NOT NULL,
    signature TEXT NOT NULL,
    pr_number BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (repo_key, name, signature)
);

CREATE TABLE github_accounts (
    account TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id)
);

CREATE TABLE github_connections (
    session_hash TEXT NOT NULL REFERENCES sessions (hash) ON DELETE CASCADE,
    host TEXT NOT NULL,
    login TEXT NOT NULL,
    sealed_token TEXT NOT NULL,
    PRIMARY KEY (session_hash, host)
);

CREATE TABLE github_hosts (
    host TEXT PRIMARY KEY,
    state TEXT NOT NULL
);

CREATE TABLE github_writes (
    person_id TEXT NOT NULL,
    pr_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    busy_until BIGINT,
    attempt TEXT,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (person_id, pr_id, subject)
);

CREATE TABLE history (
    seq BIGINT PRIMARY KEY,
    thread_id TEXT NOT NULL REFERENCES threads (id),
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    content TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    session_id TEXT REFERENCES agent_sessions (id),
    place BIGINT,
    parent BIGINT,
    source_id TEXT,
    call_id TEXT,
    tool TEXT,
    failed BIGINT NOT NULL DEFAULT 0,
    kept TEXT,
    chars BIGINT NOT NULL DEFAULT 0,
    withdrawn BIGINT NOT NULL DEFAULT 0,
    run_id TEXT,
    sender TEXT,
    is_current BIGINT NOT NULL DEFAULT 0,
    UNIQUE (thread_id, id)
);
CREATE INDEX history_by_run ON history (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX history_by_session ON history (session_id, kind, place);
CREATE INDEX history_by_source ON history (thread_id, source_id);
CREATE INDEX history_in_order ON history (thread_id, seq);
CREATE INDEX history_in_time ON history (thread_id, created_at, seq);
CREATE INDEX history_outline ON history (thread_id, kind, withdrawn, seq, session_id, place, chars, created_at);
CREATE INDEX history_to_correct ON history (session_id, place) WHERE is_current = 0;

CREATE TABLE history_words (
    thread_id TEXT NOT NULL REFERENCES threads (id),
    piece BIGINT NOT NULL,
    words TEXT NOT NULL,
    audience TEXT NOT NULL DEFAULT 'unsorted',
    PRIMARY KEY (thread_id, piece)
);
CREATE INDEX history_words_unsorted ON history_words (thread_id) WHERE audience = 'unsorted';

CREATE TABLE hosts (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    owner_id TEXT NOT NULL REFERENCES people (id),
    is_local BIGINT NOT NULL,
    home TEXT,
    reclaim_policy TEXT NOT NULL DEFAULT 'workers',
    server BIGINT,
    link BIGINT,
    away_since BIGINT,
    join_hash TEXT,
    join_by BIGINT,
    token_hash TEXT,
    version TEXT,
    data_dir TEXT,
    clock_ahead BIGINT NOT NULL DEFAULT 0,
    shares_words BIGINT NOT NULL DEFAULT 1,
    allows_reclaims BIGINT NOT NULL DEFAULT 1,
    allows_runs BIGINT NOT NULL DEFAULT 1,
    max_runs BIGINT NOT NULL DEFAULT 4,
    join_token_id TEXT,
    removed BIGINT NOT NULL DEFAULT 0,
    shares_evidence BIGINT NOT NULL DEFAULT 1,
    installed_agents TEXT NOT NULL DEFAULT '[]'
);

CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    invited_by TEXT NOT NULL REFERENCES people (id),
    expires_at BIGINT NOT NULL,
    token_id TEXT
);

CREATE TABLE leases (
    thread_id TEXT NOT NULL REFERENCES threads (id),
    name TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    ttl_seconds BIGINT NOT NULL DEFAULT 60,
    kind TEXT NOT NULL DEFAULT 'named',
    PRIMARY KEY (thread_id, name)
);

CREATE TABLE merge_trials (
    ours TEXT NOT NULL,
    theirs TEXT NOT NULL,
    conflicts TEXT,
    tried_at BIGINT NOT NULL,
    PRIMARY KEY (ours, theirs)
);

CREATE TABLE notice_reads (
    person_id TEXT NOT NULL REFERENCES people (id),
    notice_seq BIGINT NOT NULL,
    PRIMARY KEY (person_id, notice_seq)
);

CREATE TABLE notices (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    to_id TEXT NOT NULL REFERENCES threads (id),
    about_id TEXT NOT NULL REFERENCES threads (id),
    signals TEXT NOT NULL,
    text TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    digest_id TEXT,
    wakes BIGINT NOT NULL DEFAULT 0,
    held TEXT,
    causes TEXT,
    head TEXT,
    waits_until BIGINT,
    routing TEXT NOT NULL DEFAULT 'usual',
    pr_id TEXT REFERENCES prs (id),
    pr_url TEXT,
    pr_number BIGINT,
    is_dealt_with BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX notices_by_digest ON notices (digest_id);
CREATE INDEX notices_by_pr ON notices (pr_id, state);
CREATE INDEX notices_by_recipient ON notices (to_id, seq);
CREATE INDEX notices_by_subject ON notices (about_id, seq);
CREATE INDEX notices_held ON notices (to_id) WHERE state = 'pending' AND held IS NOT NULL;
CREATE INDEX notices_to_wake_for ON notices (to_id) WHERE state = 'pending' AND wakes = 1 AND held IS NULL AND digest_id IS NULL;
CREATE INDEX notices_waiting ON notices (to_id) WHERE state = 'pending';

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    name_key TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    watch_new_prs BIGINT NOT NULL DEFAULT 0,
    read_through BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    shares_words BIGINT NOT NULL DEFAULT 0,
    consent TEXT,
    consent_at BIGINT,
    consent_revision BIGINT,
    removed_at BIGINT,
    github_account TEXT,
    github_login TEXT,
    waking TEXT,
    waking_from BIGINT,
    is_away BIGINT NOT NULL DEFAULT 0,
    shares_evidence BIGINT NOT NULL DEFAULT 0,
    budget TEXT,
    caught_up_at BIGINT
);
CREATE UNIQUE INDEX people_by_github_account ON people (github_account);

CREATE TABLE personal_notices (
    seq BIGINT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    pr_id TEXT NOT NULL,
    news TEXT NOT NULL,
    from_id TEXT REFERENCES people (id),
    created_at BIGINT NOT NULL
);
CREATE INDEX personal_notices_by_person ON personal_notices (person_id);

CREATE TABLE pr_counts (
    readiness TEXT PRIMARY KEY,
    n BIGINT NOT NULL
);

CREATE TABLE pr_details (
    pr_id TEXT PRIMARY KEY,
    details TEXT NOT NULL
);

CREATE TABLE pr_pushes (
    pr_id TEXT NOT NULL,
    head TEXT NOT NULL,
    base TEXT NOT NULL,
    base_head TEXT,
    first_base_head TEXT,
    seq BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (pr_id, head)
);

CREATE TABLE pr_readings (
    pr_id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    read_at BIGINT NOT NULL,
    reading TEXT NOT NULL
);

CREATE TABLE pr_verdicts (
    pr_id TEXT PRIMARY KEY,
    readiness TEXT NOT NULL,
    valid_until BIGINT
);
CREATE INDEX pr_verdicts_by_validity ON pr_verdicts (valid_until);

CREATE TABLE presses (
    hash TEXT PRIMARY KEY,
    answer TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX presses_by_age ON presses (created_at);

CREATE TABLE prices (
    model TEXT PRIMARY KEY,
    price TEXT NOT NULL
);

CREATE TABLE prs (
    id TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    repo_key TEXT NOT NULL,
    repo TEXT NOT NULL,
    number BIGINT NOT NULL,
    node_id TEXT,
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
    change_mark TEXT,
    details_mark TEXT,
    details_at BIGINT,
    details_retry_at BIGINT,
    size TEXT,
    is_suspect BIGINT NOT NULL DEFAULT 0,
    comments_sent_at BIGINT,
    handed_back_at BIGINT,
    comments_wait BIGINT NOT NULL DEFAULT 0,
    stuck_since BIGINT,
    details_rank BIGINT NOT NULL DEFAULT 2,
    UNIQUE (repo_key, number)
);
CREATE INDEX prs_by_due ON prs (due_at);
CREATE INDEX prs_merged ON prs (checked_at) WHERE state = 'merged';
CREATE INDEX prs_with_old_details ON prs (
    host, (CAST(CASE WHEN details_retry_at IS NULL THEN 0 ELSE 1 END AS BIGINT)), (COALESCE(details_at, 0)), number
) WHERE state = 'open' AND change_mark <> COALESCE(details_mark, '');

CREATE TABLE purged_entries (
    hash TEXT PRIMARY KEY
);

CREATE TABLE recovery_links (
    hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    made_by TEXT NOT NULL REFERENCES people (id),
    token_id TEXT,
    expires_at BIGINT NOT NULL,
    used_at BIGINT
);
CREATE INDEX recovery_links_by_person ON recovery_links (person_id, used_at);

CREATE TABLE repo_paths (
    host_id TEXT NOT NULL REFERENCES hosts (id),
    path TEXT NOT NULL,
    source TEXT NOT NULL,
    active BIGINT NOT NULL,
    repo_id TEXT REFERENCES repos (id),
    error TEXT,
    PRIMARY KEY (host_id, path, source)
);

CREATE TABLE repo_rules (
    repo_key TEXT PRIMARY KEY,
    rules TEXT NOT NULL,
    set_by TEXT NOT NULL REFERENCES people (id),
    adopt_at BIGINT,
    adopt_error TEXT
);

CREATE TABLE repos (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL REFERENCES hosts (id),
    common_dir TEXT NOT NULL,
    name TEXT NOT NULL,
    remotes TEXT NOT NULL,
    remote_problem TEXT,
    scanned BIGINT NOT NULL,
    present BIGINT NOT NULL DEFAULT 0,
    UNIQUE (host_id, common_dir)
);

CREATE TABLE required_checks (
    repo_key TEXT NOT NULL,
    branch TEXT NOT NULL,
    names TEXT NOT NULL,
    read_at BIGINT NOT NULL,
    PRIMARY KEY (repo_key, branch)
);

CREATE TABLE responses (
    owner_id TEXT NOT NULL,
    response_key TEXT NOT NULL,
    session_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    written_after BIGINT NOT NULL,
    by_run BIGINT NOT NULL,
    model TEXT NOT NULL,
    rate TEXT NOT NULL,
    input BIGINT NOT NULL,
    output BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    hour_cache_write BIGINT NOT NULL,
    recorded BIGINT,
    spent_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, response_key)
);
CREATE INDEX responses_by_session ON responses (session_id);

CREATE TABLE review_days (
    day BIGINT PRIMARY KEY,
    reviewer BIGINT NOT NULL,
    merger BIGINT NOT NULL,
    agent BIGINT NOT NULL,
    waiting BIGINT NOT NULL
);

CREATE TABLE review_summaries (
    person_id TEXT NOT NULL,
    pr_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (person_id, pr_id)
);

CREATE TABLE reviewed_heads (
    pr_id TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    head TEXT NOT NULL,
    earlier_head TEXT,
    reviewed_at BIGINT NOT NULL,
    PRIMARY KEY (pr_id, reviewer)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    thread_id TEXT NOT NULL REFERENCES threads (id),
    host_id TEXT NOT NULL REFERENCES hosts (id),
    cause TEXT NOT NULL,
    agent TEXT,
    hand_over TEXT,
    state TEXT NOT NULL,
    own_id TEXT,
    resumes BIGINT NOT NULL DEFAULT 0,
    handed BIGINT NOT NULL DEFAULT 0,
    began_seq BIGINT,
    launched BIGINT NOT NULL DEFAULT 0,
    stop_asked BIGINT NOT NULL DEFAULT 0,
    denied TEXT,
    error TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT,
    reports BIGINT NOT NULL DEFAULT 0,
    began_at BIGINT
);
CREATE INDEX runs_by_own_id ON runs (own_id);
CREATE INDEX runs_by_state ON runs (host_id, state);
CREATE INDEX runs_by_thread ON runs (thread_id, seq);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    name TEXT NOT NULL DEFAULT 'A browser',
    used_at BIGINT,
    token_id TEXT REFERENCES tokens (id) ON DELETE CASCADE,
    token_unknown BIGINT NOT NULL DEFAULT 0,
    recoveries_seen_at BIGINT,
    let_in_by TEXT,
    printed_on TEXT
);

CREATE TABLE sign_in_links (
    hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    expires_at BIGINT NOT NULL,
    printed_on TEXT
);

CREATE TABLE snoozes (
    pr_id TEXT NOT NULL,
    person_id TEXT NOT NULL REFERENCES people (id),
    readiness TEXT NOT NULL,
    PRIMARY KEY (pr_id, person_id)
);

CREATE TABLE spending (
    session_id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    by_run BIGINT NOT NULL,
    model TEXT NOT NULL,
    rate TEXT NOT NULL,
    input BIGINT NOT NULL,
    output BIGINT NOT NULL,
    cache_read BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    hour_cache_write BIGINT NOT NULL,
    recorded BIGINT,
    spent_at BIGINT NOT NULL,
    place BIGINT NOT NULL,
    PRIMARY KEY (session_id, place)
);
CREATE INDEX spending_by_thread ON spending (thread_id);
CREATE INDEX spending_by_time ON spending (spent_at);

CREATE TABLE store_state (
    id BIGINT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    refreshed_at BIGINT,
    poller BIGINT,
    traces TEXT,
    clock_doubted_until BIGINT,
    rules_version TEXT,
    refresh_done BIGINT,
    refresh_total BIGINT
);

CREATE TABLE test_changes (
    pr_id TEXT PRIMARY KEY,
    head TEXT NOT NULL,
    base TEXT NOT NULL,
    counts TEXT,
    attempts BIGINT NOT NULL DEFAULT 0,
    due_at BIGINT
);
CREATE INDEX test_changes_due ON test_changes (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE thread_prs (
    thread_id TEXT NOT NULL REFERENCES threads (id),
    pr_id TEXT NOT NULL REFERENCES prs (id),
    seq BIGINT NOT NULL,
    source TEXT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0,
    told TEXT,
    detached BIGINT NOT NULL DEFAULT 0,
    told_at BIGINT,
    produced_in TEXT,
    PRIMARY KEY (thread_id, pr_id)
);
CREATE INDEX thread_prs_by_pr ON thread_prs (pr_id);

CREATE TABLE threads (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    title TEXT NOT NULL,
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
    watch_declined BIGINT NOT NULL DEFAULT 0,
    told_summary TEXT,
    told_at BIGINT,
    created_at BIGINT NOT NULL,
    last_human_at BIGINT,
    opening TEXT,
    session_branch TEXT,
    shared BIGINT,
    waits_for TEXT,
    expects_news_since BIGINT,
    tells_workers BIGINT NOT NULL DEFAULT 0,
    ending TEXT,
    agent TEXT,
    active_at BIGINT,
    last_answer TEXT,
    has_unread_answer BIGINT NOT NULL DEFAULT 0,
    was_spawned BIGINT NOT NULL DEFAULT 0,
    evidence_shared BIGINT,
    purged_at BIGINT
);
CREATE INDEX threads_by_host ON threads (host_id);
CREATE INDEX threads_by_lead ON threads (lead_id);
CREATE INDEX threads_by_pr ON threads (pr_id);
CREATE INDEX threads_by_worktree ON threads (worktree_id, seq);
CREATE INDEX threads_spawned ON threads (created_at) WHERE was_spawned = 1;

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    is_local BIGINT NOT NULL DEFAULT 0,
    name TEXT NOT NULL DEFAULT 'command line',
    used_at BIGINT,
    server BIGINT,
    parent_id TEXT,
    let_in_by TEXT
);

CREATE TABLE usage_events (
    person_id TEXT NOT NULL REFERENCES people (id),
    browser TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    milliseconds BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX usage_events_by_person ON usage_events (person_id, created_at);
CREATE INDEX usage_events_by_time ON usage_events (created_at);

CREATE TABLE viewed_files (
    pr_id TEXT NOT NULL,
    person_id TEXT NOT NULL REFERENCES people (id),
    file_key TEXT NOT NULL,
    head TEXT NOT NULL,
    PRIMARY KEY (pr_id, person_id, file_key)
);

CREATE TABLE wakes (
    sending_id TEXT NOT NULL,
    cause_id TEXT NOT NULL,
    person_id TEXT NOT NULL REFERENCES people (id),
    thread_id TEXT NOT NULL REFERENCES threads (id),
    created_at BIGINT NOT NULL,
    PRIMARY KEY (sending_id, cause_id)
);
CREATE INDEX wakes_by_person ON wakes (person_id, created_at);

CREATE TABLE work_steps (
    thread_id TEXT NOT NULL,
    step_key TEXT NOT NULL,
    seq BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    kind TEXT,
    subject TEXT NOT NULL,
    output TEXT NOT NULL,
    exit_code BIGINT,
    rule TEXT,
    PRIMARY KEY (thread_id, step_key)
);
CREATE INDEX work_steps_in_time ON work_steps (thread_id, created_at, seq);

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

CREATE TABLE worktrees (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL UNIQUE,
    host_id TEXT NOT NULL REFERENCES hosts (id),
    repo_id TEXT NOT NULL REFERENCES repos (id),
    admin_dir TEXT NOT NULL,
    made_ns BIGINT NOT NULL,
    path TEXT NOT NULL,
    is_main BIGINT NOT NULL,
    branch TEXT,
    upstream TEXT,
    head TEXT,
    state TEXT NOT NULL,
    thread_id TEXT,
    ahead BIGINT,
    glance TEXT,
    dirty BIGINT,
    moved_at BIGINT NOT NULL,
    search_at BIGINT NOT NULL,
    search_error TEXT,
    depth TEXT,
    depth_is_current BIGINT NOT NULL DEFAULT 0,
    inspected_at BIGINT,
    reclaim_id TEXT,
    restored BIGINT NOT NULL DEFAULT 0,
    switched BIGINT NOT NULL DEFAULT 0,
    forgotten BIGINT NOT NULL DEFAULT 0,
    queued_by TEXT REFERENCES people (id),
    queued_of BIGINT,
    own_work TEXT,
    awaits_search BIGINT NOT NULL DEFAULT 0,
    aside TEXT,
    trouble TEXT,
    trouble_at BIGINT,
    inspect_at BIGINT,
    selected_by TEXT REFERENCES people (id),
    selected_at BIGINT,
    stayed_because TEXT,
    UNIQUE (repo_id, admin_dir, made_ns)
);
CREATE INDEX worktrees_by_host ON worktrees (host_id, state);
CREATE INDEX worktrees_by_state ON worktrees (state, repo_id);
CREATE INDEX worktrees_queued ON worktrees (host_id) WHERE queued_by IS NOT NULL;
CREATE INDEX worktrees_selected ON worktrees (selected_by) WHERE selected_by IS NOT NULL;
