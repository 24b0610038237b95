//! From a GitHub account to a person.

use crewdeck_github::oauth::{Account, App, Grant};
use crewdeck_model::id::PersonId;
use crewdeck_model::person::Role;

use super::{Caller, add_person, checked_name, get, invitations, is_taken};
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Tx, tables};
use crate::{Engine, Error, Result};

impl Engine {
    /// Ends the OAuth flow. An account that is new becomes a new person, or the account of `connecting`.
    /// It is never matched by name: anyone can take a login that is a teammate's name here.
    pub async fn caller_by_github(
        &self,
        app: &App,
        grant: Grant<'_>,
        connecting: Option<&Caller>,
    ) -> Result<Caller> {
        let account = app.admit(&self.services.http, grant).await?;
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
            (None, None) => add_newcomer(&mut tx, &account).await?,
        };
        tables::people::connect_github(&mut tx, &id, &account.key, &account.login).await?;
        let mut caller = get(&mut tx, &id).await?;
        // Connecting an account does not free a browser from the token that it signed in with.
        caller.token = connecting.and_then(|connecting| connecting.token.clone());
        tx.commit().await?;
        Ok(caller)
    }
}

/// A twin could bring a removed person back, or a viewer in as a member.
async fn add_newcomer(tx: &mut Tx<'_>, account: &Account) -> Result<PersonId> {
    let earlier = sql!(
        "SELECT p.name FROM github_accounts a JOIN people p ON p.id = a.person_id WHERE a.account = ?",
        account.key
    );
    if let Some(name) = tx.value::<String>(earlier).await? {
        return Err(Error::Forbidden(format!(
            "The GitHub account {} was disconnected from {name}. Sign in another way and connect it in \
             settings, or ask an admin for a link.",
            account.login
        )));
    }
    let name = checked_name(&account.login)?;
    if is_taken(tx, &name).await? {
        return Err(Error::Conflict(format!(
            "The name {name} is taken here. If that is you, sign in another way and connect GitHub in \
             settings. If not, ask an admin for an invitation under another name."
        )));
    }
    // Nothing tells a newcomer from a viewer whose account is not known, so they get no more than that viewer has.
    let unknown_viewers = sql!(
        "SELECT 1 FROM invitations WHERE role = 'viewer' UNION ALL \
         SELECT 1 FROM people WHERE role = 'viewer' AND id NOT IN (SELECT person_id FROM github_accounts)"
    );
    let role = if tx.exists(unknown_viewers).await? { Role::Viewer } else { Role::Member };
    invitations::delete_named(tx, &name).await?;
    let id = add_person(tx, &name, role, "").await?;
    let mut words = format!("joined as {role}, with the GitHub account {}", account.login);
    if role == Role::Viewer {
        words += ", since they could be a viewer whose account is not known";
    }
    audit::record(tx, Some(&id), Topic::People, words).await?;
    Ok(id)
}
