//! The board: one page of threads and the figures above it, from a fixed number of queries.

mod projection;

use std::collections::{BTreeSet, HashMap};

use crewdeck_model::board::{Shelf, Show, Standing};
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::SEARCH_CHARS;
use crewdeck_model::pr::PrRef;
use crewdeck_model::thread::Thread;

pub(crate) use self::projection::{catch_up, project, try_to_catch_up};
use crate::store::{Db, FromRow, Row, Sql, like};
use crate::{Caller, Engine, Error, Result, history, threads};

pub const PAGE_ROWS: u64 = 50;
const SETTLED_SHOWN: u64 = 5;

#[derive(Debug, Clone, Default)]
pub struct BoardFilter {
    pub search: String,
    pub repo: Option<String>,
    pub person: Option<String>,
    /// `None` for everything that is not settled.
    pub show: Option<Show>,
    /// From 0.
    pub page: u64,
}

pub struct Board {
    pub groups: Vec<Group>,
    /// How many threads match, on all pages.
    pub matching: u64,
    /// The page that is shown: the last one, when the filter asks for one past it.
    pub page: u64,
    pub counts: Counts,
    /// The few that settled last.
    pub settled: Vec<Thread>,
    pub repos: BTreeSet<String>,
    pub people: BTreeSet<String>,
}

pub struct Group {
    /// `None` for threads without a live lead.
    pub lead: Option<Crew>,
    pub threads: Vec<Thread>,
}

pub struct Crew {
    pub lead: Thread,
    /// Of all its workers, whatever the filter and the page.
    pub workers: Counts,
}

/// All but `settled` and `trashed` count threads that are on the board.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub active: u64,
    pub attention: u64,
    pub unheard: u64,
    pub review: u64,
    pub merge: u64,
    pub running: u64,
    pub settled: u64,
    pub trashed: u64,
}

impl Engine {
    pub async fn board(&self, caller: &Caller, filter: &BoardFilter) -> Result<Board> {
        try_to_catch_up(self).await;
        let narrowing = searching(caller, &filter.search)?
            .filter(" AND b.repo = ?", filter.repo.clone())
            .filter(" AND b.owner = ?", filter.person.clone());
        let mut db = self.read_with_others();

        let counted = if filter.search.trim().is_empty() { "board_counts" } else { "board_rows" };
        let counts = tallies(&mut db, "''", counted, narrowing.clone())
            .await?
            .into_values()
            .next()
            .unwrap_or_default();
        let (shown, matching) = counts.of(filter.show);
        let page = filter.page.min(matching.saturating_sub(1) / PAGE_ROWS);
        let rows = listing(&mut db, shown, narrowing.clone(), PAGE_ROWS, page * PAGE_ROWS).await?;
        let settled = listing(&mut db, counts.of(Some(Show::Settled)).0, narrowing, SETTLED_SHOWN, 0).await?;
        let facets: Vec<(String, String)> =
            db.all(sql!("SELECT DISTINCT repo, owner FROM board_counts WHERE n > 0")).await?;
        let (repos, people): (BTreeSet<_>, _) = facets.into_iter().unzip();
        let in_crews = !matches!(filter.show, Some(Show::Settled | Show::Trash));
        Ok(Board {
            groups: group(&mut db, caller, rows, in_crews).await?,
            matching,
            page,
            counts,
            settled: settled.into_iter().map(|row| row.thread.seen_by(&caller.id)).collect(),
            repos: repos.into_iter().filter(|repo| !repo.is_empty()).collect(),
            people,
        })
    }
}

/// Conditions on `board_rows b`: every word must be found, in a thread's facts or in what the caller
/// may read of its history. A pasted PR URL finds that PR.
pub(crate) fn searching(caller: &Caller, search: &str) -> Result<Sql> {
    let found = |word: &str| match PrRef::from_url(word) {
        Ok(pr) => sql!(" AND b.search LIKE ? ESCAPE '\\'", like(&(pr.url() + " ").to_lowercase())),
        Err(_) => sql!(" AND (b.search LIKE ? ESCAPE '\\' OR b.thread_id IN (", like(&word.to_lowercase()))
            .then(history::threads_saying(caller, word))
            .then(sql!("))")),
    };
    Ok(Sql::join(checked_search(search)?.split_whitespace().map(found), ""))
}

pub(crate) fn checked_search(search: &str) -> Result<&str> {
    match search.chars().count() <= SEARCH_CHARS {
        true => Ok(search),
        false => Err(Error::Invalid(format!(
            "The search is too long: the limit is {SEARCH_CHARS} characters. Use fewer words."
        ))),
    }
}

/// Which rows a view has, and their order.
struct View {
    condition: &'static str,
    order: &'static str,
}

