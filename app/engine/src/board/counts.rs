//! The figures of the board, of a crew and of the sidebar.

use std::collections::HashMap;

use crewdeck_model::board::Shelf;
use crewdeck_model::id::ThreadId;
use crewdeck_model::pr::Readiness;

use crate::Result;
use crate::store::{Db, Sql};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// These count threads on the board.
    pub active: u64,
    pub unheard: u64,
    pub running: u64,
    /// Threads on the board that need attention. Those that need it for one PR count once.
    pub attention: u64,
    /// These count PRs, as the queue does.
    pub review: u64,
    pub merge: u64,
    pub held: u64,
    /// PRs whose verdict is not known, and threads of which it is not known whether they have one.
    pub unknown: u64,
    pub settled: u64,
    pub trashed: u64,
}

/// Which threads to count, by conditions on `board_rows b`.
pub enum Scope {
    All,
    /// The conditions name only the repository and the owner, which `board_counts` has too.
    Filtered(Sql),
    Searched(Sql),
}

pub async fn count(db: &mut Db<'_>, scope: Scope) -> Result<Counts> {
    let select = match scope {
        Scope::All => {
            from_totals(db, sql!(""), sql!("SELECT '', NULL, readiness, 0, 0, 0, n FROM pr_counts"))
        }
        Scope::Filtered(narrowing) => {
            from_totals(db, narrowing.clone(), prs_of(sql!("''"), sql!("board_rows"), narrowing))
        }
        Scope::Searched(narrowing) => from_rows(db, sql!("''"), narrowing),
    };
    Ok(tally(db, select).await?.into_values().next().unwrap_or_default())
}

/// Counts the workers of each lead, by the lead's id.
pub async fn count_crews(db: &mut Db<'_>, leads: &[ThreadId]) -> Result<HashMap<String, Counts>> {
    let select = from_rows(db, sql!("b.live_lead_id"), sql!(" AND b.live_lead_id IN (?)", leads));
    tally(db, select).await
}

/// A condition on `board_rows b`. While the store fails, only a thread's own trouble is known.
pub fn needs_attention(db: &Db<'_>) -> Sql {
    sql!("b.shelf = 'active' AND b.attention_for IS NOT NULL")
        .then_if(db.as_of().store_failure.is_some(), sql!(" AND b.attention_for = b.thread_id"))
}

/// A condition on `board_rows b`: the thread has a PR that is counted under one of these.
pub fn has_pr(db: &Db<'_>, readiness: &[Readiness]) -> Sql {
    sql!(
        "b.shelf <> 'trashed' AND EXISTS (SELECT 1 FROM thread_prs tp JOIN pr_verdicts v ON v.pr_id = tp.pr_id \
            WHERE tp.thread_id = b.thread_id AND tp.detached = 0 AND v.readiness IN (?))",
        readiness
    )
    .then_if(db.as_of().store_failure.is_some(), sql!(" AND 1 = 0"))
}

/// Selects tallies, and takes those of threads from `board_counts`.
fn from_totals(db: &Db<'_>, narrowing: Sql, prs: Sql) -> Sql {
    // With a GROUP BY, SQLite would sort these rows, which its index has in order.
    let attention = attention_of(db, sql!("''"), sql!("board_rows")).then(narrowing.clone());
    union(threads_of(sql!("''"), sql!("board_counts"), narrowing), attention, prs)
}

/// Selects tallies for each value of the expression `part`. The rows are picked once, since a search reads them all.
fn from_rows(db: &Db<'_>, part: Sql, narrowing: Sql) -> Sql {
    let picked = || sql!("picked");
    let tallies = union(
        threads_of(part.clone(), picked(), sql!("")),
        attention_of(db, part.clone(), picked()).then(sql!(" GROUP BY 1")),
        prs_of(part, picked(), sql!("")),
    );
    sql!(
        "WITH picked AS MATERIALIZED (SELECT thread_id, live_lead_id, shelf, running, unheard, pr_unknown, \
             attention_for, n FROM board_rows b WHERE 1 = 1"
    )
    .then(narrowing)
    .then(sql!(") "))
    .then(tallies)
}

