//! Holding each run and each wake against its owner's budget.

use crewdeck_model::TimeDelta;
use crewdeck_model::cost::Sum;
use crewdeck_model::cost::budget::{Budget, Stop};
use crewdeck_model::id::{HostId, PersonId, ThreadId};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::Signal;

use super::spending;
use crate::store::tables::{chat, notices, threads};
use crate::store::{Db, Json, Sql, Tx};
use crate::{Error, Result, boxed};

pub async fn of(db: &mut Db<'_>, person: &PersonId) -> Result<Budget> {
    let (budget,): (Option<Json<Budget>>,) =
        db.one(sql!("SELECT budget FROM people WHERE id = ?", person)).await?;
    Ok(budget.map(|json| json.0).unwrap_or_default())
}

fn on_runs_of(person: &PersonId) -> Sql {
    sql!("s.by_run = 1 AND (SELECT owner_id FROM threads WHERE id = s.thread_id) = ?", person)
}

pub async fn spent_in_a_day(db: &mut Db<'_>, person: &PersonId) -> Result<Sum> {
    let since = db.as_of().now - TimeDelta::days(1);
    spending::total(db, on_runs_of(person).then(sql!(" AND s.spent_at > ?", since))).await
}

/// Returns why no run or wake of this thread may start, if its owner's budget says so.
#[boxed]
pub async fn stop(db: &mut Db<'_>, thread: &Thread) -> Result<Option<Stop>> {
    let budget = of(db, &thread.owner_id).await?;
    if !budget.is_set() {
        return Ok(None);
    }
    if !thread.host_shares_evidence {
        return Ok(Some(Stop::Uncounted));
    }
    let on_runs = on_runs_of(&thread.owner_id);
    let on_the_pr = match thread.pr.as_ref().filter(|pr| pr.is_unfinished()) {
        Some(pr) => {
            let its_threads =
                sql!(" AND s.thread_id IN (SELECT thread_id FROM thread_prs WHERE pr_id = ?)", pr.id);
            Some(spending::for_pr(db, Some(&pr.id), on_runs.then(its_threads)).await?)
        }
        // What a worker spends before it has a PR becomes that PR's.
        None if thread.is_worker() => {
            Some(spending::for_pr(db, None, on_runs.then(sql!(" AND s.thread_id = ?", thread.id))).await?)
        }
        None => None,
    };
    let in_a_day = spent_in_a_day(db, &thread.owner_id).await?;
    Ok(budget.stop(in_a_day.dollars(), on_the_pr.map(|sum| sum.dollars())))
}

pub async fn require_room(db: &mut Db<'_>, thread: &Thread) -> Result<()> {
    stop(db, thread).await?.map_or(Ok(()), |stop| Err(refusal(stop)))
}

/// This is for work that has no thread yet.
pub async fn require_room_today(db: &mut Db<'_>, person: &PersonId, host: &HostId) -> Result<()> {
    let budget = of(db, person).await?;
    if budget.is_set()
        && db.exists(sql!("SELECT 1 FROM hosts WHERE id = ? AND shares_evidence = 0", host)).await?
    {
        return Err(refusal(Stop::Uncounted));
    }
    budget.stop(spent_in_a_day(db, person).await?.dollars(), None).map_or(Ok(()), |stop| Err(refusal(stop)))
}

fn refusal(stop: Stop) -> Error {
    Error::Conflict(format!("No run can start, since {}. {}", stop.reason(), stop.cure()))
}

/// How a thread's budget stood before more was counted. Only the step across a cap is told, so it is told once.
pub struct Watch {
    thread: Thread,
    before: Option<Stop>,
}

impl Watch {
    /// Returns `None` when its owner has no budget.
    pub async fn begin(tx: &mut Tx<'_>, id: &ThreadId) -> Result<Option<Self>> {
        let has_one = sql!(
            "SELECT 1 FROM threads t JOIN people p ON p.id = t.owner_id WHERE t.id = ? AND p.budget IS NOT NULL",
            id
        );
        if !tx.exists(has_one).await? {
            return Ok(None);
        }
        let thread = threads::get(tx, id).await?;
        Ok(Some(Self { before: stop(tx, &thread).await?, thread }))
    }

    pub async fn tell_if_spent(self, tx: &mut Tx<'_>) -> Result<()> {
        let Some(stop) = stop(tx, &self.thread).await?.filter(|stop| Some(*stop) != self.before) else {
            return Ok(());
        };
        let id = &self.thread.id;
        let text = format!("[budget] No more runs start, since {}. {}", stop.reason(), stop.cure());
        let seq = notices::insert_report(tx, id, id, Signal::BudgetSpent { stop }, &text, Vec::new()).await?;
        chat::enqueue(tx, seq).await?;
        super::history::add_activity(tx, id, &text).await
    }
}
