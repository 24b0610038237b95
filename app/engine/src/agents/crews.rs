//! Taking a crew over, and reading its answers.

use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::SELECTION;
use crewdeck_model::person::Need;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;

use crate::steps::crews::{move_worker, orphaned_in};
use crate::steps::threads::seen_by;
use crate::store::Db;
use crate::store::tables::threads;
use crate::{Caller, Engine, Error, Result, boxed, steps};

impl Engine {
    /// Returns these threads, or with none the caller's own workers of that lead.
    #[boxed]
    pub async fn crew(
        &self,
        caller: &Caller,
        of: Option<&ThreadId>,
        ids: &[ThreadId],
    ) -> Result<Vec<Thread>> {
        Ok(seen_by(caller, crew(&mut self.read().await?, caller, of, ids).await?))
    }

    /// Makes `lead` the lead of these workers, or of all that `from` has, and returns them. With neither, it takes
    /// the one crew in its checkout whose session has ended.
    #[boxed]
    pub async fn take_over(
        &self,
        caller: &Caller,
        lead: &ThreadId,
        mut from: Option<ThreadId>,
        workers: Vec<ThreadId>,
    ) -> Result<Vec<Thread>> {
        let mut tx = self.write().await?;
        let lead = threads::get_untrashed(&mut tx, lead).await?;
        caller.require(Need::Member, "move a crew")?;
        if from.is_none() && workers.is_empty() {
            from = Some(only_orphaned_crew(&mut tx, &lead).await?);
        }
        let mut moved = Vec::new();
        for worker in
            crew(&mut tx, caller, from.as_ref(), &workers).await?.iter().filter(|worker| worker.id != lead.id)
        {
            caller.require(Need::Owner(&worker.owner_id), "set a thread's lead")?;
            if caller.host.as_ref().is_some_and(|host| *host != worker.host_id) {
                return Err(Error::Forbidden(format!(
                    "Thread {} is on another machine, and a host reaches only its own. Use the dashboard.",
                    worker.id
                )));
            }
            move_worker(&mut tx, worker, &lead.id).await?;
            moved.push(worker.id.clone());
        }
        if let Some(from) = from.filter(|from| *from != lead.id && !moved.is_empty()) {
            if threads::get(&mut tx, &from).await?.tells_workers && lead.owner_id == caller.id {
                threads::set_tells_workers(&mut tx, &lead.id, true).await?;
            }
            let words = format!(
                "[crew] Thread {} took over {} of {from}.",
                lead.id,
                counted(moved.len() as u64, "worker")
            );
            for thread in [&from, &lead.id] {
                steps::history::add_activity(&mut tx, thread, &words).await?;
            }
        }
        tx.commit().await?;
        self.crew(caller, None, &moved).await
    }

    /// Only its owner's reading counts, and that of their agents.
    #[boxed]
    pub async fn mark_answer_read(&self, caller: &Caller, thread: &Thread) -> Result<()> {
        if !thread.has_unread_answer || thread.owner_id != caller.id {
            return Ok(());
        }
        let mut tx = self.write().await?;
        threads::mark_answers_read(&mut tx, sql!("id = ?", thread.id)).await?;
        tx.commit().await
    }
}

async fn crew(
    db: &mut Db<'_>,
    caller: &Caller,
    of: Option<&ThreadId>,
    ids: &[ThreadId],
) -> Result<Vec<Thread>> {
    if ids.len() > SELECTION {
        return Err(Error::Invalid(format!(
            "That is too many threads: the limit is {SELECTION}. Select fewer."
        )));
    }
    if let Some(lead) = of.filter(|_| ids.is_empty()) {
        threads::get(db, lead).await?;
        let workers = sql!(
            " WHERE t.lead_id = ? AND t.owner_id = ? AND t.trashed = 0 ORDER BY t.seq LIMIT ?",
            lead,
            caller.id,
            SELECTION
        );
        return db.all(threads::select().then(workers)).await;
    }
    let mut found = Vec::new();
    for id in ids {
        found.push(threads::get_untrashed(db, id).await?);
    }
    Ok(found)
}

async fn only_orphaned_crew(db: &mut Db<'_>, lead: &Thread) -> Result<ThreadId> {
    let mut crews = match &lead.worktree {
        Some(worktree) => orphaned_in(db, &lead.host_id, &worktree.path).await?,
        None => Vec::new(),
    };
    crews.retain(|crew| crew.id != lead.id);
    match &crews[..] {
        [only] => Ok(only.id.clone()),
        [] => Err(Error::Conflict(
            "No crew in this checkout is without its session. Give a lead_id or thread_ids.".into(),
        )),
        several => {
            let ids: Vec<_> = several.iter().map(|crew| crew.id.as_str()).collect();
            Err(Error::Conflict(format!(
                "Several crews could be meant. Give one of these as lead_id: {}.",
                ids.join(", ")
            )))
        }
    }
}