fn union(threads: Sql, attention: Sql, prs: Sql) -> Sql {
    threads.then(sql!(" UNION ALL ")).then(attention).then(sql!(" UNION ALL ")).then(prs)
}

fn threads_of(part: Sql, table: Sql, narrowing: Sql) -> Sql {
    sql!("SELECT ")
        .then(part)
        .then(sql!(" AS part, shelf, CAST(NULL AS TEXT) AS readiness, running, unheard, pr_unknown, "))
        .then(sql!("CAST(SUM(n) AS BIGINT) AS n FROM "))
        .then(table)
        .then(sql!(" b WHERE n > 0"))
        .then(narrowing)
        .then(sql!(" GROUP BY 1, 2, 4, 5, 6"))
}

fn attention_of(db: &Db<'_>, part: Sql, table: Sql) -> Sql {
    sql!("SELECT ")
        .then(part)
        .then(sql!(", NULL, NULL, 0, 0, 0, COUNT(DISTINCT b.attention_for) FROM "))
        .then(table)
        .then(sql!(" b WHERE "))
        .then(needs_attention(db))
}

/// A CROSS JOIN makes SQLite begin with the threads. It would otherwise go through every PR to find a few.
fn prs_of(part: Sql, table: Sql, narrowing: Sql) -> Sql {
    sql!("SELECT ")
        .then(part)
        .then(sql!(", NULL, v.readiness, 0, 0, 0, COUNT(DISTINCT v.pr_id) FROM "))
        .then(table)
        .then(sql!(
            " b CROSS JOIN thread_prs tp JOIN pr_verdicts v ON v.pr_id = tp.pr_id \
             WHERE tp.thread_id = b.thread_id AND tp.detached = 0 AND b.shelf <> 'trashed'"
        ))
        .then(narrowing)
        .then(sql!(" GROUP BY 1, 3"))
}

row_struct! {
    /// It counts the threads on a shelf, the PRs of a readiness, or with neither, what needs attention.
    struct Tally {
        part: String,
        shelf: Option<Shelf>,
        readiness: Option<Readiness>,
        running: bool,
        unheard: bool,
        pr_unknown: bool,
        n: u64,
    }
}

/// Adds up the selected tallies, by part.
async fn tally(db: &mut Db<'_>, select: Sql) -> Result<HashMap<String, Counts>> {
    let is_failing = db.as_of().store_failure.is_some();
    let mut counts = HashMap::<String, Counts>::new();
    for tally in db.all::<Tally>(select).await? {
        let counts = counts.entry(tally.part.clone()).or_default();
        match (tally.shelf, tally.readiness) {
            (Some(shelf), _) => counts.add_threads(shelf, &tally),
            (_, Some(_)) if is_failing => counts.add_prs(Readiness::Stale, tally.n),
            (_, Some(readiness)) => counts.add_prs(readiness, tally.n),
            (None, None) => counts.attention = tally.n,
        }
    }
    Ok(counts)
}

impl Counts {
    fn add_threads(&mut self, shelf: Shelf, tally: &Tally) {
        let when = |condition: bool| if condition { tally.n } else { 0 };
        match shelf {
            Shelf::Settled => self.settled += tally.n,
            Shelf::Trashed => self.trashed += tally.n,
            Shelf::Active => {
                self.active += tally.n;
                self.running += when(tally.running);
                self.unheard += when(tally.unheard);
                self.unknown += when(tally.pr_unknown);
            }
        }
    }

    fn add_prs(&mut self, readiness: Readiness, n: u64) {
        match readiness {
            Readiness::ToReview => self.review += n,
            Readiness::ToMerge => self.merge += n,
            Readiness::Held => self.held += n,
            Readiness::Unknown | Readiness::Stale => self.unknown += n,
            Readiness::Broken | Readiness::Waiting => {}
        }
    }
}
