//! The stand-in's state. Words in capitals are GitHub's own enum values.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::{Comment, Review, Thread};

type Time = DateTime<Utc>;

pub struct World {
    /// Who is signed in to GitHub in the browser.
    pub visitor: super::Visitor,
    /// The query of each authorization, by the code that it was given.
    pub(super) grants: std::collections::HashMap<String, std::collections::HashMap<String, String>>,
    pub repos: Vec<Repo>,
    pub token: String,
    /// What every token may do, and the people whose own token no longer works.
    pub scopes: String,
    pub revoked: Vec<String>,
    /// Whose request is being answered.
    pub(super) viewer: String,
    pub writes: super::Writes,
    /// A simulated clock; `None` for the real one.
    pub clock: Option<Time>,
    pub hourly_points: i64,
    /// What the next requests meet, in order. `None` lets one through.
    pub faults: VecDeque<Option<Fault>>,
    pub lasting_fault: Option<Fault>,
    /// A request for more PRs than this times out.
    pub times_out_above: usize,
    /// The token may not read Actions, so suites come without their workflow runs.
    pub hides_actions: bool,
    /// What a request that times out is answered with.
    pub timeout: Fault,
    /// `Type.field`s that this server is too old to have.
    pub missing_fields: Vec<String>,
    /// How long each query takes, and how much longer for each object in its answer.
    pub delay: Duration,
    pub delay_per_object: Duration,
    /// While this is set, a query's delay passes on a simulated clock, and not on the real one.
    pub delays: Option<mpsc::UnboundedSender<Delay>>,
    /// People with no write access. A login that ends in `[bot]` is an app's.
    pub strangers: Vec<String>,
    /// The path of each request for a log, a job or annotations.
    pub rest_requests: Vec<String>,
    /// How long the store of logs takes to answer.
    pub log_delay: Duration,
    pub requests: Vec<Request>,
    pub in_flight: usize,
    pub most_in_flight: usize,
    /// When the quota's hour began, and the points spent in it.
    window: Option<(Time, i64)>,
}

/// A query that waits. It is answered when this is dropped.
pub struct Delay {
    pub length: Duration,
    pub(super) _release: oneshot::Sender<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Status(u16),
    /// A 403 with `Retry-After`.
    RetryAfter(u32),
    /// A rate limit that arrives as HTTP 200.
    RateLimited,
    ResourceLimits,
    Garbage,
    /// A 200 with no data, in the words that GitHub has for an error of its own or a timeout.
    InternalError,
    /// A secondary limit that arrives as HTTP 200 with no type, and with this `Retry-After`.
    SecondaryLimit(u32),
}

#[derive(Debug, Clone, Serialize)]
pub struct Request {
    pub query: String,
    /// The node ids that it read in full, and those whose fingerprints it took.
    pub ids: Vec<String>,
    pub fingerprints: Vec<String>,
    /// The PRs whose details this request read.
    pub details: Vec<String>,
    pub cost: i64,
    pub at: Time,
}

