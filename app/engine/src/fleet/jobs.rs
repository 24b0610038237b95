//! The work that a use case or a pass can ask of a host's worker, on this server or on another. Whoever
//! asks has checked its caller.

use std::sync::Arc;

use crewdeck_host::{AddedWorktree, HostError, Inspection, Look, NewWorktree, Reply, Request};
use crewdeck_model::id::{PersonId, ThreadId, WorktreeId};
use crewdeck_model::reclaim::Action;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::forwarding::to_json;
use crate::steps::threads::NewThread;
use crate::worker::HostWorker;

pub trait Job: Into<AnyJob> + Send {
    type Output: DeserializeOwned + Send + 'static;

    fn run(self, worker: Arc<HostWorker>) -> BoxFuture<'static, Result<Self::Output>>;
}

/// Declares each job once: its arguments, the type of its answer, and what the worker does for it.
macro_rules! jobs {
    ($($(#[$meta:meta])* $name:ident { $($field:ident: $type:ty),* } -> $output:ty = |$worker:ident| $work:expr;)+) => {
        #[derive(Serialize, Deserialize)]
        pub enum AnyJob { $($name($name),)+ }

        impl AnyJob {
            pub async fn run(self, worker: Arc<HostWorker>) -> Result<serde_json::Value> {
                match self { $(Self::$name(job) => to_json(job.run(worker).await?),)+ }
            }
        }

        $(
            $(#[$meta])*
            #[derive(Serialize, Deserialize)]
            pub struct $name { $(pub $field: $type,)* }

            impl From<$name> for AnyJob {
                fn from(job: $name) -> Self {
                    Self::$name(job)
                }
            }

            impl Job for $name {
                type Output = $output;

                fn run(self, $worker: Arc<HostWorker>) -> BoxFuture<'static, Result<$output>> {
                    let Self { $($field),* } = self;
                    let span = $worker.span.clone();
                    Box::pin(tracing::Instrument::instrument(async move { $work }, span))
                }
            }
        )+
    };
}

jobs! {
    /// Passes one request on to the host.
    Call { request: Box<Request> } -> Result<Reply, HostError> = |worker| Ok(worker.host.call(*request).await);
    Sweep { asked: bool } -> Vec<String> = |worker| worker.sweep(asked).await;
    ReclaimDue { asked: bool } -> Vec<String> = |worker| worker.reclaim_due(asked).await;
    Discover {} -> Vec<String> = |worker| worker.discover(Look::Afresh).await;
    /// Lists the transcripts, and reads this thread's to their ends.
    CatchUp { thread: Option<ThreadId> } -> () = |worker| worker.catch_up_on(thread.as_ref()).await;
    Inspect { ids: Vec<WorktreeId> } -> Vec<(WorktreeId, Inspection)> =
        |worker| Ok(worker.inspect_for_preview(ids).await);
    Act { worktree: WorktreeId, action: Action, by: PersonId } -> () =
        |worker| worker.act(&worktree, action, &by).await;
    /// Makes a thread on the worktree at a path.
    CreateThread { by: PersonId, new: NewThread } -> ThreadId = |worker| worker.create_thread(&by, new).await;
    SpawnThread { by: PersonId, new: NewThread, make: NewWorktree } -> (ThreadId, AddedWorktree) =
        |worker| worker.spawn_thread(&by, new, make).await;
}
