//! The command line. Values stay text here: `config` reads them the same way from a flag, a variable
//! or the file. clap's own `env` is not used, since its errors would blame the flag for a bad variable, and would
//! quote a secret.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use crewdeck_model::brief::Mode;
use crewdeck_model::history::Agent;
use crewdeck_model::limits::DEFAULT_RUNS_AT_ONCE;
use crewdeck_model::person::Role;
use secrecy::SecretString;

const OTHER_SOURCES: &str = "Every flag of `serve` is also an environment variable (CREWDECK_DATA_DIR) \
    and a key in the config file (data_dir).";

/// A shared dashboard for coding agents, their worktrees and their pull requests.
///
/// With no command, it serves.
#[derive(Parser)]
#[command(name = "crewdeck", version, args_conflicts_with_subcommands = true, after_help = OTHER_SOURCES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub serve: ServeFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the dashboard, and print a link that signs you in
    #[command(after_help = OTHER_SOURCES)]
    Serve(Box<ServeFlags>),
    /// Serve a sample crew from a temporary folder, with a built-in stand-in for GitHub
    Demo(ListenFlags),
    /// Make API tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Print the board, or the review queue
    Status(StatusFlags),
    /// Print what agents' work has cost, as an estimate at API prices
    Cost(CostFlags),
    /// Start a worker on a task, in a new worktree of the repository that you are in
    Spawn(SpawnFlags),
    /// Send a thread's agent a message, which starts its next turn
    Send(SendFlags),
    /// Go on with a thread's session in this terminal
    Resume(ThreadFlags),
    /// Open the dashboard or a thread's page in the browser, or its worktree in an editor
    Open(OpenFlags),
    /// Remove a thread's worktree, unless anything could be lost
    Reclaim(ThreadFlags),
    /// Bring a reclaimed worktree back
    Restore(ThreadFlags),
    /// Print a link that signs a person in once, for when they are locked out
    SignInLink(SignInLinkFlags),
    /// Run a command while its thread counts as running, so that its worktree stays
    Run(RunFlags),
    /// Print a brief of an agent's session, for handing to another agent
    Brief(BriefFlags),
    /// Start a second agent on a task, with a brief of this folder's newest session if you ask for one
    Rescue(RescueFlags),
    /// Register Crewdeck's hooks and tools with your agents, after showing the change
    Setup(SetupFlags),
    /// Check git, the token, the quota, the hooks and the database, and say how to mend what is wrong
    Doctor(Box<ServeFlags>),
    /// Put this machine's worktrees and agents on a team's server
    Host(HostFlags),
    /// Write the whole store into one file, also while it is served
    Backup(BackupFlags),
    /// Copy the whole store into an empty PostgreSQL database, and verify it
    CopyStore(CopyFlags),
    /// For agents: report a hook's event from standard input, and print any notices. Always exits 0
    Hook(HookFlags),
    /// For agents: wait in the background for news to be woken with, then exit 2
    AwaitNews(AwaitFlags),
    /// For agents: serve the MCP tools on standard input and output
    Mcp(McpFlags),
    /// Print a script that completes these commands in your shell
    Completions { shell: Shell },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, and add its person if need be
    Create(TokenFlags),
}

#[derive(Args)]
pub struct ServeFlags {
    /// A repository to scan; repeat it for more [default: the current one, and those that agents worked in]
    #[arg(long, value_name = "PATH")]
    pub repo: Vec<PathBuf>,
    #[command(flatten)]
    pub listen: ListenFlags,
    #[command(flatten)]
    pub store: StoreFlags,
    /// Replaces https://api.github.com for remotes on github.com
    #[arg(long, value_name = "URL")]
    pub github_api_url: Option<String>,
    /// A GitHub Enterprise host, with its API's URL if that is unusual; repeat it for more
    #[arg(long, value_name = "HOST[=URL]")]
    pub github_host: Vec<String>,
    /// How often to scan and poll, such as 90s, 5m or 1h [default: 60s]
    #[arg(long, value_name = "DURATION")]
    pub refresh_every: Option<String>,
    /// Whose finished worktrees go by themselves: workers, all or manual [default: workers, or as last chosen]
    #[arg(long, value_name = "WHOSE")]
    pub reclaim: Option<String>,
    /// How many agents the server runs on this machine at once [default: 4]
    #[arg(long, value_name = "N")]
    pub max_runs: Option<String>,
    /// The address that people use, when it is a name other than localhost
    #[arg(long, value_name = "URL")]
    pub public_url: Option<String>,
    /// Turns on /webhooks/github. Prefer the variable or the file: others can see a command line
    #[arg(long, value_name = "SECRET")]
    pub webhook_secret: Option<SecretString>,
    /// The header in which your proxy gives a visitor's country [default: none, so everyone is asked]
    #[arg(long, value_name = "NAME")]
    pub country_header: Option<String>,
    /// One more country whose people are asked before they are measured, such as CH; repeat it for more
    #[arg(long, value_name = "CODE")]
    pub ask_country: Vec<String>,
    #[command(flatten)]
    pub oauth: OAuthFlags,
}

