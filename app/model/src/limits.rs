//! How much of each input Crewdeck takes. `docs/reference.md` lists these for users.

pub const TITLE_CHARS: usize = 300;
pub const NAME_CHARS: usize = 64;
pub const URL_CHARS: usize = 2_048;
pub const PATH_BYTES: usize = 4_096;
pub const SEARCH_CHARS: usize = 300;
pub const CHECK_NAME_CHARS: usize = 300;
/// Entries in one list of a repository's rules.
pub const RULE_ENTRIES: usize = 200;
pub const LEASE_SECONDS: i64 = 7 * 24 * 3_600;
pub const LEASES_PER_THREAD: i64 = 100;
/// Things that one action may select.
pub const SELECTION: usize = 1_000;
pub const DEFAULT_PAGE: usize = 100;
pub const LARGEST_PAGE: usize = 1_000;
/// A page of messages ends before it has more text than this, unless one message alone has.
pub const PAGE_BYTES: usize = 4_000_000;
pub const MESSAGE_CHARS: usize = 2_000_000;
pub const MESSAGE_ID_CHARS: usize = 200;
pub const MESSAGES_PER_POST: usize = 10_000;
/// What history keeps of one tool call's input, or of its result.
pub const TOOL_CHARS: usize = 4_000;
/// How many of the sessions that one goes on from are looked for.
pub const ANCESTORS: usize = 20;
pub const TRANSCRIPT_LINE_BYTES: usize = 32 << 20;
pub const BRIEF_CHARS: usize = 10_000_000;
/// Codex's queue takes a message as one argument, which Linux limits to 128 KB.
pub const LIVE_MESSAGE_CHARS: usize = 25_000;
/// How many of the calls that a run was denied are shown.
pub const DENIALS_KEPT: usize = 20;
pub const QUEUED_RUNS: i64 = 20;
/// Runs that one person's agents may ask for in a day, so that two cannot keep each other going for ever.
pub const AGENT_RUNS_PER_DAY: i64 = 500;
pub const DEFAULT_RUNS_AT_ONCE: u32 = 4;
pub const HOSTS_PER_PERSON: i64 = 100;
pub const STREAMS_PER_PERSON: usize = 500;
pub const SIGN_IN_FAILURES_A_MINUTE: u32 = 30;
pub const TOKENS_PER_PERSON: i64 = 1_000;
pub const EVENTS_PER_DAY: i64 = 10_000;

/// This holds for a comment, an answer and a reply.
pub const COMMENT_CHARS: usize = 10_000;
pub const COMMENTS_PER_PR: i64 = 2_000;
/// GitHub takes no longer text for a review.
pub const REVIEW_CHARS: usize = 65_536;
pub const GITHUB_TOKEN_CHARS: usize = 1_000;
pub const REPLIES_PER_COMMENT: i64 = 100;
/// The lines that one comment can be about.
pub const COMMENT_LINES: u32 = 500;
/// The text of one cause.
pub const CAUSE_CHARS: usize = 4_000;
pub const CAUSES_PER_NOTICE: usize = 20;
pub const LOG_BYTES: u64 = 500_000_000;
/// The failed checks of one commit whose logs are read.
pub const LOGS_PER_COMMIT: usize = 50;
/// How much of a test command, and of the end of its output, is kept as evidence.
pub const COMMAND_CHARS: usize = 1_000;
pub const OUTPUT_CHARS: usize = 2_000;
/// The newest commands and edited files of one PR that are given.
pub const EVIDENCE_ROWS: usize = 500;
/// The days that one report of cost covers.
pub const COST_DAYS: u32 = 366;
pub const OWN_PRICES: usize = 500;
/// A budget, or a price for a million tokens.
pub const DOLLARS: f64 = 1_000_000.0;
