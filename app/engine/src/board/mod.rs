//! The board: one page of threads and the figures above it, from a fixed number of queries.

mod counts;

use std::collections::{BTreeSet, HashMap};

use crewdeck_model::board::Show;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::limits::SEARCH_CHARS;
use crewdeck_model::pr::{PrRef, Readiness, Turn};
use crewdeck_model::repo::distinct_names;
use crewdeck_model::thread::Thread;

pub use self::counts::Counts;
use self::counts::Scope;
use crate::cost::{self, ThreadCost};
use crate::store::tables::threads;
use crate::store::{Db, FromRow, Row, Sql, like};
use crate::{Caller, Engine, Error, Result, boxed, steps};

pub const PAGE_ROWS: u64 = 50;
const SETTLED_SHOWN: u64 = 5;

#[derive(Debug, Clone, Default)]
pub struct BoardFilter {
    pub search: String,
    pub repo: Option<String>,
    pub person: Option<String>,
    /// `None` for everything that is not settled.
    pub show: Option<Show>,
    /// The first page is 0.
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
    pub repos: Vec<String>,
    pub people: BTreeSet<String>,
    /// For each stuck PR that a thread on the page could fix, the caller's thread to which its failure can be sent.
    pub stuck_workers: HashMap<PrId, ThreadId>,
    pub costs: HashMap<ThreadId, ThreadCost>,
}

pub struct Group {
    /// `None` for threads without a live lead.
    pub lead: Option<Crew>,
    pub threads: Vec<Thread>,
}

pub struct Crew {
    pub lead: Thread,
    /// These count all of the lead's workers, whatever the filter and the page.
    pub workers: Counts,
}

impl Engine {
    #[boxed]
    pub async fn board(&self, caller: &Caller, filter: &BoardFilter) -> Result<Board> {
        self.services.store.try_to_catch_up().await;
        let narrowing = searching(caller, &filter.search)?
            .then_unless_null(sql!(" AND LOWER(b.repo) = LOWER(?)", filter.repo))
            .then_unless_null(sql!(" AND b.owner = ?", filter.person));
        let mut db = self.read_with_others();
        let is_search = !filter.search.trim().is_empty();
        let narrowing = if is_search { by_id_if_few(&mut db, narrowing).await? } else { narrowing };

        let scope = if is_search {
            Scope::Searched(narrowing.clone())
        } else if filter.repo.is_some() || filter.person.is_some() {
            Scope::Filtered(narrowing.clone())
        } else {
            Scope::All
        };
        let counts = counts::count(&mut db, scope).await?;
        let shown = View::of(&db, filter.show).narrowed(narrowing.clone());
        let matching = match filter.show {
            None => counts.active,
            Some(Show::Running) => counts.running,
            Some(Show::Settled) => counts.settled,
            Some(Show::Trash) => counts.trashed,
            // These figures count PRs, which threads can share.
            Some(Show::Attention | Show::Review | Show::Merge) => {
                let select = sql!("SELECT COUNT(*) FROM board_rows b WHERE ").then(shown.condition.clone());
                db.one::<(u64,)>(select).await?.0
            }
        };
        let page = filter.page.min(matching.saturating_sub(1) / PAGE_ROWS);
        let rows = listing(&mut db, shown, PAGE_ROWS, page * PAGE_ROWS).await?;
        let own_prs = rows
            .iter()
            .filter(|row| row.thread.owner_id == caller.id && row.thread.obstacle_to_runs().is_none())
            .filter_map(|row| row.thread.pr.as_ref());
        let broken = own_prs.filter(|pr| pr.verdict().is_some_and(|verdict| verdict.turn() == Turn::Agent));
        let broken: Vec<_> = broken.map(|pr| pr.id.clone()).collect();
        let in_crews = !matches!(filter.show, Some(Show::Settled | Show::Trash));
        let groups = group(&mut db, caller, rows, in_crews).await?;
        let mut settled = Vec::new();
        if counts.settled > 0 {
            let view = View::of(&db, Some(Show::Settled)).narrowed(narrowing);
            settled = listing(&mut db, view, SETTLED_SHOWN, 0).await?;
        }
        let facets: Vec<(String, String, u64)> = db
            .all(sql!(
                "SELECT repo, owner, CAST(SUM(n) AS BIGINT) FROM board_counts WHERE n > 0 GROUP BY 1, 2"
            ))
            .await?;
        let listed =
            groups.iter().flat_map(|group| group.lead.iter().map(|crew| &crew.lead).chain(&group.threads));
        let listed: Vec<_> = listed.map(|thread| thread.id.clone()).collect();
        let costs = cost::of_threads(&mut db, caller, &listed).await?;
        let stuck_workers = self.stuck_workers(caller, &broken).await?;
        let repos =
            facets.iter().filter(|(repo, ..)| !repo.is_empty()).map(|(repo, _, n)| (repo.clone(), *n));
        Ok(Board {
            costs,
            stuck_workers,
            groups,
            matching,
            page,
            counts,
            settled: settled.into_iter().map(|row| row.thread.seen_by(&caller.id)).collect(),
            repos: distinct_names(repos),
            people: facets.into_iter().map(|(_, owner, _)| owner).collect(),
        })
    }
}

