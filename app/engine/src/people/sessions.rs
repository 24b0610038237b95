//! Browser sessions. A session holds nothing but its person and any token that it began with, and only its id's digest is stored.

use crewdeck_model::Time;
use crewdeck_model::id::PersonId;
use crewdeck_model::person::Role;

use super::{Caller, Credential};
use crate::caller::SignIn;
use crate::ids::sha256;
use crate::store::tables;
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::{Engine, Error, Result, boxed};

impl Engine {
    /// `browser` is how settings will name it.
    #[boxed]
    pub async fn save_session(
        &self,
        id: &str,
        sign_in: &SignIn,
        browser: &str,
        expires_at: Time,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        tables::browser_sessions::delete_where(
            &mut tx,
            sql!("expires_at <= ? OR hash = ?", self.now(), sha256(id)),
        )
        .await?;
        tables::browser_sessions::insert(&mut tx, id, sign_in, browser, expires_at).await?;
        tables::people::note_sign_in(&mut tx, &sign_in.person).await?;
        tx.commit().await
    }

    /// Whose it is, and when it ends.
    #[boxed]
    pub async fn session(&self, id: &str) -> Result<Option<(PersonId, Time)>> {
        let unexpired = sql!(
            "SELECT person_id, expires_at FROM sessions WHERE hash = ? AND expires_at > ?",
            sha256(id),
            self.now()
        );
        self.read().await?.optional(unexpired).await
    }

    #[boxed]
    pub async fn caller_by_session(&self, id: &str) -> Result<Option<Caller>> {
        let hash = sha256(id);
        let select = sql!(
            "SELECT people.*, c.used_at, c.let_in_by, c.token_id, c.hash AS session \
             FROM people JOIN sessions c ON c.person_id = people.id \
             WHERE people.removed_at IS NULL AND c.hash = ? AND c.expires_at > ?",
            hash,
            self.now()
        );
        self.holder(select, &hash).await
    }

    #[boxed]
    pub async fn end_session(&self, id: &str) -> Result<()> {
        let mut tx = self.write().await?;
        tables::browser_sessions::delete_where(&mut tx, sql!("hash = ?", sha256(id))).await?;
        tx.commit().await
    }

    /// The caller's own first. An admin gets everyone's.
    #[boxed]
    pub async fn sessions(&self, caller: &Caller) -> Result<Vec<Credential>> {
        self.read()
            .await?
            .all(sql!(
                "SELECT s.hash AS id, s.name, p.name AS person, s.created_at, s.used_at FROM sessions s \
                 JOIN people p ON p.id = s.person_id WHERE s.expires_at > ? AND (p.id = ? OR ? = 1) \
                 ORDER BY p.id <> ?, p.name, s.created_at DESC",
                self.now(),
                caller.id,
                caller.role == Role::Admin,
                caller.id
            ))
            .await
    }

    /// Ends the session with an id that [`Engine::sessions`] gave.
    #[boxed]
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
        tables::browser_sessions::delete_where(&mut tx, sql!("hash = ?", id)).await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Access, format!("ended a session of {name}")).await?;
        tx.commit().await
    }
}

impl Credential {
    /// Whether this is the session with that secret id.
    pub fn is_session(&self, id: &str) -> bool {
        self.id == sha256(id)
    }
}
