//! Keeps `board_rows` and `board_counts` equal to what the model's rules say of each thread.

use std::collections::{BTreeSet, HashMap};

use crewdeck_model::Time;
use crewdeck_model::board::{Attention, Shelf};
use crewdeck_model::id::{ThreadId, WorktreeId};
use crewdeck_model::thread::Thread;

use crate::Result;
use crate::store::tables::threads;
use crate::store::{CHUNK, Tx};

/// The board's order: what is pinned, then whatever needs attention, and within each, crews before lone threads.
mod tier {
    pub const PINNED: i64 = -1;
    pub const URGENT_CREW: i64 = 0;
    pub const URGENT_ALONE: i64 = 1;
    pub const CREW: i64 = 2;
    pub const ALONE: i64 = 3;
}

row_struct! {
    #[derive(Debug, Clone, PartialEq)]
    struct BoardRow {
        thread_id: ThreadId,
        shelf: Shelf,
        attention_for: Option<String>,
        pinned: bool,
        running: bool,
        unheard: bool,
        pr_unknown: bool,
        repo: String,
        owner: String,
        live_lead_id: Option<ThreadId>,
        crew_id: String,
        tier: i64,
        crew_place: i64,
        urgency: i64,
        place: i64,
        shelved_at: Time,
        search: String,
        valid_until: Option<Time>,
    }
}

/// Returns the worktrees of these threads.
pub async fn update(tx: &mut Tx<'_>, mut threads: BTreeSet<ThreadId>) -> Result<BTreeSet<WorktreeId>> {
    // A lead stays on the board while it has a worker there, so a change can climb through several leads.
    let mut affected = Affected::default();
    while !threads.is_empty() {
        place(tx, &threads.into_iter().collect::<Vec<_>>(), &mut affected).await?;
        threads = std::mem::take(&mut affected.leads);
    }
    for crew in affected.crews.iter().filter(|crew| !crew.is_empty()) {
        let (pinned, urgent): (Option<bool>, u64) = tx
            .one(sql!("SELECT MAX(pinned), COUNT(attention_for) FROM board_rows WHERE crew_id = ? AND shelf = 'active'", crew))
            .await?;
        let tier = match (pinned, urgent) {
            (Some(true), _) => tier::PINNED,
            (_, 0) => tier::CREW,
            _ => tier::URGENT_CREW,
        };
        tx.run(sql!("UPDATE board_rows SET tier = ? WHERE crew_id = ? AND tier <> ?", tier, crew, tier))
            .await?;
    }
    Ok(affected.worktrees)
}

#[derive(Default)]
struct Affected {
    leads: BTreeSet<ThreadId>,
    crews: BTreeSet<String>,
    worktrees: BTreeSet<WorktreeId>,
}

async fn place(tx: &mut Tx<'_>, ids: &[ThreadId], affected: &mut Affected) -> Result<()> {
    for ids in ids.chunks(CHUNK) {
        let stored: Vec<BoardRow> =
            tx.all(sql!("SELECT * FROM board_rows WHERE thread_id IN (?)", ids)).await?;
        let stored: HashMap<_, _> = stored.iter().map(|row| (&row.thread_id, row)).collect();
        for thread in threads::load(tx, ids).await? {
            affected.worktrees.extend(thread.worktree.as_ref().map(|worktree| worktree.id.clone()));
            let old = stored.get(&thread.id).copied();
            let new = BoardRow::of(&thread, old, tx.now);
            if old == Some(&new) {
                continue;
            }
            for row in old.into_iter().chain([&new]) {
                affected.leads.extend(row.live_lead_id.clone());
                affected.crews.insert(row.crew_id.clone());
            }
            if let Some(old) = old {
                old.count(tx, -1).await?;
                tx.run(sql!("DELETE FROM board_rows WHERE thread_id = ?", old.thread_id)).await?;
            }
            new.count(tx, 1).await?;
            new.insert(tx).await?;
        }
    }
    Ok(())
}