/// Conditions on `board_rows b`: every word must be found, in a thread's facts or in what the caller
/// may read of its history. A pasted PR URL finds that PR.
pub(crate) fn searching(caller: &Caller, search: &str) -> Result<Sql> {
    let found = |word: &str| match PrRef::from_url(word) {
        Ok(pr) => sql!(
            " AND b.thread_id IN (SELECT tp.thread_id FROM prs sp JOIN thread_prs tp ON tp.pr_id = sp.id \
                WHERE sp.repo_key = ? AND sp.number = ? AND tp.detached = 0)",
            pr.repo.key(),
            pr.number
        ),
        Err(_) => sql!(" AND (b.search LIKE ? ESCAPE '\\' OR b.thread_id IN (", like(&search_word(word)))
            .then(steps::search_index::threads_saying(caller, word))
            .then(sql!("))")),
    };
    Ok(checked_search(search)?.split_whitespace().map(found).fold(sql!(""), Sql::then))
}

/// A search reads every row and every conversation. Most find few threads, whose ids then spare the page's
/// other statements that work.
async fn by_id_if_few(db: &mut Db<'_>, narrowing: Sql) -> Result<Sql> {
    let select = sql!("SELECT b.thread_id FROM board_rows b WHERE 1 = 1").then(narrowing.clone());
    let found: Vec<ThreadId> = db.column(select.then(sql!(" LIMIT ?", PAGE_ROWS + 1))).await?;
    Ok(if found.len() as u64 <= PAGE_ROWS { sql!(" AND b.thread_id IN (?)", found) } else { narrowing })
}

/// Returns the word in lower case. A PR's number gets the space that follows it, so that `#1` is not `#10`.
pub(crate) fn search_word(word: &str) -> String {
    let is_number = word.rsplit_once('#').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    word.to_lowercase() + if is_number && PrRef::from_url(word).is_err() { " " } else { "" }
}

pub(crate) fn checked_search(search: &str) -> Result<&str> {
    if search.chars().count() <= SEARCH_CHARS {
        return Ok(search);
    }
    Err(Error::Invalid(format!(
        "The search is too long: the limit is {SEARCH_CHARS} characters. Use fewer words."
    )))
}

/// Which rows a view has, and their order.
struct View {
    condition: Sql,
    order: Sql,
}

impl View {
    fn of(db: &Db<'_>, show: Option<Show>) -> Self {
        let on_board =
            |condition| Self { condition, order: sql!(" ORDER BY b.tier, b.crew_place, b.urgency, b.place") };
        let shelved =
            |condition| Self { condition, order: sql!(" ORDER BY b.shelved_at DESC, b.place DESC") };
        match show {
            None => on_board(sql!("b.shelf = 'active'")),
            Some(Show::Attention) => on_board(counts::needs_attention(db)),
            Some(Show::Review) => on_board(counts::has_pr(db, &[Readiness::ToReview])),
            Some(Show::Merge) => on_board(counts::has_pr(db, &[Readiness::ToMerge])),
            Some(Show::Running) => on_board(sql!("b.shelf = 'active' AND b.running = 1")),
            Some(Show::Settled) => shelved(sql!("b.shelf = 'settled'")),
            Some(Show::Trash) => shelved(sql!("b.shelf = 'trashed'")),
        }
    }

    fn narrowed(self, narrowing: Sql) -> Self {
        Self { condition: self.condition.then(narrowing), ..self }
    }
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

async fn listing(db: &mut Db<'_>, view: View, limit: u64, offset: u64) -> Result<Vec<Listed>> {
    let page = sql!(" JOIN (SELECT * FROM board_rows b WHERE ").then(view.condition).then(view.order.clone());
    let page = page.then(sql!(" LIMIT ? OFFSET ?) b ON b.thread_id = t.id", limit, offset)).then(view.order);
    db.all(threads::select_with(sql!("b.crew_id, ")).then(page)).await
}

/// A crew's lead heads it also when the lead itself is filtered out or on an earlier page.
async fn group(db: &mut Db<'_>, caller: &Caller, rows: Vec<Listed>, in_crews: bool) -> Result<Vec<Group>> {
    let crew_of = |row: &Listed| {
        Some(ThreadId::from(row.crew_id.clone())).filter(|id| in_crews && !id.as_str().is_empty())
    };
    let lead_ids: Vec<_> = rows.iter().filter_map(crew_of).collect::<BTreeSet<_>>().into_iter().collect();
    let listed = rows.iter().map(|row| &row.thread).filter(|thread| lead_ids.contains(&thread.id));
    let mut leads: HashMap<_, _> = listed.map(|lead| (lead.id.clone(), lead.clone())).collect();
    let unlisted: Vec<_> = lead_ids.iter().filter(|id| !leads.contains_key(*id)).cloned().collect();
    if !unlisted.is_empty() {
        leads.extend(threads::load(db, &unlisted).await?.into_iter().map(|lead| (lead.id.clone(), lead)));
    }
    let workers = counts::count_crews(db, &lead_ids).await?;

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
        if crew.as_ref() != Some(&row.thread.id)
            && let Some(group) = groups.last_mut()
        {
            group.threads.push(row.thread.seen_by(&caller.id));
        }
    }
    Ok(groups)
}
