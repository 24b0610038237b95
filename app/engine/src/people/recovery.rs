//! One-time links with which an admin lets a person who is locked out sign in again.
//!
//! The admin could use such a link themselves. So each use is kept, and is shown in each of the person's
//! browsers. A browser can dismiss that only for itself, so whoever used the link cannot hide it.

use crewdeck_model::id::{PersonId, TokenId};
use crewdeck_model::{Time, TimeDelta};
use secrecy::SecretString;

use super::{Caller, get, require_admin_still};
use crate::ids::{new_secret, sha256};
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Db, Sql, tables};
use crate::{Engine, Error, Result, boxed};

const LINK_LASTS: TimeDelta = TimeDelta::hours(24);
/// A browser is told of the uses from this long before it signed in. Settings lists the older ones too.
const TOLD_FOR: TimeDelta = TimeDelta::days(90);
const MOST_LISTED: usize = 1_000;

row_struct! {
    #[derive(Debug, Clone)]
    pub struct RecoveryLink {
        person_id: PersonId,
        maker_id: PersonId,
        token_id: Option<TokenId>,
        pub person: String,
        pub made_by: String,
    }
}

row_struct! {
    /// A sign-in with a recovery link.
    #[derive(Debug, Clone)]
    pub struct Recovery {
        pub made_by: String,
        pub used_at: Time,
    }
}

impl Engine {
    /// Returns the person's name and the link's code. It replaces their earlier link.
    #[boxed]
    pub async fn create_recovery_link(
        &self,
        caller: &Caller,
        id: &PersonId,
    ) -> Result<(String, SecretString)> {
        let mut tx = self.write().await?;
        require_admin_still(&mut tx, caller, "make a recovery link").await?;
        let person = get(&mut tx, id).await?;
        let code = new_secret()?;
        if tx.exists(sql!("SELECT 1 FROM people WHERE id = ? AND is_away = 1", id)).await? {
            return Err(Error::Conflict(format!(
                "{} has not signed in since they were reinstated, so they would not see who used the link. \
                 They can sign in with GitHub, or by `crewdeck sign-in-link NAME` on the server.",
                person.name
            )));
        }
        tables::links::withdraw_recoveries_where(&mut tx, sql!("person_id = ?", id)).await?;
        tables::links::insert_recovery(&mut tx, &code, id, caller, self.now() + LINK_LASTS).await?;
        let words = format!("made a recovery link for {}", person.name);
        audit::record(&mut tx, Some(&caller.id), Topic::Access, words).await?;
        tx.commit().await?;
        Ok((person.name.clone(), code))
    }

    /// Looks without using it up, as a chat's link preview does.
    #[boxed]
    pub async fn recovery_link_by_code(&self, code: &str) -> Result<RecoveryLink> {
        by_code(&mut self.read().await?, code, self.now()).await
    }

    /// Uses the link up, and returns the person whom it signs in.
    #[boxed]
    pub async fn use_recovery_link(&self, code: &str) -> Result<Caller> {
        let mut tx = self.write().await?;
        let link = by_code(&mut tx, code, self.now()).await?;
        tables::links::use_recovery(&mut tx, code.trim()).await?;
        let words = format!("was signed in by the recovery link that {} made", link.made_by);
        audit::record(&mut tx, Some(&link.person_id), Topic::Access, words).await?;
        let caller = get(&mut tx, &link.person_id).await?;
        tx.commit().await?;
        let is_own = link.maker_id == link.person_id;
        Ok(Caller { token: link.token_id, let_in_by: (!is_own).then_some(link.maker_id), ..caller })
    }

    /// Returns the sign-ins to the caller's account by recovery links, newest first.
    #[boxed]
    pub async fn recoveries(&self, caller: &Caller) -> Result<Vec<Recovery>> {
        self.read().await?.all(uses(caller, sql!(""))).await
    }

    /// Dismisses the notice of those, in the caller's present browser alone.
    #[boxed]
    pub async fn dismiss_recoveries(&self, caller: &Caller) -> Result<()> {
        let mut tx = self.write().await?;
        tables::browser_sessions::dismiss_recoveries(&mut tx, caller.session.clone()).await?;
        tx.commit().await
    }
}

/// Returns the uses that the caller's browser has not dismissed, newest first.
pub(crate) async fn unseen_recoveries(db: &mut Db<'_>, caller: &Caller) -> Result<Vec<Recovery>> {
    let Some(session) = &caller.session else { return Ok(Vec::new()) };
    let unseen = sql!(
        " AND r.used_at > (SELECT COALESCE(recoveries_seen_at, created_at - ?) FROM sessions WHERE hash = ?)",
        TOLD_FOR.num_milliseconds(),
        session
    );
    db.all(uses(caller, unseen)).await
}

fn uses(caller: &Caller, which: Sql) -> Sql {
    sql!(
        "SELECT m.name AS made_by, r.used_at FROM recovery_links r JOIN people m ON m.id = r.made_by \
         WHERE r.person_id = ? AND r.used_at IS NOT NULL",
        caller.id
    )
    .then(which)
    .then(sql!(" ORDER BY r.used_at DESC LIMIT ?", MOST_LISTED))
}

async fn by_code(db: &mut Db<'_>, code: &str, now: Time) -> Result<RecoveryLink> {
    let link = db
        .optional(sql!(
            "SELECT r.person_id, r.made_by AS maker_id, r.token_id, p.name AS person, m.name AS made_by \
             FROM recovery_links r JOIN people p ON p.id = r.person_id JOIN people m ON m.id = r.made_by \
             WHERE r.hash = ? AND r.used_at IS NULL AND r.expires_at > ?",
            sha256(code.trim()),
            now
        ))
        .await?;
    link.ok_or(Error::NotFound(
        "That link was used or replaced, or is more than a day old. Ask an admin for a new one.".into(),
    ))
}
