//! One machine: its git repositories, its processes and its agents. This crate has no database and no TLS.
//!
//! All that touches a disk or a process is a [`Request`] and a [`Reply`], and
//! both serialize, so the same code can serve from behind a connection.

mod agents;
pub mod calls;
mod changes;
mod error;
mod gate;
mod local;
mod reclaim;
mod scan;
mod sessions;
pub mod wire;

use async_trait::async_trait;
use crewdeck_agents::transcript::Cursor;
use crewdeck_model::Time;
use crewdeck_model::brief::Workspace;
use crewdeck_model::id::{OperationId, RunId};
use crewdeck_model::limits::DEFAULT_RUNS_AT_ONCE;
use crewdeck_model::path::HostPath;
use serde::{Deserialize, Serialize};

pub use self::agents::{
    AddedWorktree, LiveAgent, LiveAgents, NewWorktree, RunEnd, RunOrder, RunStatus, WakeOrder,
};
pub use self::changes::{Changes, ChangesOrder};
pub use self::error::{GitError, HostError, Result};
pub use self::gate::Gate;
pub use self::local::{
    Clears, Git, Invocation, LocalHost, PATH_FILE, SessionRecord, Spool, calling_session, locate, porcelain,
    whereabouts,
};
pub use self::reclaim::{
    Attempt, Identity, Inspection, PrHead, Reclaim, ReclaimOrder, ReclaimState, Subject,
};
pub use self::scan::{Look, OwnWork, Remote, RepoScan, Upstream, WorktreeScan};
pub use self::sessions::{Location, ProbedSession, TranscriptListing, TranscriptRead, WorkOrder, WorkRead};

#[async_trait]
pub trait Host: Send + Sync {
    async fn call(&self, request: Request) -> Result<Reply>;

    /// Returns false once its connection is lost. A call that failed may then have been carried out all the same.
    fn is_connected(&self) -> bool {
        true
    }
}

/// Declares each request once: its arguments, its reply, and a typed method on `dyn Host`.
macro_rules! requests {
    ($($(#[$meta:meta])* $method:ident: $variant:ident($request:ty) -> $reply:ty;)+) => {
        #[derive(Debug, Serialize, Deserialize)]
        pub enum Request { $($(#[$meta])* $variant($request),)+ }

        #[derive(Debug, Serialize, Deserialize)]
        pub enum Reply { $($variant($reply),)+ }

        impl dyn Host + '_ {$(
            pub async fn $method(&self, request: $request) -> Result<$reply> {
                match self.call(Request::$variant(request)).await? {
                    Reply::$variant(reply) => Ok(reply),
                    _ => Err(HostError::WrongReply),
                }
            }
        )+}
    };
}

requests! {
    describe: Describe(()) -> Machine;
    /// The path with `~` and links resolved; `None` when nothing is there.
    resolve: Resolve(HostPath) -> Option<HostPath>;
    /// One answer for each path, in order: its repository, or why it has none.
    scan: Scan((Vec<HostPath>, Look)) -> Vec<Result<RepoScan>>;
    inspect: Inspect(Subject) -> Inspection;
    reclaim: Reclaim(ReclaimOrder) -> Attempt;
    free_build_output: FreeBuildOutput(ReclaimOrder) -> Attempt;
    /// Undoes this reclaim.
    restore: Restore(OperationId) -> ReclaimState;
    /// Finishes or rolls back this reclaim, or its restore, if it was cut off.
    recover: Recover(OperationId) -> ReclaimState;
    /// Deletes what this reclaim kept.
    discard: Discard(OperationId) -> ();
    /// This removes a lock only if it is stale.
    unlock: Unlock(Identity) -> ();
    forget: Forget(ReclaimOrder) -> ();
    /// Deletes what can be made again from a worktree that this reclaim set aside.
    free: Free(OperationId) -> ();
    reclaims: Reclaims(()) -> Vec<Reclaim>;
    /// The transcripts that changed since an earlier listing's `as_of`, or all of them.
    transcripts: Transcripts(Option<Time>) -> TranscriptListing;
    /// One answer for each transcript, in order; `None` for one that cannot be read.
    probe: Probe(Vec<HostPath>) -> Vec<Option<ProbedSession>>;
    read: Read((HostPath, Box<Cursor>)) -> TranscriptRead;
    /// What a session spent, ran and edited; `None` when its transcript cannot be read.
    read_work: ReadWork(Box<WorkOrder>) -> Option<Box<WorkRead>>;
    workspace: Workspace(HostPath) -> Workspace;
    /// What a worktree has changed since it left the default branch, committed or not.
    changes: Changes(ChangesOrder) -> Changes;
    /// The files in which two commits of a repository conflict; `None` when git cannot tell.
    try_merge: TryMerge((HostPath, [String; 2])) -> Option<Vec<String>>;
    /// Makes the worktree and its branch whole, or leaves nothing of either.
    add_worktree: AddWorktree(NewWorktree) -> AddedWorktree;
    /// Removes the worktree that was added last, if it is at this path and nothing has changed in it.
    take_back_worktree: TakeBackWorktree(HostPath) -> ();
    agents: Agents(()) -> LiveAgents;
    /// Keeps or drops a session's record for a hook that has another data folder than its server.
    spool: Spool((String, Option<Box<SessionRecord>>)) -> ();
    /// Starts a turn in a live session that is idle.
    wake: Wake(WakeOrder) -> ();
    /// Does nothing for a run that it has started before.
    start_run: StartRun(RunOrder) -> ();
    run_status: RunStatus(RunId) -> RunStatus;
    /// Ends the run's process and all that it started.
    stop_run: StopRun(RunId) -> ();
    /// Drops the files of a run that has ended.
    drop_run: DropRun(RunId) -> ();
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    pub user: Option<String>,
    pub home: Option<HostPath>,
    pub data_dir: Option<HostPath>,
    pub version: String,
    pub now: Time,
    pub terms: Terms,
    /// The only repositories that it reports. The server's own machine names none.
    pub repos: Vec<HostPath>,
}

/// What a host's owner allows. The host holds the server to these itself.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub shares_words: bool,
    /// Sharing the words shares this too.
    pub shares_evidence: bool,
    pub allows_reclaims: bool,
    /// This also allows waking agents, and adding worktrees for workers.
    pub allows_runs: bool,
    pub max_runs: u32,
}

impl Default for Terms {
    /// Returns the terms of the server's own machine.
    fn default() -> Self {
        Self {
            shares_words: true,
            shares_evidence: true,
            allows_reclaims: true,
            allows_runs: true,
            max_runs: DEFAULT_RUNS_AT_ONCE,
        }
    }
}