impl BoardRow {
    fn of(thread: &Thread, old: Option<&Self>, now: Time) -> Self {
        let shelf = Shelf::of(thread, now);
        let attention_for = Attention::of(thread).map(|attention| match attention {
            Attention::Pr(pr) => pr.to_string(),
            Attention::Thread => thread.id.to_string(),
        });
        let urgent = attention_for.is_some();
        let heads_crew = thread.leads_active_workers;
        let lead = thread.lead.as_ref().filter(|lead| lead.is_live());
        let (crew_id, crew_seq) = match lead {
            _ if heads_crew => (thread.id.to_string(), thread.seq),
            Some(lead) => (lead.id.to_string(), lead.seq),
            None => (String::new(), 0),
        };
        Self {
            thread_id: thread.id.clone(),
            shelf,
            attention_for,
            pr_unknown: shelf == Shelf::Active && thread.why_pr_is_unknown().is_some(),
            pinned: thread.pinned,
            running: thread.is_running(now),
            unheard: thread.is_unheard(),
            repo: thread.repo().unwrap_or_default(),
            owner: thread.owner.clone(),
            live_lead_id: lead.map(|lead| lead.id.clone()),
            tier: match (crew_id.is_empty(), urgent) {
                (true, _) if thread.pinned => tier::PINNED,
                (true, true) => tier::URGENT_ALONE,
                (true, false) => tier::ALONE,
                // `update` settles it, for the whole crew at once.
                (false, _) => old.filter(|old| old.crew_id == crew_id).map_or(tier::CREW, |old| old.tier),
            },
            crew_id,
            crew_place: -crew_seq,
            urgency: match (thread.pinned, urgent) {
                _ if heads_crew => 0,
                (true, true) => 1,
                (true, false) => 2,
                (false, true) => 3,
                (false, false) => 4,
            },
            place: -thread.seq,
            shelved_at: match old {
                Some(old) if old.shelf == shelf => old.shelved_at,
                // Old sessions arrive settled, and in no order.
                None if shelf == Shelf::Settled => thread.created_at,
                _ => now,
            },
            search: search_text(thread),
            valid_until: thread.next_change(now),
        }
    }

    async fn count(&self, tx: &mut Tx<'_>, by: i64) -> Result<()> {
        tx.run(sql!(
            "INSERT INTO board_counts (shelf, pr_unknown, running, unheard, repo, owner, n) \
             VALUES (?, ?, ?, ?, ?, ?, ?) \
             ON CONFLICT (shelf, pr_unknown, running, unheard, repo, owner) DO UPDATE \
                 SET n = board_counts.n + excluded.n",
            self.shelf,
            self.pr_unknown,
            self.running,
            self.unheard,
            self.repo,
            self.owner,
            by
        ))
        .await
        .map(drop)
    }

    async fn insert(&self, tx: &mut Tx<'_>) -> Result<()> {
        tx.run(sql!(
            "INSERT INTO board_rows (thread_id, shelf, attention_for, pr_unknown, running, unheard, repo, \
                 owner, live_lead_id, crew_id, tier, crew_place, urgency, place, shelved_at, search, \
                 valid_until, pinned) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            self.thread_id,
            self.shelf,
            self.attention_for,
            self.pr_unknown,
            self.running,
            self.unheard,
            self.repo,
            self.owner,
            self.live_lead_id,
            self.crew_id,
            self.tier,
            self.crew_place,
            self.urgency,
            self.place,
            self.shelved_at,
            self.search,
            self.valid_until,
            self.pinned
        ))
        .await
        .map(drop)
    }
}

/// In lower case here, since the two databases disagree about letters outside ASCII.
fn search_text(thread: &Thread) -> String {
    let pr = thread.pr.as_ref().map(|pr| {
        let title = pr.last_known().map(|status| status.title.as_str()).unwrap_or_default();
        format!("{} {} {title}", pr.reference, pr.reference.url())
    });
    format!(
        "{} {} {} {} ",
        thread.id,
        thread.title,
        thread.branch().unwrap_or_default(),
        pr.unwrap_or_default()
    )
    .to_lowercase()
}