#[derive(Debug, Clone, Default)]
pub struct Repo {
    pub full_name: String,
    /// Names that still redirect here.
    pub former_names: Vec<String>,
    pub parent: Option<String>,
    pub branch_checks: BTreeMap<String, Vec<Check>>,
    /// The checks that a branch's protection requires, and those that a ruleset does.
    pub required_checks: BTreeMap<String, Vec<String>>,
    pub ruleset_checks: BTreeMap<String, Vec<String>>,
    /// The repository that it serves to git.
    pub git_dir: Option<std::path::PathBuf>,
    /// Any of `MERGE`, `SQUASH` and `REBASE`.
    pub forbidden_methods: Vec<String>,
    pub has_merge_queue: bool,
    pub allows_auto_merge: bool,
    /// PR `n` is at index `n - 1`.
    pub prs: Vec<Pr>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pr {
    pub number: u32,
    pub title: String,
    pub author: String,
    pub state: String,
    pub draft: bool,
    pub created_at: Time,
    pub finished_at: Option<Time>,
    pub base: String,
    /// The commit that the base was at when the PR was last pushed to.
    pub base_head: String,
    pub branch: String,
    pub head: String,
    /// When the head was committed. Without it, that was just now.
    pub committed_at: Option<Time>,
    /// The fork that it comes from.
    pub fork: Option<String>,
    pub mergeable: String,
    pub merge_state: String,
    pub decision: Option<String>,
    pub reviews: Vec<Review>,
    pub checks: Vec<Check>,
    /// Workflow runs whose state does not follow from their jobs, or that have none.
    pub runs: Vec<Run>,
    /// Set while GitHub's last commit trails the head.
    pub checks_commit: Option<String>,
    pub checks_forbidden: bool,
    pub queued: bool,
    pub auto_merge: bool,
    /// It is in one of GitHub's own stacks.
    pub in_stack: bool,
    /// It conflicts once one of these is merged.
    pub conflicts_with: Vec<u32>,
    /// How often its failed jobs were run again.
    pub reruns: u32,
    /// The reason of each removal from the merge queue, with its time.
    pub queue_removals: Vec<(String, Time)>,
    /// The token has lost access to it.
    pub hidden: bool,
    /// Any request that polls it ends in a 502.
    pub times_out: bool,
    /// Any request for its details does.
    pub details_time_out: bool,
    /// Each file's path, with its added and its deleted lines.
    pub files: Vec<(String, u64, u64)>,
    pub threads: Vec<Thread>,
    /// The comments on the PR as a whole.
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    pub name: String,
    /// A conclusion, or the status of a run that has none yet.
    pub result: String,
    /// A commit status rather than a check run.
    pub is_status: bool,
    /// Which workflow run on this commit made it; later runs are higher.
    pub run: u32,
    /// Another app than Actions, which has no workflow.
    pub app: Option<String>,
    /// It has its conclusion and its end, but GitHub still has it in progress.
    pub left_in_progress: bool,
    pub url: Option<String>,
    pub summary: Option<String>,
    /// What its job printed. A failed job that is given nothing prints its name.
    pub log: Option<String>,
    /// The status that a request for its log gets instead: 404 while it is late, 410 once it has expired, or 403.
    pub log_refusal: Option<u16>,
    /// Each error's file, line and message.
    pub annotations: Vec<(String, u32, String)>,
    /// Each step's conclusion, start and end.
    pub steps: Vec<(String, Time, Time)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    /// All jobs are of the workflow `CI`.
    pub workflow: String,
    /// As [`Check::run`].
    pub run: u32,
    /// A conclusion, or the status of a run that has none yet.
    pub result: String,
    /// What started it, if the pull request did not.
    pub event: Option<String>,
}

impl Default for World {
    fn default() -> Self {
        Self {
            visitor: Default::default(),
            grants: Default::default(),
            repos: Vec::new(),
            token: super::TOKEN.to_owned(),
            scopes: "read:org, repo".into(),
            revoked: Vec::new(),
            viewer: String::new(),
            writes: Default::default(),
            clock: None,
            hourly_points: 5_000,
            faults: VecDeque::new(),
            lasting_fault: None,
            times_out_above: usize::MAX,
            hides_actions: false,
            timeout: Fault::Status(502),
            missing_fields: Vec::new(),
            delay: Duration::ZERO,
            delay_per_object: Duration::ZERO,
            delays: None,
            strangers: Vec::new(),
            rest_requests: Vec::new(),
            log_delay: Duration::ZERO,
            requests: Vec::new(),
            in_flight: 0,
            most_in_flight: 0,
            window: None,
        }
    }
}

impl World {
    pub fn now(&self) -> Time {
        self.clock.unwrap_or_else(Utc::now)
    }

    /// The repository of this name, made if need be.
    pub fn repo(&mut self, full_name: &str) -> &mut Repo {
        let index = self.find(full_name).unwrap_or_else(|| {
            self.repos.push(Repo { full_name: full_name.to_owned(), ..Repo::default() });
            self.repos.len() - 1
        });
        &mut self.repos[index]
    }

