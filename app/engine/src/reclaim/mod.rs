//! Reclaiming, restoring and tidying worktrees. The button, the API and the automatic pass all come
//! through [`Engine::carry_out`].

mod deed;
mod schedule;

use crewdeck_model::id::{PersonId, WorktreeId};
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{self, Action, Holds, Reason};
use crewdeck_model::worktree::{Worktree, WorktreeState};

pub(crate) use self::deed::refuse_lease_unless_present;
use self::deed::{Begun, Outcome};
use crate::fleet::{Errand, Link, Scanning};
use crate::host::{Inspection, Order};

use crate::worktrees::{self, Listing};
use crate::{Caller, Engine, Error, Result};

impl Engine {
    /// Gives the worktree as it is afterwards.
    pub async fn act_on_worktree(&self, caller: &Caller, id: &WorktreeId, action: Action) -> Result<Listing> {
        let worktree = worktrees::get(&mut self.read().await?, id).await?.worktree;
        caller.require(Need::OwnerOrAdmin(&worktree.host_owner), "change a worktree")?;
        check_allowed(&worktree)?;
        self.on_host::<()>(
            &worktree.host_id,
            Errand::Act { worktree: id.clone(), action, by: caller.id.clone() },
        )
        .await?;
        worktrees::get(&mut self.read().await?, id).await
    }

    pub(crate) async fn act(
        &self,
        link: &Link,
        id: &WorktreeId,
        action: Action,
        by: &PersonId,
    ) -> Result<()> {
        let scanning = link.scanning().await;
        self.carry_out(id, action, Some(by), &scanning).await?;
        if matches!(action, Action::Restore | Action::Unlock) {
            self.scan(&scanning).await?;
        }
        Ok(())
    }

    /// `by` is `None` for the automatic pass. No scan runs meanwhile, so none sees a worktree half gone.
    async fn carry_out(
        &self,
        id: &WorktreeId,
        action: Action,
        by: Option<&PersonId>,
        scanning: &Scanning<'_>,
    ) -> Result<()> {
        self.settle_deeds(scanning).await?;
        let begun = match deed::begin(self, id, action, by).await? {
            Ok(begun) => begun,
            // A thread holds it. The files are still looked at, so that the refusal names every reason.
            Err(holds) => {
                let found = self.inspect(scanning, id, true).await?;
                return Err(Error::Kept(reasons(action, &holds, &found)));
            }
        };
        match self.ask_host(scanning, &begun).await {
            Ok(outcome) => {
                let kept = match &outcome {
                    Outcome::Attempted(attempt) if !attempt.carried_out => {
                        Some(reasons(action, &Holds::default(), &attempt.inspection))
                    }
                    _ => None,
                };
                deed::finish(self, scanning, &begun.deed, outcome).await?;
                kept.map_or(Ok(()), |reasons| Err(Error::Kept(reasons)))
            }
            Err(error) => {
                self.settle_deeds(scanning).await?;
                let sequel = match scanning.host.is_connected() {
                    true => "",
                    false => " When the host is back, this is finished or rolled back.",
                };
                Err(Error::Conflict(format!("{error}{sequel}")))
            }
        }
    }

    async fn ask_host(&self, link: &Link, begun: &Begun) -> Result<Outcome> {
        let (host, deed) = (&link.host, &begun.deed);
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

fn check_allowed(worktree: &Worktree) -> Result<()> {
    match worktree.may_change {
        true => Ok(()),
        false => Err(Error::Conflict(format!(
            "{} does not allow changes to its worktrees. Its owner can start `crewdeck host` with --allow-reclaim.",
            worktree.host
        ))),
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
