//! The `audit` table: who did what. An entry commits with the change that it tells of.

use crewdeck_model::id::PersonId;
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::text::quoted;
use crewdeck_model::thread::Thread;

use crate::Result;
use crate::store::Tx;

#[derive(Debug, Clone, Copy)]
pub enum Topic {
    Watch,
    Thread,
    Worktree,
    Sharing,
    People,
    Access,
    Settings,
}

pub const TOPICS: [&str; 7] = ["watch", "thread", "worktree", "sharing", "people", "access", "settings"];

/// `words` follow the person's name.
pub async fn record(tx: &mut Tx<'_>, by: Option<&PersonId>, topic: Topic, words: String) -> Result<()> {
    let seq = tx.next_seq();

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
pub fn named(thread: &Thread) -> String {
    format!("{} ({})", quoted(&thread.title, TITLE_CHARS), thread.id)
}
