//! Writing to GitHub. Only a person's click does it, with the token that their browser has connected.

mod connect;
mod merging;
mod once;
mod plan;
mod review;
mod slot;
mod writer;

use crewdeck_model::pr::runs_to_repeat;
use std::time::Duration;

use crewdeck_model::id::PrId;
use crewdeck_model::write::{MergeMethod, ReviewVerdict, Write};
use serde::Serialize;
use tracing::Instrument;

pub use self::connect::{Connected, Connections, TokenSource};
pub use self::merging::{Aftermath, Merging};
pub use self::review::Outgoing;
use self::writer::PrWriter;
pub use crate::merge_offers::MergeOffer;
use crate::store::tables::{github_writes, prs};
use crate::{Caller, Engine, Error, Result, boxed};

/// A click waits this long for the poll that follows its write, so that the next page shows the result.
const POLL_WAIT: Duration = Duration::from_secs(5);

/// What a person asks for. `head` is the commit that they were shown.
#[derive(Debug, Clone, Serialize)]
pub enum Order {
    /// It takes the person's drafts along. With `to_agent`, those are also sent to the PR's agent.
    Review {
        head: String,
        verdict: ReviewVerdict,
        body: String,

        /// A second click is the same order without it, since its box goes with the drafts.
        #[serde(skip)]
        to_agent: bool,
    },
    /// `thread` is the id of the thread's first comment.
    Reply {
        thread: String,
        body: String,
    },
    Resolve {
        thread: String,
    },
    Rerun {
        head: String,
        run: u64,
    },
    MarkReady {
        head: String,
    },
    UpdateBranch {
        head: String,
    },
    /// Where the base has a merge queue, this enqueues. With `when_ready`, it turns auto-merge on.
    Merge {
        head: String,
        base: Option<String>,
        method: MergeMethod,
        when_ready: bool,
    },
    StopAutoMerge,
}

/// GitHub has the write, from this click or from an earlier one.
#[derive(Debug, Clone)]
pub struct Written {
    pub write: Write,
    pub login: String,
    /// What else the person has to know, such as a comment that stayed a draft.
    pub warnings: Vec<String>,
}

impl Engine {
    #[boxed]
    pub async fn write_to_github(&self, caller: &Caller, id: &PrId, order: Order) -> Result<Written> {
        let (engine, caller, id) = (self.clone(), caller.clone(), id.clone());
        // It has a task of its own, so that a caller who hangs up does not leave it halfway.
        let task = tokio::spawn(
            async move { once::carry_out(&PrWriter::new(&engine, &caller, &id).await?, &order).await }
                .in_current_span(),
        );
        task.await
            .map_err(|_| Error::Unavailable("That broke off. The server's log has the cause.".into()))?
    }

    /// Finds out what became of the caller's writes to this PR that got no answer. It sends nothing.
    #[boxed]
    pub async fn settle_writes(&self, caller: &Caller, id: &PrId) -> Result<()> {
        if github_writes::unsettled(&mut self.read().await?, &caller.id, id).await?.is_empty() {
            return Ok(());
        }
        once::settle_all(&PrWriter::new(self, caller, id).await?).await
    }

    /// Re-runs the failed jobs of each of the head's workflow runs. One that is refused stops no other.
    #[boxed]
    pub async fn rerun_failed_jobs(&self, caller: &Caller, id: &PrId, head: &str) -> Result<()> {
        let mut db = self.read().await?;
        let pr = prs::get(&mut db, id).await?;
        connect::require(&mut db, caller, &pr.reference.repo.host).await?;
        let checks = prs::checks(&mut db, id).await?;
        drop(db);
        let runs = runs_to_repeat(&checks);
        if runs.is_empty() {
            return Err(Error::Conflict(
                "No job of Actions is failing now, so there is nothing to re-run.".into(),
            ));
        }
        let mut outcome = Ok(());
        for run in runs {
            let order = Order::Rerun { head: head.to_owned(), run };
            outcome = outcome.and(self.write_to_github(caller, id, order).await.map(drop));
        }
        outcome
    }

    /// Waits a little until a PR that is due has been polled.
    #[boxed]
    pub async fn await_poll(&self, id: &PrId) {
        let is_due =
            sql!("SELECT 1 FROM prs WHERE id = ? AND state <> 'merged' AND due_at <= ?", id, self.now());
        let polled = async {
            while self.read().await?.exists(is_due.clone()).await? {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Ok::<_, Error>(())
        };
        let _ = tokio::time::timeout(POLL_WAIT, polled).await;
    }
}
