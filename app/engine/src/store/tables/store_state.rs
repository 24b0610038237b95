//! The `store_state` table, which has one row.

use crewdeck_model::Time;

use crate::Result;
use crate::store::{Channel, Tx};

/// A scrub runs these two on a connection of its own, outside any transaction.
pub const TRACES_IN_LOG: &str = "UPDATE store_state SET traces = 'log'";
pub const TRACES_CLEARED: &str = "UPDATE store_state SET traces = NULL";

pub async fn set_counters(tx: &mut Tx<'_>, last_seq: i64, revision: i64) -> Result<()> {
    tx.run_quietly(sql!("UPDATE store_state SET last_seq = ?, revision = ?", last_seq, revision))
        .await
        .map(drop)
}

pub async fn set_rules_version(tx: &mut Tx<'_>, version: &str) -> Result<()> {
    tx.run_quietly(sql!("UPDATE store_state SET rules_version = ?", version)).await.map(drop)
}

pub async fn set_poller(tx: &mut Tx<'_>, server: i64) -> Result<()> {
    if tx.run_quietly(sql!("UPDATE store_state SET poller = ?", server)).await? {
        tx.notify(Channel::Poller);
    }
    Ok(())
}

pub async fn set_refreshed_at(tx: &mut Tx<'_>, at: Time) -> Result<()> {
    tx.run(sql!("UPDATE store_state SET refreshed_at = ?, refresh_done = NULL, refresh_total = NULL", at))
        .await
        .map(drop)
}

pub async fn set_refresh_progress(tx: &mut Tx<'_>, done: u64, total: u64) -> Result<()> {
    tx.run(sql!("UPDATE store_state SET refresh_done = ?, refresh_total = ?", done, total)).await.map(drop)
}

pub async fn doubt_clock_until(tx: &mut Tx<'_>, until: Time) -> Result<()> {
    tx.run_quietly(sql!("UPDATE store_state SET clock_doubted_until = ?", until)).await.map(drop)
}

/// The request commits with the deletion, so a crash cannot lose it.
pub async fn ask_for_scrub(tx: &mut Tx<'_>) -> Result<()> {
    tx.run_quietly(sql!("UPDATE store_state SET traces = 'file'")).await.map(drop)
}
