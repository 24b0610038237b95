//! API tokens and one-time sign-in links. Only their digests are stored.

use crewdeck_model::TimeDelta;
use crewdeck_model::id::{PersonId, TokenId};
use crewdeck_model::person::Role;

use super::{Caller, SELECT_PERSON, add_person, by_name, checked_name};
use crate::ids::{digest, new_id, new_secret};
use crate::{Engine, Error, Result};

const LINK_LASTS: TimeDelta = TimeDelta::hours(24);

impl Engine {
    /// For the operator, who holds the database and so needs no [`Caller`]. With no name, the token is
    /// the local host's owner's.
    pub async fn create_token(&self, name: Option<&str>, role: Option<Role>) -> Result<String> {
        let name = match name {
            Some(name) => checked_name(name)?,
            None => self.local_owner().await?.name.clone(),
        };
        let machine = self.0.host.describe(()).await?;
        let mut tx = self.write().await?;
        let person_id = match (by_name(&mut tx, &name).await?, role) {
            (Some(person), Some(role)) if person.role != role => {
                return Err(Error::Conflict(format!(
                    "{} already has the role {}, and a token has its person's role. Leave out --role, or choose a new name.",
                    person.name, person.role
                )));
            }
            (Some(person), _) => person.id.clone(),
            (None, role) => add_person(&mut tx, &name, role.unwrap_or(Role::Admin), &machine.name).await?,
        };
        let token = format!("cdk_{}", new_secret()?);
        tx.run(sql!(
            "INSERT INTO tokens (id, person_id, hash, created_at) VALUES (?, ?, ?, ?)",
            new_id::<TokenId>()?,
            person_id,
            digest(&token),
            tx.now
        ))
        .await?;
        tx.commit().await?;
        Ok(token)
    }

    /// The token for commands on this machine, in place of the one from the last start.
    pub async fn renew_local_token(&self) -> Result<String> {
        let token = self.create_token(None, None).await?;
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM tokens WHERE is_local = 1")).await?;
        tx.run(sql!("UPDATE tokens SET is_local = 1 WHERE hash = ?", digest(&token))).await?;
        tx.commit().await?;
        Ok(token)
    }

    pub async fn caller_by_token(&self, token: &str) -> Result<Option<Caller>> {
        let holder =
            sql!(" JOIN tokens ON tokens.person_id = people.id WHERE tokens.hash = ?", digest(token.trim()));
        self.read().await?.optional(sql!(SELECT_PERSON).then(holder)).await
    }

    /// The code of a link that signs the caller in, once.
    pub async fn create_sign_in_code(&self, caller: &Caller) -> Result<String> {
        let code = new_secret()?;
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM sign_in_links WHERE expires_at <= ?", tx.now)).await?;
        tx.run(sql!(
            "INSERT INTO sign_in_links (hash, person_id, expires_at) VALUES (?, ?, ?)",
            digest(&code),
            caller.id,
            tx.now + LINK_LASTS
        ))
        .await?;
        tx.commit().await?;
        Ok(code)
    }

    /// Uses the code up.
    pub async fn caller_by_sign_in_code(&self, code: &str) -> Result<Option<Caller>> {
        let mut tx = self.write().await?;
        let used = sql!(
            "DELETE FROM sign_in_links WHERE hash = ? AND expires_at > ? RETURNING person_id",
            digest(code),
            tx.now
        );
        let person_id: Option<PersonId> = tx.value(used).await?;
        let caller = tx.optional(sql!(SELECT_PERSON).then(sql!(" WHERE id = ?", person_id))).await?;
        tx.commit().await?;
        Ok(caller)
    }
}
