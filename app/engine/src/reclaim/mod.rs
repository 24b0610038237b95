//! Reclaiming, restoring and tidying worktrees. The button, the API and the automatic pass all come
//! through [`Engine::carry_out`].

mod deed;
mod schedule;

use crewdeck_model::id::{PersonId, WorktreeId};
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{self, Action, Holds, Policy, Reason};
use crewdeck_model::worktree::WorktreeState;
use tokio::sync::MutexGuard;

pub(crate) use self::deed::refuse_lease_unless_present;
use self::deed::{Begun, Outcome};
use crate::audit::{self, Topic};
use crate::host::{Inspection, Order};
use crate::people::local_host;
use crate::worktrees::{self, Listing};
use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// Gives the worktree as it is afterwards.
    pub async fn act_on_worktree(&self, caller: &Caller, id: &WorktreeId, action: Action) -> Result<Listing> {
        let owner = worktrees::get(&mut self.read().await?, id).await?.worktree.host_owner;
        caller.require(Need::OwnerOrAdmin(&owner), "change a worktree")?;
        let (engine, id, person) = (self.clone(), id.clone(), caller.id.clone());
        // A task of its own, so that a caller who hangs up does not cut it short.
        let deed = tokio::spawn(async move {
            let scanning = engine.0.scanning.lock().await;
            engine.carry_out(&id, action, Some(&person), &scanning).await?;
            if matches!(action, Action::Restore | Action::Unlock) {
                engine.scan(&scanning).await?;
            }
            worktrees::get(&mut engine.read().await?, &id).await
        });
        deed.await.map_err(|error| {
            Error::Unavailable(format!(
                "That broke off: {error}. The next pass finishes it or rolls it back."
            ))
        })?
    }

    pub async fn set_reclaim_policy(&self, caller: &Caller, policy: Policy) -> Result<()> {
        let mut tx = self.write().await?;
        let host = local_host(&mut tx).await?;
        let is_removed = tx
            .exists(sql!("SELECT 1 FROM people WHERE id = ? AND removed_at IS NOT NULL", host.owner_id))
            .await?;
        caller.require(
            if is_removed { Need::Admin } else { Need::Owner(&host.owner_id) },
            "choose what a host reclaims by itself",
        )?;
        if tx
            .run(sql!(
                "UPDATE hosts SET reclaim_policy = ? WHERE id = ? AND reclaim_policy <> ?",
                policy,
                host.id,
                policy
            ))
            .await?
            > 0
        {
            audit::record(
                &mut tx,
                Some(&caller.id),
                Topic::Settings,
                format!("set automatic reclaims to {policy}"),
            )
            .await?;
        }
        tx.commit().await
    }

    /// `by` is `None` for the automatic pass. No scan runs meanwhile, so none sees a worktree half gone.
    async fn carry_out(
        &self,
        id: &WorktreeId,
        action: Action,
        by: Option<&PersonId>,
        scanning: &MutexGuard<'_, ()>,
    ) -> Result<()> {
        self.settle_deeds(scanning).await?;
        let begun = match deed::begin(self, id, action, by).await? {
            Ok(begun) => begun,
            // A thread holds it. The files are still looked at, so that the refusal names every reason.
            Err(holds) => {
                let found = self.inspect(id, true).await?;
                return Err(Error::Kept(reasons(action, &holds, &found)));
            }
        };
        match self.ask_host(&begun).await {
            Ok(outcome) => {
                let kept = match &outcome {
                    Outcome::Attempted(attempt) if !attempt.carried_out => {
                        Some(reasons(action, &Holds::default(), &attempt.inspection))
                    }
                    _ => None,
                };
                deed::finish(self, &begun.deed, outcome).await?;
                kept.map_or(Ok(()), |reasons| Err(Error::Kept(reasons)))
            }
            Err(error) => {
                self.settle_deeds(scanning).await?;
                Err(Error::Conflict(error.to_string()))
            }
        }
    }

    async fn ask_host(&self, begun: &Begun) -> Result<Outcome> {
        let (host, deed) = (&self.0.host, &begun.deed);
        let order = || Order { deed: deed.id.clone(), subject: begun.subject.clone() };
        Ok(match deed.action {
            Action::Reclaim => Outcome::Attempted(host.reclaim(order()).await?.into()),
            Action::FreeBuildOutput => Outcome::Attempted(host.free_build_output(order()).await?.into()),
            Action::Restore => Outcome::Journal(host.restore(deed.journal()).await?),
            Action::Unlock => host.unlock(begun.subject.identity.clone()).await.map(|()| Outcome::Done)?,
            Action::Forget => host
                .forget((deed.id.clone(), begun.subject.identity.clone()))
                .await
                .map(|()| Outcome::Done)?,
        })
    }
}

fn reasons(action: Action, holds: &Holds, found: &Inspection) -> Vec<Reason> {
    match action {
        Action::FreeBuildOutput => reclaim::build_output_verdict(holds, &found.glance, &found.depth),
        _ => reclaim::verdict(holds, &found.glance, &found.depth),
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
