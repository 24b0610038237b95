//! Reclaiming, restoring and tidying worktrees. The button, the API and the automatic pass all come
//! through [`Engine::carry_out`].

mod deed;
mod journals;
mod schedule;

use crewdeck_model::id::{PersonId, WorktreeId};
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::{self, Action, Holds, Reason};
use crewdeck_model::text::one_line;
use crewdeck_model::worktree::{Worktree, WorktreeState};

pub(crate) use self::deed::refuse_lease_unless_present;
use self::deed::{Begun, Outcome};
use crate::error::{is_out_of_room, store_cure};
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
        let outcome = self.carry_out(id, action, Some(by), &scanning).await;
        match (action, &outcome) {
            // Also after a failure, whose cause the journal has.
            (Action::FreeNow, _) => self.follow_journals(&scanning, None).await?,
            (Action::Restore | Action::Unlock, Ok(())) => drop(self.scan(&scanning).await?),
            // The answer names what has stayed.
            (Action::FreeBuildOutput, Ok(())) => drop(self.inspect(link, id, false).await),
            _ => {}
        }
        outcome
    }

    /// `by` is `None` for the automatic pass. No scan runs meanwhile, so none sees a worktree half gone.
    async fn carry_out(
        &self,
        id: &WorktreeId,
        action: Action,
        by: Option<&PersonId>,
        scanning: &Scanning<'_>,
    ) -> Result<()> {
        let begin = async {
            self.settle_deeds(scanning).await?;
            deed::begin(self, scanning, id, action, by).await
        };
        let makes_room = matches!(action, Action::Reclaim | Action::FreeNow | Action::FreeBuildOutput);
        let (begun, unrecorded_by) = match begin.await {
            Err(Error::Store(error)) if makes_room && by.is_some() && is_out_of_room(&error) => {
                (deed::begin_unrecorded(self, id, action).await?, by)
            }
            begun => (begun?, None),
        };
        let begun = match begun {
            Ok(begun) => begun,
            // A thread holds it. The files are still looked at, so that the refusal names every reason.
            Err(holds) => {
                let (found, _) = self.look_and_record(scanning, id, true).await?;
                return Err(Error::Kept(reasons(action, &holds, &found)));
            }
        };
        let outcome = match self.ask_host(scanning, &begun, by.is_some()).await {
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
            Some(by) => self.follow_journals(scanning, Some((&begun.deed.id, by))).await,
            None => deed::finish(self, scanning, &begun.deed, outcome).await,
        };
        kept?;
        recorded.map_err(|error| match error {
            Error::Store(error) => Error::Unavailable(format!(
                "It was done, and the pages will say so once the database can record it. {}",
                store_cure(&error)
            )),
            error => error,
        })
    }

    /// Returns the error for whoever asked.
    async fn after_failure(
        &self,
        scanning: &Scanning<'_>,
        id: &WorktreeId,
        action: Action,
        error: Error,
    ) -> Result<Error> {
        self.settle_deeds(scanning).await?;
        if !scanning.host.is_connected() {
            return Ok(Error::Conflict(format!(
                "{error} When the host is back, this is finished or rolled back."
            )));
        }
        if action == Action::Reclaim {
            let mut tx = self.write().await?;
            let trouble = one_line(&error.to_string(), 1_000);
            tx.run(sql!(
                "UPDATE worktrees SET trouble = ?, trouble_at = ? WHERE id = ? AND state = 'present'",
                trouble,
                tx.now,
                id
            ))
            .await?;
            tx.announce();
            tx.commit().await?;
        }
        Ok(Error::Conflict(error.to_string()))
    }

    async fn ask_host(&self, link: &Link, begun: &Begun, is_by_hand: bool) -> Result<Outcome> {
        let (host, deed) = (&link.host, &begun.deed);
        let order = Order {
            deed: deed.id.clone(),
            subject: begun.subject.clone(),
            at: self.now(),
            frees_at_once: is_by_hand,
        };
        Ok(match deed.action {
            Action::Reclaim => Outcome::Attempted(host.reclaim(order).await?.into()),
            Action::FreeBuildOutput => Outcome::Attempted(host.free_build_output(order).await?.into()),
            Action::Restore => Outcome::Journal(host.restore(deed.journal()).await?),
            Action::FreeNow => {
                host.free(deed.reclaim_id.clone().unwrap_or(order.deed)).await.map(|()| Outcome::Done)?
            }
            Action::Unlock => host.unlock(order.subject.identity).await.map(|()| Outcome::Done)?,
            Action::Forget => host.forget(order).await.map(|()| Outcome::Done)?,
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
