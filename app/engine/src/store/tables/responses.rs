//! The `responses` table: each response of a model, once for each person.

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, SessionId};

use super::spending::{COLUMNS, Spent};
use crate::Result;
use crate::store::{CHUNK, Db, FromRow, Row, Sql, Tx};

#[derive(Debug, Clone, PartialEq)]
pub struct StoredResponse {
    pub key: String,
    pub session_id: SessionId,
    pub written_after: Time,
    pub spent: Spent,
}

impl FromRow for StoredResponse {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            key: row.get("response_key")?,
            session_id: row.get("session_id")?,
            written_after: row.get("written_after")?,
            spent: Spent::from_row(row)?,
        })
    }
}

pub async fn load(db: &mut Db<'_>, owner: &PersonId, keys: &[String]) -> Result<Vec<StoredResponse>> {
    let mut all = Vec::new();
    for keys in keys.chunks(CHUNK) {
        all.extend(
            db.all(sql!("SELECT * FROM responses WHERE owner_id = ? AND response_key IN (?)", owner, keys))
                .await?,
        );
    }
    Ok(all)
}

pub async fn replace(tx: &mut Tx<'_>, owner: &PersonId, all: &[StoredResponse]) -> Result<()> {
    for some in all.chunks(CHUNK) {
        let keys: Vec<_> = some.iter().map(|response| response.key.clone()).collect();
        tx.run_quietly(sql!("DELETE FROM responses WHERE owner_id = ? AND response_key IN (?)", owner, keys))
            .await?;
        let row = |StoredResponse { key, session_id, written_after, spent }: &StoredResponse| {
            sql!("(?, ?, ?, ?, ", owner, key, session_id, written_after).then(spent.values()).then(sql!(")"))
        };
        let insert = sql!("INSERT INTO responses (owner_id, response_key, session_id, written_after, ")
            .then(sql!(COLUMNS))
            .then(sql!(") VALUES "));
        tx.run_quietly(insert.then(Sql::list(some.iter().map(row)))).await?;
    }
    Ok(())
}
