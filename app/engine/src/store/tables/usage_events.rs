//! The `usage_events` table.

use crewdeck_model::id::PersonId;

use crate::Result;
use crate::store::{Sql, Tx};

pub async fn insert(
    tx: &mut Tx<'_>,
    person: &PersonId,
    browser: &str,
    kind: &str,
    name: &str,
    milliseconds: Option<u32>,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO usage_events (person_id, browser, kind, name, milliseconds, created_at) VALUES (?, \
         ?, ?, ?, ?, ?)",
        person,
        browser,
        kind,
        name,
        milliseconds,
        tx.now
    );
    tx.run_quietly(insert).await.map(drop)
}

pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM usage_events WHERE ").then(which)).await.map(drop)
}
