//! Finding threads by what was said. A search word holds no space, so it is in a turn exactly when it
//! is in one of that turn's words, and a thread's distinct words are far less to read than its turns.
//!
//! Words that masking hides are kept apart, for the owner alone. Otherwise a teammate could spell a
//! secret out, one search at a time.

use std::collections::HashSet;

use crewdeck_model::brief::redact;
use crewdeck_model::id::ThreadId;

use crate::store::{Sql, Store, Tx, like, tables};
use crate::{Caller, Result};

/// A word is distinct only within its piece, so that adding a turn costs the same in any thread.
const PIECE_BYTES: usize = 256 << 10;
const TURNS_AT_ONCE: usize = 100;

pub async fn add<'a>(tx: &mut Tx<'_>, thread: &ThreadId, turns: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut for_readers = Vec::new();
    let mut for_owner = Vec::new();
    for turn in turns {
        let masked = redact(turn);
        if masked != turn {
            let shown: HashSet<_> = masked.split_whitespace().collect();
            for_owner
                .extend(turn.split_whitespace().filter(|word| !shown.contains(word)).map(str::to_lowercase));
        }
        for_readers.push(masked.to_lowercase());
    }
    add_for(tx, thread, "readers", &for_readers).await?;
    add_for(tx, thread, "owner", &for_owner).await
}

async fn add_for(tx: &mut Tx<'_>, thread: &ThreadId, audience: &str, said: &[String]) -> Result<()> {
    if said.is_empty() {
        return Ok(());
    }
    let last = sql!(
        "SELECT piece, words FROM history_words WHERE thread_id = ? AND audience = ? \
         ORDER BY piece DESC LIMIT 1",
        thread,
        audience
    );
    let last: Option<(i64, String)> = tx.optional(last).await?;
    let mut known: HashSet<_> = last.iter().flat_map(|(_, stored)| stored.split(' ')).collect();
    let new: Vec<_> =
        said.iter().flat_map(|turn| turn.split_whitespace()).filter(|word| known.insert(word)).collect();
    if new.is_empty() {
        return Ok(());
    }
    let new = new.join(" ");
    match &last {
        Some((piece, stored)) if stored.len() < PIECE_BYTES => {
            tables::history::set_word_piece(tx, thread, *piece, &format!("{stored} {new}")).await
        }
        _ => tables::history::add_word_piece(tx, thread, audience, &new).await,
    }
}

pub async fn index_anew(tx: &mut Tx<'_>, thread: &ThreadId) -> Result<()> {
    tables::history::delete_words(tx, thread).await?;
    let mut after = 0_i64;
    loop {
        let turns: Vec<(i64, String)> = tx
            .all(sql!(
                "SELECT seq, content FROM history \
                 WHERE thread_id = ? AND seq > ? AND kind IN ('user', 'assistant') ORDER BY seq LIMIT ?",
                thread,
                after,
                TURNS_AT_ONCE
            ))
            .await?;
        let Some((last, _)) = turns.last() else { return Ok(()) };
        after = *last;
        add(tx, thread, turns.iter().map(|(_, text)| text.as_str())).await?;
    }
}

/// Selects the ids of the threads in which it was said, as far as the caller may read them.
pub fn threads_saying(caller: &Caller, word: &str) -> Sql {
    sql!(
        "SELECT hw.thread_id FROM history_words hw JOIN threads ht ON ht.id = hw.thread_id \
         JOIN people hp ON hp.id = ht.owner_id WHERE "
    )
    .then(super::reader::is_readable(&caller.id))
    .then(sql!(" AND (hp.id = ? OR hw.audience = 'readers')", caller.id))
    .then(sql!(" AND hw.words LIKE ? ESCAPE '\\'", like(&word.to_lowercase())))
}

/// Indexes each thread anew whose words a migration has marked as not sorted by audience.
pub async fn sort_by_audience(store: &Store) -> Result<()> {
    let unsorted = sql!("SELECT DISTINCT thread_id FROM history_words WHERE audience = 'unsorted'");
    let threads: Vec<ThreadId> = store.read().await?.column(unsorted).await?;
    for thread in threads {
        let mut tx = store.write().await?;
        index_anew(&mut tx, &thread).await?;
        tx.commit().await?;
    }
    Ok(())
}
