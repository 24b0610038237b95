//! Switching watches by hand.

use std::collections::BTreeSet;

use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::SELECTION;
use crewdeck_model::person::Need;

use crate::steps::arming::switch;
use crate::store::tables::threads::get_untrashed;
use crate::{Caller, Engine, Error, Result, boxed};

impl Engine {
    /// Any member may flip any watch: it only tells, and never deletes.
    #[boxed]
    pub async fn set_watches(&self, caller: &Caller, threads: &[ThreadId], watched: bool) -> Result<()> {
        caller.require(Need::Member, "switch a watch")?;
        let threads: Vec<_> = BTreeSet::from_iter(threads.iter().cloned()).into_iter().collect();
        if !(1..=SELECTION).contains(&threads.len()) {
            return Err(Error::Invalid(format!(
                "{} threads are selected. Select from 1 to {SELECTION}.",
                threads.len()
            )));
        }
        let mut tx = self.write().await?;
        for id in &threads {
            let thread = get_untrashed(&mut tx, id).await?;
            switch(&mut tx, caller, &thread, watched).await?;
        }
        tx.commit().await
    }

    /// Switches the watch of every worker of this lead.
    #[boxed]
    pub async fn set_crew_watches(&self, caller: &Caller, lead: &ThreadId, watched: bool) -> Result<()> {
        caller.require(Need::Member, "switch a watch")?;
        let mut tx = self.write().await?;
        get_untrashed(&mut tx, lead).await?;
        let workers: Vec<ThreadId> =
            tx.column(sql!("SELECT id FROM threads WHERE lead_id = ? AND trashed = 0", lead)).await?;
        for id in &workers {
            let worker = get_untrashed(&mut tx, id).await?;
            switch(&mut tx, caller, &worker, watched).await?;
        }
        tx.commit().await
    }
}
