//! Browser sessions. A session holds nothing but its person, and only its id's digest is stored.

use crewdeck_model::Time;
use crewdeck_model::id::PersonId;

use super::{Caller, SELECT_PERSON};
use crate::ids::digest;
use crate::{Engine, Result};

impl Engine {
    pub async fn save_session(&self, id: &str, person: &PersonId, expires_at: Time) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM sessions WHERE expires_at <= ? OR hash = ?", tx.now, digest(id))).await?;
        tx.run(sql!(
            "INSERT INTO sessions (hash, person_id, created_at, expires_at) VALUES (?, ?, ?, ?)",
            digest(id),
            person,
            tx.now,
            expires_at
        ))
        .await?;
        tx.commit().await
    }

    /// Whose it is, and when it ends.
    pub async fn session(&self, id: &str) -> Result<Option<(PersonId, Time)>> {
        self.read()
            .await?
            .optional(sql!(
                "SELECT person_id, expires_at FROM sessions WHERE hash = ? AND expires_at > ?",
                digest(id),
                self.now()
            ))
            .await
    }

    pub async fn caller_by_session(&self, id: &str) -> Result<Option<Caller>> {
        let holder = sql!(
            " JOIN sessions ON sessions.person_id = people.id WHERE sessions.hash = ? AND sessions.expires_at > ?",
            digest(id),
            self.now()
        );
        self.read().await?.optional(sql!(SELECT_PERSON).then(holder)).await
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM sessions WHERE hash = ?", digest(id))).await?;
        // Open tabs check their session with each change.
        tx.announce();
        tx.commit().await
    }
}