#[derive(Args)]
pub struct OAuthFlags {
    /// Turns on signing in with GitHub: the id of your OAuth app
    #[arg(long, value_name = "ID")]
    pub github_client_id: Option<String>,
    /// That app's secret. Prefer the variable or the file
    #[arg(long, value_name = "SECRET")]
    pub github_client_secret: Option<SecretString>,
    /// Who may sign in that way: org:NAME, team:ORG/SLUG or user:LOGIN; repeat it for more
    #[arg(long, value_name = "WHO")]
    pub github_allow: Vec<String>,
    /// Where that app is registered [default: https://github.com]
    #[arg(long, value_name = "URL")]
    pub github_sign_in_url: Option<String>,
}

#[derive(Args)]
pub struct SignInLinkFlags {
    /// Whom it signs in [default: the first admin]
    pub name: Option<String>,
    #[command(flatten)]
    pub store: StoreFlags,
}

#[derive(Args)]
pub struct ListenFlags {
    /// The address and port to listen on [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// Do not open a browser
    #[arg(long)]
    pub no_open: bool,
}

#[derive(Args)]
pub struct StoreFlags {
    /// Where to keep data [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// A postgres:// URL or sqlite:FILE, in place of the SQLite file in the data folder
    #[arg(long, value_name = "URL")]
    pub database_url: Option<SecretString>,
    /// A TOML file of settings [default: config.toml in the platform's config folder, if it exists]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct TokenFlags {
    /// Whose token it is [default: the owner of this machine's worktrees]
    pub name: Option<String>,
    /// The role of a new person: admin, member or viewer [default: admin]
    #[arg(long)]
    pub role: Option<Role>,
    #[command(flatten)]
    pub store: StoreFlags,
}

#[derive(Args)]
pub struct ThreadFlags {
    /// Its id, a unique start of that, its branch, or its pull request's URL or number
    pub thread: String,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Args)]
pub struct SpawnFlags {
    /// claude, codex, copilot or opencode [default: the one in workers.toml, else the lead's, else the first of these that is installed]
    #[arg(long)]
    pub agent: Option<Agent>,
    /// The thread that is told how it goes [default: none, or the agent that runs this command]
    #[arg(long, value_name = "THREAD")]
    pub lead: Option<String>,
    /// What the board calls it [default: the start of its task]
    #[arg(long)]
    pub title: Option<String>,
    /// What to branch from [default: the default branch, freshly fetched]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Print the thread, as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub folder: FolderFlag,
    /// Its task
    #[arg(required = true)]
    pub prompt: Vec<String>,
}

#[derive(Args)]
pub struct SendFlags {
    #[command(flatten)]
    pub to: ThreadFlags,
    /// What to say
    #[arg(required = true)]
    pub message: Vec<String>,
}

#[derive(Args)]
pub struct OpenFlags {
    /// Its id, a unique start of that, its branch, or its pull request's URL or number [default: this worktree's, or the board]
    pub thread: Option<String>,
    /// Open its worktree with $VISUAL or $EDITOR, or else with `code`
    #[arg(long)]
    pub editor: bool,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Args)]
pub struct RunFlags {
    /// The thread's id, or any other name for it
    #[arg(long, value_name = "ID")]
    pub thread: String,
    /// For how many seconds the lease outlives this program if it is killed
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    pub ttl: u32,
    /// The local server's data folder [default: the platform's]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct BriefFlags {
    /// An agent's transcript, or a thread [default: the newest session of the current folder]
    #[arg(value_name = "FILE")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub folder: FolderFlag,
    /// auto, summary, recent, full or none [default: auto]
    #[arg(long, alias = "session-context-mode")]
    pub mode: Option<Mode>,
    /// The most turns to include [default: 30; no cap in the mode full]
    #[arg(long, value_name = "N", alias = "session-turns")]
    pub turns: Option<usize>,
    /// The most characters in the whole brief [default: 49152]
    #[arg(long, value_name = "N", alias = "session-max-chars")]
    pub max_chars: Option<usize>,
    /// The reader has had a brief before: narrows auto to recent
    #[arg(long)]
    pub resume: bool,
    /// The folder whose session, branch and uncommitted files are meant [default: the session's own]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Print the brief with its counts, as JSON
    #[arg(long)]
    pub json: bool,
    #[arg(long, hide = true)]
    session_context: bool,
}

#[derive(Args)]
pub struct RescueFlags {
    /// Send a brief of the newest session in this folder
    #[arg(long)]
    pub session_context: bool,
    /// auto, summary, recent, full or none. Implies --session-context [default: auto]
    #[arg(long, value_name = "MODE")]
    pub session_context_mode: Option<Mode>,
    /// The most turns in the brief [default: 30; no cap in the mode full]
    #[arg(long, value_name = "N")]
    pub session_turns: Option<usize>,
    /// The most characters in the whole brief [default: 49152]
    #[arg(long, value_name = "N")]
    pub session_max_chars: Option<usize>,
    /// The transcript to brief from, in place of the newest. Implies --session-context
    #[arg(long, value_name = "FILE")]
    pub session_file: Option<PathBuf>,
    /// Continue the last rescue in this folder
    #[arg(long)]
    pub resume: bool,
    /// codex, claude, copilot or opencode [default: the first of these that is installed, or with --resume the last rescue's]
    #[arg(long)]
    pub agent: Option<Agent>,
    /// What to do. Optional with a brief
    pub task: Vec<String>,
}

