//! Reclaiming, restoring and tidying worktrees. The button, the API and the automatic pass all come
//! through `carry_out`.

mod journals;
mod operation;
mod schedule;

use crewdeck_host::{Inspection, ReclaimOrder};
use crewdeck_model::id::{PersonId, WorktreeId};
use crewdeck_model::reclaim::{self, Action, Holds, Reason};
use crewdeck_model::worktree::WorktreeState;

use self::operation::{Begun, Outcome};
use crate::error::{is_out_of_room, store_hint};
use crate::store::tables;
use crate::worker::{HostWorker, ScanLock};
use crate::{Error, Result, boxed};
use crewdeck_model::inventory::Listing;

impl HostWorker {
    pub(crate) async fn act(&self, id: &WorktreeId, action: Action, by: &PersonId) -> Result<()> {
        let scanning = self.lock_scans().await;
        let outcome = self.carry_out(id, action, Some(by), &scanning).await;
        match (action, &outcome) {
            // Also after a failure, whose cause the journal has.
            (Action::FreeNow, _) => self.follow_journals(&scanning, None).await?,
            (Action::Restore | Action::Unlock, Ok(())) => {
                drop(self.scan(&scanning, crewdeck_host::Look::Afresh).await?)
            }
            // The answer names what has stayed.
            (Action::FreeBuildOutput, Ok(())) => drop(self.inspect(id, false).await),
            _ => {}
        }
        outcome
    }

    /// `by` is `None` for the automatic pass. No scan runs meanwhile, so none sees a worktree half gone.
    #[tracing::instrument(name = "reclaim", skip_all, fields(worktree = %id, %action))]
    #[boxed]
    async fn carry_out(
        &self,
        id: &WorktreeId,
        action: Action,
        by: Option<&PersonId>,
        scanning: &ScanLock<'_>,
    ) -> Result<()> {
        let begin = async {
            self.settle_operations(scanning).await?;
            operation::begin(self, id, action, by).await
        };
        let makes_room = matches!(action, Action::Reclaim | Action::FreeNow | Action::FreeBuildOutput);
        let (begun, unrecorded_by) = match begin.await {
            Err(Error::Store(error)) if makes_room && by.is_some() && is_out_of_room(&error) => {
                (operation::begin_unrecorded(self, id, action).await?, by)
            }
            begun => (begun?, None),
        };
        let begun = match begun {
            Ok(begun) => begun,
            // A thread holds it. The files are still looked at, so that the refusal names every reason.
            Err(holds) => {
                let (found, _) = self.look_and_record(id, true).await?;
                return Err(Error::Kept(reasons(action, &holds, &found)));
            }
        };
        let outcome = match self.ask_host(&begun, by.is_some()).await {
            Ok(outcome) => outcome,
            Err(error) if unrecorded_by.is_some() => return Err(Error::Conflict(error.to_string())),
            Err(error) => return Err(self.after_failure(scanning, id, action, error).await?),
        };
        let kept = match &outcome {
            Outcome::Attempted(attempt) if !attempt.carried_out => {
                Err(Error::Kept(reasons(action, &Holds::default(), &attempt.inspection)))
            }
            _ => Ok(()),
        };
        let recorded = match unrecorded_by {
            Some(by) => self.follow_journals(scanning, Some((&begun.operation.id, by))).await,
            None => operation::finish(self, &begun.operation, outcome).await,
        };
        kept?;
        recorded.map_err(|error| match error {
            Error::Store(error) => Error::Unavailable(format!(
                "It was done, and the pages will say so once the database can record it. {}",
                store_hint(&error)
            )),
            error => error,
        })
    }

    /// Returns the error for whoever asked.
    async fn after_failure(
        &self,
        scanning: &ScanLock<'_>,
        id: &WorktreeId,
        action: Action,
        error: Error,
    ) -> Result<Error> {
        self.settle_operations(scanning).await?;
        if !self.host.is_connected() {
            return Ok(Error::Conflict(format!(
                "{error} When the host is back, this is finished or rolled back."
            )));
        }
        if action == Action::Reclaim {
            let mut tx = self.write().await?;

            tables::worktrees::set_trouble(&mut tx, id, &error.to_string()).await?;
            tx.commit().await?;
        }
        Ok(Error::Conflict(error.to_string()))
    }

    async fn ask_host(&self, begun: &Begun, is_by_hand: bool) -> Result<Outcome> {
        let host = &self.host;
        let operation = &begun.operation;
        let order = ReclaimOrder {
            operation: operation.id.clone(),
            subject: begun.subject.clone(),
            at: self.now(),
            frees_at_once: is_by_hand,
        };
        Ok(match operation.action {
            Action::Reclaim => Outcome::Attempted(host.reclaim(order).await?.into()),
            Action::FreeBuildOutput => Outcome::Attempted(host.free_build_output(order).await?.into()),
            Action::Restore => Outcome::Journal(host.restore(operation.journal()).await?),
            Action::FreeNow => host
                .free(operation.reclaim_id.clone().unwrap_or(order.operation))
                .await
                .map(|()| Outcome::Done)?,
            Action::Unlock => host.unlock(order.subject.identity).await.map(|()| Outcome::Done)?,
            Action::Forget => host.forget(order).await.map(|()| Outcome::Done)?,
        })
    }
}

fn reasons(action: Action, holds: &Holds, found: &Inspection) -> Vec<Reason> {
    match action {
        Action::FreeBuildOutput => reclaim::reasons_to_keep_build_output(holds, &found.glance, &found.depth),
        _ => reclaim::reasons_to_keep(holds, &found.glance, &found.depth),
    }
}

/// Whether the action makes sense for a worktree in this state.
fn check_state(listing: &Listing, action: Action) -> Result<()> {
    let worktree = &listing.worktree;
    let refusal = match (action, worktree.state) {
        _ if worktree.busy.is_some() => {
            "Something else is being done to this worktree. Wait for that to end."
        }
        (Action::Reclaim | Action::FreeBuildOutput | Action::Unlock, WorktreeState::Present)
        | (Action::Forget, WorktreeState::Missing) => return Ok(()),
        (Action::Restore, WorktreeState::Reclaimed) if worktree.reclaimed_at.is_some() => return Ok(()),
        (Action::FreeNow, WorktreeState::Reclaimed)
            if worktree.aside.as_ref().is_some_and(|aside| aside.is_whole) =>
        {
            return Ok(());
        }
        (Action::FreeNow, WorktreeState::Reclaimed) => "Its space has been freed already.",
        (Action::FreeNow, WorktreeState::Present) => {
            "The worktree is not set aside. Reclaim it to free its space."
        }
        (Action::Restore, WorktreeState::Reclaimed) => {
            "It was reclaimed more than 30 days ago, so what was saved has expired."
        }
        (_, WorktreeState::Reclaimed) => "The worktree is reclaimed already. It can only be restored.",
        (_, WorktreeState::Missing) => {
            "The worktree's folder is gone, and not by a reclaim. It can only be forgotten."
        }
        (_, WorktreeState::Present) => "The worktree is there, so there is nothing to restore or forget.",
    };
    Err(Error::Conflict(refusal.into()))
}
