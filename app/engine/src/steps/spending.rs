//! Reading what threads and PRs have spent. Who may see it is for the caller to check.

use std::collections::HashMap;

use crewdeck_model::cost::{Sum, pr_at};
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::PullRequest;

use crate::store::tables::spending::{PRICED_ALIKE, SUMS, Spent};
use crate::store::tables::{prices, prs};
use crate::store::{CHUNK, Db, FromRow, Row, Sql};
use crate::{Result, boxed};

/// Returns the rows of `spending s` that meet this condition, each with its price.
pub async fn priced(db: &mut Db<'_>, which: Sql) -> Result<Vec<(Spent, Sum)>> {
    with_prices(db, sql!("SELECT s.* FROM spending s WHERE ").then(which)).await
}

/// The same, in a few rows for each thread.
pub async fn by_thread(db: &mut Db<'_>, which: Sql) -> Result<Vec<(Spent, Sum)>> {
    let select = sql!("SELECT ").then(sql!(SUMS)).then(sql!(" FROM spending s WHERE ")).then(which);
    with_prices(db, select.then(sql!(" GROUP BY ")).then(sql!(PRICED_ALIKE))).await
}

async fn with_prices(db: &mut Db<'_>, select: Sql) -> Result<Vec<(Spent, Sum)>> {
    let all: Vec<Spent> = db.all(select).await?;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let prices = prices::load(db).await?;
    Ok(all
        .into_iter()
        .map(|spent| {
            let sum = Sum::of(&spent.spend, &prices);
            (spent, sum)
        })
        .collect())
}

pub async fn total(db: &mut Db<'_>, which: Sql) -> Result<Sum> {
    Ok(by_thread(db, which).await?.iter().map(|(_, sum)| sum).sum())
}

/// Returns the part of those rows that was for this PR or, with `None`, for no PR.
#[boxed]
pub async fn for_pr(db: &mut Db<'_>, pr: Option<&PrId>, which: Sql) -> Result<Sum> {
    let all = priced(db, which).await?;
    let prs = PrsOfThreads::load(db, all.iter().map(|(spent, _)| &spent.thread_id).collect()).await?;
    let is_for_it = |spent: &Spent| prs.for_spent(spent).map(|found| &found.id) == pr;
    Ok(all.iter().filter(|(spent, _)| is_for_it(spent)).map(|(_, sum)| sum).sum())
}

pub struct PrsOfThreads(HashMap<ThreadId, Vec<PullRequest>>);

struct Link(ThreadId, PullRequest);

impl FromRow for Link {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self(row.get("thread_id")?, PullRequest::from_row(row)?))
    }
}

impl PrsOfThreads {
    pub async fn load(db: &mut Db<'_>, threads: Vec<&ThreadId>) -> Result<Self> {
        let mut all: HashMap<_, _> = threads.into_iter().map(|id| (id.clone(), Vec::new())).collect();
        for ids in all.keys().cloned().collect::<Vec<_>>().chunks(CHUNK) {
            let select = sql!("SELECT tp.thread_id, ").then(sql!(prs::COLUMNS)).then(sql!(
                " FROM thread_prs tp JOIN prs p ON p.id = tp.pr_id WHERE tp.thread_id IN (?) AND tp.detached = 0 ORDER BY tp.seq",
                ids
            ));
            for Link(thread, pr) in db.all(select).await? {
                all.entry(thread).or_default().push(pr);
            }
        }
        Ok(Self(all))
    }

    pub fn of(&self, thread: &ThreadId) -> &[PullRequest] {
        self.0.get(thread).map_or(&[], Vec::as_slice)
    }

    pub fn for_spent(&self, spent: &Spent) -> Option<&PullRequest> {
        pr_at(self.of(&spent.thread_id), spent.spend.at)
    }
}