    /// Opens a green PR that waits for its review.
    pub fn open(&mut self, repo: &str, branch: &str) -> &mut Pr {
        let now = self.now();
        let prs = &mut self.repo(repo).prs;
        let number = prs.len() as u32 + 1;
        prs.push(Pr {
            number,
            title: format!("Work on {branch}"),
            author: "dev-a".into(),
            state: "OPEN".into(),
            draft: false,
            created_at: now,
            finished_at: None,
            committed_at: None,
            base: "main".into(),
            base_head: "ba5e".repeat(10),
            branch: branch.into(),
            head: format!("{number:040x}"),
            fork: None,
            mergeable: "MERGEABLE".into(),
            merge_state: "CLEAN".into(),
            decision: Some("REVIEW_REQUIRED".into()),
            reviews: Vec::new(),
            checks: vec![Check::new("test", "SUCCESS")],
            runs: Vec::new(),
            checks_commit: None,
            checks_forbidden: false,
            queued: false,
            auto_merge: false,
            in_stack: false,
            conflicts_with: Vec::new(),
            reruns: 0,
            queue_removals: Vec::new(),
            hidden: false,
            times_out: false,
            details_time_out: false,
            files: Vec::new(),
            threads: Vec::new(),
            comments: Vec::new(),
        });
        self.pr(repo, number)
    }

    /// Panics unless it was opened.
    pub fn pr(&mut self, repo: &str, number: u32) -> &mut Pr {
        &mut self.repo(repo).prs[number as usize - 1]
    }

    /// Takes `MERGED` or `CLOSED`.
    pub fn finish(&mut self, repo: &str, number: u32, state: &str) {
        let now = self.now();
        let pr = self.pr(repo, number);
        (pr.state, pr.finished_at, pr.mergeable) = (state.into(), Some(now), "UNKNOWN".into());
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        let repo = self.repo(from);
        let former = std::mem::replace(&mut repo.full_name, to.to_owned());
        repo.former_names.push(former);
    }

    /// Spends points, as the user's other tools do too. False when there are too few.
    pub fn charge(&mut self, points: i64) -> bool {
        let (start, spent) = self.window();
        let affordable = spent + points <= self.hourly_points;
        self.window = Some((start, spent + if affordable { points } else { 0 }));
        affordable
    }

    pub fn remaining(&self) -> i64 {
        self.hourly_points - self.window().1
    }

    pub fn resets_at(&self) -> Time {
        self.window().0 + TimeDelta::hours(1)
    }

    fn window(&self) -> (Time, i64) {
        let now = self.now();
        let this_second = DateTime::from_timestamp(now.timestamp(), 0).unwrap_or(now);
        self.window.filter(|(start, _)| now < *start + TimeDelta::hours(1)).unwrap_or((this_second, 0))
    }

    pub(super) fn find(&self, full_name: &str) -> Option<usize> {
        let is = |name: &String| name.eq_ignore_ascii_case(full_name);
        let current = self.repos.iter().position(|repo| is(&repo.full_name));
        current.or_else(|| self.repos.iter().position(|repo| repo.former_names.iter().any(is)))
    }

    /// Finds the PR whose node id ends in `_<repository index>_<number>`.
    pub(super) fn by_id(&self, id: &str) -> Option<(usize, &Pr)> {
        let mut parts = id.split('_').skip(1).map(str::parse::<usize>);
        let repo = parts.next()?.ok()?;
        let number = parts.next()?.ok()?;
        Some((repo, self.repos.get(repo)?.prs.get(number.checked_sub(1)?).filter(|pr| !pr.hidden)?))
    }
}

impl Pr {
    pub fn set_checks(&mut self, checks: &[(&str, &str)]) -> &mut Self {
        self.checks = checks.iter().map(|(name, result)| Check::new(name, result)).collect();
        self
    }
}

impl Check {
    pub(super) fn is_job(&self) -> bool {
        !self.is_status && self.app.is_none()
    }

    pub fn new(name: &str, result: &str) -> Self {
        Self { name: name.into(), result: result.into(), ..Self::default() }
    }
}
