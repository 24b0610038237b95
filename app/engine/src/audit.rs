//! Who did what. An entry commits with the change that it tells of.

use crewdeck_model::Time;
use crewdeck_model::id::PersonId;
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::person::Need;
use crewdeck_model::text::quoted;
use crewdeck_model::thread::Thread;

use crate::store::{Sql, Tx};
use crate::{Caller, Engine, Page, PageRequest, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Topic {
    Watch,
    Thread,
    Worktree,
    Sharing,
    People,
    Access,
    Settings,
}

pub const TOPICS: [&str; 7] = ["watch", "thread", "worktree", "sharing", "people", "access", "settings"];

row_struct! {
    #[derive(Debug, Clone)]
    pub struct AuditEntry {
        pub seq: i64,
        /// `None` for the automatic pass and the operator's command line.
        pub person: Option<String>,
        pub topic: String,
        pub words: String,
        pub created_at: Time,
    }
}

/// `words` follow the person's name.
pub(crate) async fn record(
    tx: &mut Tx<'_>,
    by: Option<&PersonId>,
    topic: Topic,
    words: String,
) -> Result<()> {
    let seq = tx.next_seq();
    tx.announce();
    tx.run(sql!(
        "INSERT INTO audit (seq, person_id, topic, words, created_at) VALUES (?, ?, ?, ?, ?)",
        seq,
        by.cloned(),
        TOPICS[topic as usize],
        words,
        tx.now
    ))
    .await
    .map(drop)
}

/// A thread by its title and its id, since titles change.
pub(crate) fn named(thread: &Thread) -> String {
    format!("{} ({})", quoted(&thread.title, TITLE_CHARS), thread.id)
}

pub(crate) fn select() -> Sql {
    sql!(
        "SELECT a.seq, p.name AS person, a.topic, a.words, a.created_at FROM audit a LEFT JOIN people p ON p.id = a.person_id WHERE 1 = 1"
    )
}

impl Engine {
    /// Newest first.
    pub async fn audit(
        &self,
        caller: &Caller,
        topic: Option<String>,
        page: PageRequest,
    ) -> Result<Page<AuditEntry>> {
        caller.require(Need::Admin, "read the audit trail")?;
        let entries = self
            .read()
            .await?
            .all(select().filter(" AND a.topic = ?", topic).then(page.newest_first("a.seq")))
            .await?;
        Ok(page.cut(entries, |entry: &AuditEntry| entry.seq))
    }
}
