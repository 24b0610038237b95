//! Browser sessions. A session holds nothing but its person and any token that it began with, and only its id's digest is stored.

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, TokenId};
use crewdeck_model::person::Role;
use serde::{Deserialize, Serialize};

use super::{Caller, Pass};
use crate::audit::{self, Topic};
use crate::ids::digest;
use crate::{Engine, Error, Result};

/// Whom a browser signed in as, and what that depends on.
#[derive(Debug, Serialize, Deserialize)]
pub struct SignIn {
    person: PersonId,
    token: Option<TokenId>,
    let_in_by: Option<PersonId>,
}

impl Caller {
    pub fn sign_in(&self) -> SignIn {
        SignIn { person: self.id.clone(), token: self.token.clone(), let_in_by: self.let_in_by.clone() }
    }
}

impl Engine {
    /// `browser` is how settings will name it.
    pub async fn save_session(
        &self,
        id: &str,
        sign_in: &SignIn,
        browser: &str,
        expires_at: Time,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM sessions WHERE expires_at <= ? OR hash = ?", tx.now, digest(id))).await?;
        tx.run(sql!(
            "INSERT INTO sessions (hash, person_id, token_id, let_in_by, name, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            digest(id),
            sign_in.person,
            sign_in.token,
            sign_in.let_in_by,
            browser,
            tx.now,
            expires_at
        ))
        .await?;
        tx.run(sql!("UPDATE people SET is_away = 0 WHERE id = ?", sign_in.person)).await?;
        tx.commit().await
    }

    /// Whose it is, and when it ends.
    pub async fn session(&self, id: &str) -> Result<Option<(PersonId, Time)>> {
        let unexpired = sql!(
            "SELECT person_id, expires_at FROM sessions WHERE hash = ? AND expires_at > ?",
            digest(id),
            self.now()
        );
        self.read().await?.optional(unexpired).await
    }

    pub async fn caller_by_session(&self, id: &str) -> Result<Option<Caller>> {
        self.holder(
            "sessions",
            "c.token_id, c.hash AS session",
            id,
            sql!(" AND c.expires_at > ?", self.now()),
        )
        .await
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM sessions WHERE hash = ?", digest(id))).await?;
        // Open tabs check their session with each change.
        tx.announce();
        tx.commit().await
    }

    /// The caller's own first. An admin gets everyone's.
    pub async fn sessions(&self, caller: &Caller) -> Result<Vec<Pass>> {
        self.read().await?.all(sql!(
            "SELECT s.hash AS id, s.name, p.name AS person, s.created_at, s.used_at FROM sessions s JOIN people p ON p.id = s.person_id \
             WHERE s.expires_at > ? AND (p.id = ? OR ? = 1) ORDER BY p.id <> ?, p.name, s.created_at DESC",
            self.now(), caller.id, caller.role == Role::Admin, caller.id
        )).await
    }

    /// By the id that [`Engine::sessions`] gave.
    pub async fn revoke_session(&self, caller: &Caller, id: &str) -> Result<()> {
        let mut tx = self.write().await?;
        let session: Option<(PersonId, String)> = tx
            .optional(sql!(
                "SELECT p.id, p.name FROM sessions s JOIN people p ON p.id = s.person_id WHERE s.hash = ?",
                id
            ))
            .await?;
        let (owner, name) = session.ok_or(Error::NotFound("That session has ended already.".into()))?;
        caller.require_self_or_admin(&owner, "end another person's session")?;
        tx.run(sql!("DELETE FROM sessions WHERE hash = ?", id)).await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Access, format!("ended a session of {name}")).await?;
        tx.commit().await
    }
}

impl Pass {
    /// Whether this is the session with that secret id.
    pub fn is_session(&self, id: &str) -> bool {
        self.id == digest(id)
    }
}
