//! From a GitHub account to a person.

use crewdeck_model::id::PersonId;
use crewdeck_model::person::Role;

use super::{Caller, add_person, checked_name, get, is_taken};
use crate::audit::{self, Topic};
use crate::github::oauth::{App, Grant};
use crate::{Engine, Error, Result};

impl Engine {
    /// Ends the OAuth flow. An account that is new becomes a member, or the account of `connecting`.
    /// It is never matched by name: anyone can take a login that is a teammate's name here.
    pub async fn caller_by_github(
        &self,
        app: &App,
        grant: Grant<'_>,
        connecting: Option<&Caller>,
    ) -> Result<Caller> {
        let account = app.admit(&self.0.http, grant).await?;
        let mut tx = self.write().await?;
        let known: Option<(PersonId, String, Option<i64>)> = tx
            .optional(sql!("SELECT id, name, removed_at FROM people WHERE github_account = ?", account.key))
            .await?;
        let id = match (known, connecting) {
            (Some((_, name, Some(_))), _) => {
                return Err(Error::Forbidden(format!(
                    "{name} was removed from the team. Ask an admin to reinstate you."
                )));
            }
            (Some((id, name, _)), Some(caller)) if id != caller.id => {
                return Err(Error::Conflict(format!(
                    "The GitHub account {} signs in {name} already.",
                    account.login
                )));
            }
            (Some((id, ..)), _) => id,
            (None, Some(caller)) => {
                let words = format!("connected the GitHub account {}", account.login);
                audit::record(&mut tx, Some(&caller.id), Topic::Access, words).await?;
                caller.id.clone()
            }
            (None, None) => {
                let name = checked_name(&account.login)?;
                // A twin could bring a removed person back, or a viewer in as a member.
                if is_taken(&mut tx, &name).await? {
                    return Err(Error::Conflict(format!(
                        "The name {name} is taken here. If that is you, sign in another way and connect GitHub in settings. \
                         If not, ask an admin for an invitation under another name."
                    )));
                }
                let id = add_person(&mut tx, &name, Role::Member, "").await?;
                audit::record(
                    &mut tx,
                    Some(&id),
                    Topic::People,
                    format!("joined as member, with the GitHub account {}", account.login),
                )
                .await?;
                id
            }
        };
        tx.run(sql!(
            "UPDATE people SET github_account = ?, github_login = ? WHERE id = ?",
            account.key,
            account.login,
            id
        ))
        .await?;
        let caller = get(&mut tx, &id).await?;
        tx.commit().await?;
        Ok(caller)
    }
}
