//! The team's list, and what admins do to it.

use crewdeck_model::Time;
use crewdeck_model::id::PersonId;
use crewdeck_model::person::{Need, Role};
use crewdeck_model::watch::waking::{Switch, Waking};

use super::{Caller, get, holdings, require_admin_still, tokens};
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Json, Tx, tables};
use crate::{Engine, Error, Result, boxed, steps};

row_struct! {
    #[derive(Debug, Clone)]
    pub struct Teammate {
        pub id: PersonId,
        pub name: String,
        pub role: Role,
        pub github_login: Option<String>,
        pub created_at: Time,
        pub removed_at: Option<Time>,
        /// They have not signed in since they were reinstated, and so can be given no recovery link.
        pub is_away: bool,
    }
}

impl Engine {
    /// Returns everyone in order of name. Removed people come last.
    #[boxed]
    pub async fn team(&self, _caller: &Caller) -> Result<Vec<Teammate>> {
        self.read().await?.all(sql!("SELECT * FROM people ORDER BY removed_at IS NOT NULL, name_key")).await
    }

    /// Returns what the change ended, in the words of [`super::Holdings::ended_by`].
    #[boxed]
    pub async fn set_role(&self, caller: &Caller, id: &PersonId, role: Role) -> Result<Option<String>> {
        let mut tx = self.write().await?;
        let person = as_admin(&mut tx, caller, id, "change a role").await?;
        if person.role == role {
            return Ok(None);
        }
        if person.role == Role::Admin {
            another_admin(&mut tx, &person, caller).await?;
        }
        if role == Role::Viewer && tables::hosts::local(&mut tx).await?.owner_id == *id {
            return Err(Error::Conflict(format!(
                "{} owns the server's own worktrees, and so must be a member at least.",
                person.name
            )));
        }
        let ended = holdings::of_everyone(&mut tx).await?.get(id).and_then(|held| held.ended_by(role));
        if role == Role::Viewer {
            retire(&mut tx, id).await?;
        }
        tables::people::set_role(&mut tx, id, role).await?;
        end_links_made_by(&mut tx, id).await?;
        let mut words = format!("changed the role of {} from {} to {role}", person.name, person.role);
        if let Some(ended) = &ended {
            words += &format!(", which {ended}");
        }
        audit::record(&mut tx, Some(&caller.id), Topic::People, words).await?;
        tx.commit().await?;
        Ok(ended)
    }

    /// Their threads and their hosts stay theirs, but what they shared becomes private: they could not take it back.
    #[boxed]
    pub async fn remove_person(&self, caller: &Caller, id: &PersonId) -> Result<()> {
        let mut tx = self.write().await?;
        let person = as_admin(&mut tx, caller, id, "remove a person").await?;
        let heir = another_admin(&mut tx, &person, caller).await?;
        tables::people::remove(&mut tx, id).await?;
        retire(&mut tx, id).await?;
        end_links_made_by(&mut tx, id).await?;
        tables::links::withdraw_recoveries_where(&mut tx, sql!("person_id = ?", id)).await?;
        tables::repo_rules::hand_over(&mut tx, id, &heir).await?;
        let theirs = || sql!("person_id = ?", id);
        tables::browser_sessions::delete_where(&mut tx, theirs()).await?;
        tables::tokens::delete_where(&mut tx, theirs()).await?;
        tables::links::delete_sign_ins_where(&mut tx, theirs()).await?;
        tables::usage_events::delete_where(&mut tx, theirs()).await?;
        tables::review::delete_claims_where(&mut tx, theirs()).await?;
        tables::threads::unshare_all(&mut tx, id).await?;
        tables::worktrees::dequeue_all(&mut tx, id).await?;
        // This also has every live stream check its credential.
        audit::record(&mut tx, Some(&caller.id), Topic::People, format!("removed {}", person.name)).await?;
        tx.commit().await
    }

    /// For an account that was connected by mistake. When an admin does it, whoever signed in with it is signed out.
    #[boxed]
    pub async fn disconnect_github(&self, caller: &Caller, id: &PersonId) -> Result<()> {
        caller.require_self_or_admin(id, "disconnect another person's GitHub account")?;
        let mut tx = self.write().await?;
        let person = get(&mut tx, id).await?;
        if let Some(login) = &person.github_login {
            tables::people::disconnect_github(&mut tx, id).await?;
            if caller.id != *id {
                tables::browser_sessions::delete_where(&mut tx, sql!("person_id = ?", id)).await?;
            }
            audit::record(
                &mut tx,
                Some(&caller.id),
                Topic::Access,
                format!("disconnected the GitHub account {login} from {}", person.name),
            )
            .await?;
        }
        tx.commit().await
    }

    /// They can sign in again: with GitHub, or by a link from the server's command line.
    #[boxed]
    pub async fn reinstate_person(&self, caller: &Caller, id: &PersonId) -> Result<()> {
        caller.require(Need::Admin, "reinstate a person")?;
        let mut tx = self.write().await?;
        let name: Option<String> = tables::people::reinstate(&mut tx, id).await?;
        let name = name.ok_or(Error::NotFound("Nobody with that id was removed.".into()))?;
        audit::record(&mut tx, Some(&caller.id), Topic::People, format!("reinstated {name}")).await?;
        tx.commit().await
    }
}

/// Nothing more is done in their name: their hosts are cut off, and their agents are neither woken nor started.
async fn retire(tx: &mut Tx<'_>, id: &PersonId) -> Result<()> {
    // The caps that they chose stay, for the day that they turn waking on again.
    let terms: Option<Option<Json<Waking>>> =
        tx.value(sql!("SELECT waking FROM people WHERE id = ?", id)).await?;
    let switched_off = terms.flatten().map(|terms| Waking { state: Switch::Off, ..terms.0 });
    tables::people::set_waking(tx, id, switched_off, None).await?;
    steps::runs::stop_where(tx, sql!("thread_id IN (SELECT id FROM threads WHERE owner_id = ?)", id)).await?;
    steps::hosts::revoke_where(tx, sql!("owner_id = ?", id)).await
}

async fn end_links_made_by(tx: &mut Tx<'_>, id: &PersonId) -> Result<()> {
    tables::links::lapse_invitations_where(tx, sql!("invited_by = ?", id)).await?;
    tables::links::withdraw_recoveries_where(tx, sql!("made_by = ?", id)).await?;
    // They may have used such a link themselves.
    tables::browser_sessions::delete_where(tx, sql!("let_in_by = ?", id)).await?;
    let made = tx.column(sql!("SELECT id FROM tokens WHERE let_in_by = ?", id)).await?;
    let made = tokens::with_offspring(tx, made).await?;
    tokens::revoke(tx, &made).await
}

/// The person that an admin acts on. The caller is read again, since two admins may act on each other at once.
async fn as_admin(tx: &mut Tx<'_>, caller: &Caller, id: &PersonId, action: &str) -> Result<Caller> {
    require_admin_still(tx, caller, action).await?;
    get(tx, id).await
}

/// An admin who is not this person: the caller, if they are one.
async fn another_admin(tx: &mut Tx<'_>, person: &Caller, caller: &Caller) -> Result<PersonId> {
    let others = sql!(
        "SELECT id FROM people WHERE role = 'admin' AND removed_at IS NULL AND id <> ? \
         ORDER BY id <> ?, created_at",
        person.id,
        caller.id
    );
    tx.value(others).await?.ok_or_else(|| {
        Error::Conflict(format!("{} is the last admin. Make someone else an admin first.", person.name))
    })
}