#[derive(Args)]
pub struct StatusFlags {
    /// Print the review queue in place of the board
    #[arg(long, alias = "queue")]
    pub review: bool,
    /// Include settled and archived threads
    #[arg(long, conflicts_with = "review")]
    pub all: bool,
    /// Print the API's items, as JSON
    #[arg(long)]
    pub json: bool,
    /// The local server's data folder [default: the platform's]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct CostFlags {
    /// Only this thread and the workers below it: its id, a unique start of that, its branch, or its pull request
    pub thread: Option<String>,
    /// How many days, by UTC, up to today
    #[arg(long, value_name = "N", default_value_t = 30)]
    pub days: u32,
    /// What each row is
    #[arg(long, value_enum, default_value_t = CostGroup::Day)]
    pub by: CostGroup,
    /// Print every line, as JSON
    #[arg(long, conflicts_with_all = ["csv", "by"])]
    pub json: bool,
    /// Print every line, as CSV for a spreadsheet
    #[arg(long, conflicts_with = "by")]
    pub csv: bool,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CostGroup {
    Day,
    Repo,
    Model,
    Outcome,
    Thread,
    Pr,
}

#[derive(Args)]
pub struct FolderFlag {
    /// The data folder of this machine's server or host [default: the platform's]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct HookFlags {
    /// claude, codex, copilot or opencode [default: by the transcript's name]
    #[arg(long)]
    pub agent: Option<Agent>,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Args)]
pub struct AwaitFlags {
    /// The session to wait for [default: the one that the calling agent has open]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Args)]
pub struct McpFlags {
    /// The agent that calls, which may have another agent's variables too [default: any]
    #[arg(long)]
    pub agent: Option<Agent>,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Args)]
pub struct SetupFlags {
    /// Take out all that setup put in
    #[arg(long, conflicts_with_all = ["wake", "allow_tools", "workers", "watch"])]
    pub undo: bool,
    /// Ask nothing. It sets up the hooks and tools, and of the rest only what its flag asks for
    #[arg(long, short)]
    pub yes: bool,
    /// Only one of claude, codex, copilot and opencode [default: those that are installed]
    #[arg(long)]
    pub agent: Option<Agent>,
    /// Let agents call Crewdeck's tools without asking you each time
    #[arg(long)]
    pub allow_tools: bool,
    /// Let bad news start a turn of an idle lead, which costs what any turn costs
    #[arg(long)]
    pub wake: bool,
    /// Let workers edit, test, commit and push, by a profile in workers.toml
    #[arg(long)]
    pub workers: bool,
    /// Watch each new pull request of yours
    #[arg(long)]
    pub watch: bool,
    /// Show each line that would change, in place of a summary
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub store: StoreFlags,
}

#[derive(Args)]
pub struct HostFlags {
    /// The server's address [default: the one that this machine joined]
    #[arg(long, value_name = "URL", requires = "join")]
    pub server: Option<String>,
    /// The one-time code from Settings, Hosts. Only the first start needs it
    #[arg(long, value_name = "CODE", requires = "server")]
    pub join: Option<SecretString>,
    /// A repository to report; repeat it for more. No other is ever reported
    #[arg(long, value_name = "PATH", required = true)]
    pub repo: Vec<PathBuf>,
    /// Send what is said in those repositories' sessions, and a worktree's changes when you open them. Without it, only when and where they ran
    #[arg(long)]
    pub share_conversations: bool,
    /// Send only each session's task, last answer, test commands, edited files' names and cost
    #[arg(long)]
    pub share_evidence: bool,
    /// Let the server reclaim and restore their worktrees, behind this machine's own guard
    #[arg(long)]
    pub allow_reclaim: bool,
    /// Let the server start and wake agents in them, and add worktrees for workers
    #[arg(long)]
    pub allow_runs: bool,
    /// How many agents it may run at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_RUNS_AT_ONCE, value_parser = clap::value_parser!(u32).range(1..=1_000))]
    pub max_runs: u32,
    /// What the board calls this machine [default: the last one given, or its host name]
    #[arg(long)]
    pub name: Option<String>,
    /// Take a plain http:// server on another machine. Only on a network that is private anyway
    #[arg(long)]
    pub allow_http: bool,
    #[command(flatten)]
    pub folder: FolderFlag,
}

#[derive(Args)]
pub struct BackupFlags {
    /// A file that does not exist yet
    pub file: PathBuf,
    #[command(flatten)]
    pub store: StoreFlags,
}

#[derive(Args)]
pub struct CopyFlags {
    /// The empty database: a postgres:// URL, whose password can be in PGPASSWORD, or sqlite:FILE
    #[arg(long, value_name = "URL")]
    pub to: SecretString,
    #[command(flatten)]
    pub store: StoreFlags,
}
