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
    let (table, narrowing, prs) = match scope {
        Scope::All => {
            (sql!("board_counts"), sql!(""), sql!("SELECT '', NULL, readiness, 0, 0, 0, n FROM pr_counts"))
        }
        Scope::Filtered(narrowing) => {
            (sql!("board_counts"), narrowing.clone(), prs_of(sql!("''"), narrowing))
        }
        Scope::Searched(narrowing) => (sql!("board_rows"), narrowing.clone(), prs_of(sql!("''"), narrowing)),
    };
    Ok(tally(db, sql!("''"), table, narrowing, prs).await?.into_values().next().unwrap_or_default())
}

/// Counts the workers of each lead, by the lead's id.
pub async fn count_crews(db: &mut Db<'_>, leads: &[ThreadId]) -> Result<HashMap<String, Counts>> {
    let workers = || sql!(" AND b.live_lead_id IN (?)", leads);
    let on_board = workers().then(sql!(" AND b.shelf = 'active'"));
    tally(db, sql!("b.live_lead_id"), sql!("board_rows"), on_board, prs_of(sql!("b.live_lead_id"), workers()))
        .await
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

fn prs_of(part: Sql, narrowing: Sql) -> Sql {
    let from = sql!(
        ", NULL, v.readiness, 0, 0, 0, COUNT(DISTINCT v.pr_id) FROM board_rows b \
         JOIN thread_prs tp ON tp.thread_id = b.thread_id JOIN pr_verdicts v ON v.pr_id = tp.pr_id \
         WHERE tp.detached = 0 AND b.shelf <> 'trashed'"
    );
    sql!("SELECT ").then(part).then(from).then(narrowing).then(sql!(" GROUP BY 1, 3"))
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

/// Returns the counts for each value of the expression `part`.
async fn tally(
    db: &mut Db<'_>,
    part: Sql,
    table: Sql,
    narrowing: Sql,
    prs: Sql,
) -> Result<HashMap<String, Counts>> {
    let select = || sql!("SELECT ").then(part.clone());
    let threads = select()
        .then(sql!(" AS part, shelf, CAST(NULL AS TEXT) AS readiness, running, unheard, pr_unknown, "))
        .then(sql!("CAST(SUM(n) AS BIGINT) AS n FROM "))
        .then(table)
        .then(sql!(" b WHERE n > 0"))
        .then(narrowing.clone())
        .then(sql!(" GROUP BY 1, 2, 4, 5, 6"));
    let attention = select()
        .then(sql!(", NULL, NULL, 0, 0, 0, COUNT(DISTINCT b.attention_for) FROM board_rows b WHERE "))
        .then(needs_attention(db))
        .then(narrowing)
        .then(sql!(" GROUP BY 1"));
    let all = threads.then(sql!(" UNION ALL ")).then(attention).then(sql!(" UNION ALL ")).then(prs);

    let is_failing = db.as_of().store_failure.is_some();
    let mut counts = HashMap::<String, Counts>::new();
    for tally in db.all::<Tally>(all).await? {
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
