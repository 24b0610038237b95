//! What threads and crews cost. A thread's cost is part of its evidence, so every sum leaves out the threads whose
//! evidence the caller may not see.

mod report;
mod settings;

use std::collections::{BTreeSet, HashMap};

use crewdeck_model::cost::Sum;
use crewdeck_model::id::{PersonId, ThreadId};
use crewdeck_model::thread::may_read;

pub use self::report::{CostFilter, CostLine, CostReport};
pub use self::settings::{BudgetStatus, PriceListing};
use crate::store::tables::spending::{self, Spent};
use crate::store::tables::{prices, threads};
use crate::store::{Db, FromRow, Row, Sql};
use crate::{Caller, Engine, Error, Result, boxed};

#[derive(Debug, Clone, Default)]
pub struct ThreadCost {
    pub own: Sum,
    /// Its own, and that of all workers below it.
    pub crew: Sum,
    /// The workers that have spent something which the caller may not see.
    pub withheld: BTreeSet<ThreadId>,
}

impl Engine {
    #[boxed]
    pub async fn thread_cost(&self, caller: &Caller, id: &ThreadId) -> Result<ThreadCost> {
        let mut db = self.read().await?;
        let thread = threads::get_untrashed(&mut db, id).await?;
        if !thread.shows_evidence_to(&caller.id) {
            return Err(Error::Forbidden(format!(
                "{} has not shared this thread's evidence, of which its cost is part. Ask them to share it on its page.",
                thread.owner
            )));
        }
        Ok(of_threads(&mut db, caller, std::slice::from_ref(id)).await?.remove(id).unwrap_or_default())
    }
}

/// Opens a statement with `crew`, which pairs each of these threads, as `top`, with itself and each thread below it.
fn with_crews(tops: &[ThreadId]) -> Sql {
    sql!(
        "WITH RECURSIVE crew (top, id) AS (SELECT id, id FROM threads WHERE id IN (?) \
         UNION SELECT crew.top, t.id FROM crew JOIN threads t ON t.lead_id = crew.id) ",
        tops
    )
}

row_struct! {
    struct Member {
        top: ThreadId,
        owner_id: PersonId,
        is_shared: bool,
        trashed: bool,
    }
}

struct CrewSpent(Member, Spent);

impl FromRow for CrewSpent {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self(Member::from_row(row)?, Spent::from_row(row)?))
    }
}

/// Leaves out a thread whose crew has spent nothing.
pub(crate) async fn of_threads(
    db: &mut Db<'_>,
    caller: &Caller,
    ids: &[ThreadId],
) -> Result<HashMap<ThreadId, ThreadCost>> {
    let select = with_crews(ids)
        .then(sql!("SELECT crew.top, t.owner_id, t.trashed, MAX("))
        .then(sql!(threads::EVIDENCE_SHARED))
        .then(sql!(") AS is_shared, "))
        .then(sql!(spending::SUMS))
        .then(sql!(
            " FROM crew JOIN spending s ON s.thread_id = crew.id JOIN threads t ON t.id = s.thread_id \
             JOIN people o ON o.id = t.owner_id GROUP BY crew.top, t.owner_id, t.trashed, "
        ))
        .then(sql!(spending::PRICED_ALIKE));
    let all: Vec<CrewSpent> = db.all(select).await?;
    let mut costs = HashMap::<ThreadId, ThreadCost>::new();
    if all.is_empty() {
        return Ok(costs);
    }
    let prices = prices::load(db).await?;
    for CrewSpent(member, spent) in all {
        let is_own = member.top == spent.thread_id;
        let cost = costs.entry(member.top).or_default();
        if !may_read(&caller.id, &member.owner_id, member.is_shared, member.trashed) {
            cost.withheld.insert(spent.thread_id);
            continue;
        }
        let sum = Sum::of(&spent.spend, &prices);
        cost.crew += &sum;
        if is_own {
            cost.own += &sum;
        }
    }
    Ok(costs)
}
