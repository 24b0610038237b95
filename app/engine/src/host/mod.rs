//! The seam to a machine. All that touches a disk or a process is a [`Request`] and a [`Reply`], and
//! both serialize, so the same code can serve from behind a connection.

mod local;
mod reclaim;
mod scan;
mod sessions;

use async_trait::async_trait;
use crewdeck_model::Time;
use crewdeck_model::brief::Workspace;
use crewdeck_model::id::DeedId;
use crewdeck_model::path::HostPath;
use serde::{Deserialize, Serialize};

pub use self::local::{LocalHost, host_path, local_path, locate, whereabouts};
pub use self::reclaim::{Attempt, Identity, Inspection, Order, PrHead, Standing, Subject};
pub use self::scan::{Remote, RepoScan, Upstream, WorktreeScan};
pub use self::sessions::{Found, Listing, Location, Reading};
use crate::transcript::Cursor;
use crate::{Error, Result};

#[async_trait]
pub trait Host: Send + Sync {
    /// `Err` is a message for people.
    async fn call(&self, request: Request) -> Result<Reply, String>;
}

/// Declares each operation once: its request, its reply, and a typed method on `dyn Host`.
macro_rules! operations {
    ($($(#[$meta:meta])* $method:ident: $variant:ident($request:ty) -> $reply:ty;)+) => {
        #[derive(Debug, Serialize, Deserialize)]
        pub enum Request { $($(#[$meta])* $variant($request),)+ }

        #[derive(Debug, Serialize, Deserialize)]
        pub enum Reply { $($variant($reply),)+ }

        impl dyn Host {$(
            pub async fn $method(&self, request: $request) -> Result<$reply> {
                match self.call(Request::$variant(request)).await.map_err(Error::Unavailable)? {
                    Reply::$variant(reply) => Ok(reply),
                    _ => Err(Error::Unavailable("The host answered another question than it was asked.".into())),
                }
            }
        )+}
    };
}

operations! {
    describe: Describe(()) -> Machine;
    /// The path with `~` and links resolved; `None` when nothing is there.
    resolve: Resolve(HostPath) -> Option<HostPath>;
    /// One answer for each path, in order: its repository, or why it has none.
    scan: Scan(Vec<HostPath>) -> Vec<Result<RepoScan, String>>;
    inspect: Inspect(Subject) -> Inspection;
    reclaim: Reclaim(Order) -> Attempt;
    free_build_output: FreeBuildOutput(Order) -> Attempt;
    /// Undoes this reclaim.
    restore: Restore(DeedId) -> Standing;
    /// Finishes or rolls back this reclaim, or its restore, if it was cut off.
    recover: Recover(DeedId) -> Standing;
    /// Drops what this reclaim saved.
    discard: Discard(DeedId) -> ();
    /// Only a stale lock.
    unlock: Unlock(Identity) -> ();
    forget: Forget((DeedId, Identity)) -> ();
    /// The transcripts that changed since an earlier listing's `as_of`, or all of them.
    transcripts: Transcripts(Option<Time>) -> Listing;
    /// One answer for each transcript, in order; `None` for one that cannot be read.
    probe: Probe(Vec<HostPath>) -> Vec<Option<Found>>;
    read: Read((HostPath, Box<Cursor>)) -> Reading;
    workspace: Workspace(HostPath) -> Workspace;
    /// The files in which two commits of a repository conflict; `None` when git cannot tell.
    try_merge: TryMerge((HostPath, [String; 2])) -> Option<Vec<String>>;
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    pub user: Option<String>,
    pub home: Option<HostPath>,
}