impl Counts {
    fn of(&self, show: Option<Show>) -> (View, u64) {
        let on_board =
            |condition| View { condition, order: " ORDER BY b.tier, b.crew_place, b.urgency, b.place" };
        let shelved = |condition| View { condition, order: " ORDER BY b.shelved_at DESC, b.place DESC" };
        match show {
            None => (on_board("b.shelf = 'active'"), self.active),
            Some(Show::Attention) => {
                (on_board("b.shelf = 'active' AND b.standing = 'attention'"), self.attention)
            }
            Some(Show::Review) => (on_board("b.shelf = 'active' AND b.standing = 'review'"), self.review),
            Some(Show::Merge) => (on_board("b.shelf = 'active' AND b.standing = 'merge'"), self.merge),
            Some(Show::Running) => (on_board("b.shelf = 'active' AND b.running = 1"), self.running),
            Some(Show::Settled) => (shelved("b.shelf = 'settled'"), self.settled),
            Some(Show::Trash) => (shelved("b.shelf = 'trashed'"), self.trashed),
        }
    }

    fn add(&mut self, tally: &Tally) {
        let when = |condition: bool| if condition { tally.n } else { 0 };
        self.settled += when(tally.shelf == Shelf::Settled);
        self.trashed += when(tally.shelf == Shelf::Trashed);
        if tally.shelf == Shelf::Active {
            self.active += tally.n;
            self.attention += when(tally.standing == Standing::Attention);
            self.review += when(tally.standing == Standing::Review);
            self.merge += when(tally.standing == Standing::Merge);
            self.running += when(tally.running);
            self.unheard += when(tally.unheard);
        }
    }
}

row_struct! {
    struct Tally {
        part: String,
        shelf: Shelf,
        standing: Standing,
        running: bool,
        unheard: bool,
        n: u64,
    }
}

/// The counts for each value of the expression `part`.
async fn tallies(
    db: &mut Db<'_>,
    part: &'static str,
    table: &'static str,
    narrowing: Sql,
) -> Result<HashMap<String, Counts>> {
    let select = sql!("SELECT ")
        .then(sql!(part))
        .then(sql!(" AS part, shelf, standing, running, unheard, CAST(SUM(n) AS BIGINT) AS n FROM "));
    let query = select
        .then(sql!(table))
        .then(sql!(" b WHERE n > 0"))
        .then(narrowing)
        .then(sql!(" GROUP BY 1, 2, 3, 4, 5"));
    let mut counts = HashMap::<_, Counts>::new();
    for tally in db.all::<Tally>(query).await? {
        counts.entry(tally.part.clone()).or_default().add(&tally);
    }
    Ok(counts)
}

struct Listed {
    thread: Thread,
    crew_id: String,
}

impl FromRow for Listed {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { thread: Thread::from_row(row)?, crew_id: row.get("crew_id")? })
    }
}

async fn listing(
    db: &mut Db<'_>,
    view: View,
    narrowing: Sql,
    limit: u64,
    offset: u64,
) -> Result<Vec<Listed>> {
    let page = sql!(" JOIN (SELECT * FROM board_rows b WHERE ")
        .then(sql!(view.condition))
        .then(narrowing)
        .then(sql!(view.order));
    let page =
        page.then(sql!(" LIMIT ? OFFSET ?) b ON b.thread_id = t.id", limit, offset)).then(sql!(view.order));
    db.all(threads::select_with("b.crew_id, ").then(page)).await
}

/// A crew's lead heads it also when the lead itself is settled, filtered out or on an earlier page.
async fn group(db: &mut Db<'_>, caller: &Caller, rows: Vec<Listed>, in_crews: bool) -> Result<Vec<Group>> {
    let crew_of = |row: &Listed| {
        Some(ThreadId::from(row.crew_id.clone())).filter(|id| in_crews && !id.as_str().is_empty())
    };
    let lead_ids = Vec::from_iter(rows.iter().filter_map(crew_of).collect::<BTreeSet<_>>());
    let mut leads: HashMap<_, _> =
        threads::load(db, &lead_ids).await?.into_iter().map(|lead| (lead.id.clone(), lead)).collect();
    let workers = tallies(
        db,
        "live_lead_id",
        "board_rows",
        sql!(" AND b.shelf = 'active' AND b.live_lead_id IN (?)", lead_ids),
    )
    .await?;

    let mut groups: Vec<Group> = Vec::new();
    for row in rows {
        let crew = crew_of(&row);
        if groups.last().is_none_or(|group| group.lead.as_ref().map(|crew| &crew.lead.id) != crew.as_ref()) {
            let lead = crew.as_ref().and_then(|id| {
                Some(Crew {
                    lead: leads.remove(id)?.seen_by(&caller.id),
                    workers: workers.get(id.as_str()).copied().unwrap_or_default(),
                })
            });
            groups.push(Group { lead, threads: Vec::new() });
        }
        if let Some(group) = groups.last_mut().filter(|_| crew.as_ref() != Some(&row.thread.id)) {
            group.threads.push(row.thread.seen_by(&caller.id));
        }
    }
    Ok(groups)
}
