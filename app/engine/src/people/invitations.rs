//! One-time links that add a person. They never sign in one who exists: that takes a recovery link.

use crewdeck_model::id::InvitationId;
use crewdeck_model::person::{Need, Role};
use crewdeck_model::{Time, TimeDelta};
use secrecy::SecretString;

use super::{Caller, add_person, by_name, checked_name, get, require_admin_still};
use crate::ids::{new_secret, sha256};
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Db, Sql, Tx, tables};
use crate::{Engine, Error, Result, boxed};

const INVITATION_LASTS: TimeDelta = TimeDelta::days(7);

row_struct! {
    #[derive(Debug, Clone)]
    pub struct Invitation {
        pub id: InvitationId,
        pub name: String,
        pub role: Role,
        pub invited_by: String,
        pub expires_at: Time,
    }
}

/// A viewer's invitation is kept after it has lapsed, until an admin withdraws it. Otherwise they could
/// wait a week, and then join with GitHub as a member.
fn select(now: Time) -> Sql {
    sql!(
        "SELECT i.id, i.name, i.role, p.name AS invited_by, i.expires_at FROM invitations i \
         JOIN people p ON p.id = i.invited_by WHERE (i.expires_at > ? OR i.role = 'viewer')",
        now
    )
}

impl Engine {
    /// Returns the link's code. It replaces an earlier invitation under that name.
    #[boxed]
    pub async fn invite(&self, caller: &Caller, name: &str, role: Role) -> Result<SecretString> {
        let mut tx = self.write().await?;
        require_admin_still(&mut tx, caller, "invite a person").await?;
        let name = checked_name(name)?;
        let code = new_secret()?;
        refuse_if_taken(&mut tx, &name).await?;
        tables::links::delete_invitations_where(
            &mut tx,
            sql!("expires_at <= ? AND role <> 'viewer'", self.now()),
        )
        .await?;
        delete_named(&mut tx, &name).await?;
        tables::links::insert_invitation(&mut tx, &code, &name, role, caller, self.now() + INVITATION_LASTS)
            .await?;
        audit::record(&mut tx, Some(&caller.id), Topic::People, format!("invited {name} as {role}")).await?;
        tx.commit().await?;
        Ok(code)
    }

    #[boxed]
    pub async fn invitations(&self, caller: &Caller) -> Result<Vec<Invitation>> {
        caller.require(Need::Admin, "see invitations")?;
        self.read().await?.all(select(self.now()).then(sql!(" ORDER BY i.expires_at"))).await
    }

    #[boxed]
    pub async fn withdraw_invitation(&self, caller: &Caller, id: &InvitationId) -> Result<()> {
        caller.require(Need::Admin, "withdraw an invitation")?;
        let mut tx = self.write().await?;
        let name: Option<String> = tx.value(sql!("SELECT name FROM invitations WHERE id = ?", id)).await?;
        tables::links::delete_invitations_where(&mut tx, sql!("id = ?", id)).await?;
        let name =
            name.ok_or(Error::NotFound("That invitation was accepted or withdrawn already.".into()))?;
        audit::record(&mut tx, Some(&caller.id), Topic::People, format!("withdrew the invitation of {name}"))
            .await?;
        tx.commit().await
    }

    /// Looks without using it up, as a chat's link preview does.
    #[boxed]
    pub async fn invitation_by_code(&self, code: &str) -> Result<Invitation> {
        by_code(&mut self.read().await?, code, self.now()).await
    }

    #[boxed]
    pub async fn accept_invitation(&self, code: &str) -> Result<Caller> {
        let mut tx = self.write().await?;
        let Invitation { name, role, invited_by, .. } = by_code(&mut tx, code, self.now()).await?;
        refuse_if_taken(&mut tx, &name).await?;
        delete_named(&mut tx, &name).await?;
        let person = add_person(&mut tx, &name, role, "").await?;
        audit::record(
            &mut tx,
            Some(&person),
            Topic::People,
            format!("joined as {role}, invited by {invited_by}"),
        )
        .await?;
        let caller = get(&mut tx, &person).await?;
        tx.commit().await?;
        Ok(caller)
    }
}

/// Names are compared here, since the two databases disagree about the case of letters outside ASCII.
pub(super) async fn delete_named(tx: &mut Tx<'_>, name: &str) -> Result<()> {
    let invited: Vec<(InvitationId, String)> = tx.all(sql!("SELECT id, name FROM invitations")).await?;
    for (id, _) in invited.iter().filter(|(_, invited)| invited.to_lowercase() == name.to_lowercase()) {
        tables::links::delete_invitations_where(tx, sql!("id = ?", id)).await?;
    }
    Ok(())
}

async fn by_code(db: &mut Db<'_>, code: &str, now: Time) -> Result<Invitation> {
    let invitation = db
        .optional(select(now).then(sql!(" AND i.expires_at > ? AND i.hash = ?", now, sha256(code.trim()))))
        .await?;
    invitation.ok_or(Error::NotFound(
        "That invitation was used or withdrawn, or is more than a week old. Ask an admin for a new one."
            .into(),
    ))
}

async fn refuse_if_taken(db: &mut Db<'_>, name: &str) -> Result<()> {
    match by_name(db, name).await? {
        Some(person) => Err(Error::Conflict(format!(
            "{} is on the team already. Choose another name; to let them sign in again, make them a \
             recovery link under Settings, People.",
            person.name
        ))),
        None => Ok(()),
    }
}
