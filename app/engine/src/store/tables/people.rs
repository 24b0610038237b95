//! The `people` table, and `github_accounts`, which remembers whose each account has been.

use crewdeck_model::Time;
use crewdeck_model::consent::{Answer, REVISION, Stored};
use crewdeck_model::cost::budget::Budget;
use crewdeck_model::id::{HostId, PersonId};
use crewdeck_model::person::{Person, Role};
use crewdeck_model::text::quoted;
use crewdeck_model::watch::waking::Waking;

use crate::ids::new_id;
use crate::store::{Channel, Db, FromRow, Json, Row, Tx};
use crate::{Caller, Error, Result};

pub const SELECT_PERSON: &str = "SELECT people.* FROM people";

pub async fn get(db: &mut Db<'_>, id: &PersonId) -> Result<Caller> {
    let person =
        db.optional(sql!(SELECT_PERSON).then(sql!(" WHERE id = ? AND removed_at IS NULL", id))).await?;
    person
        .ok_or_else(|| Error::NotFound(format!("Nobody on the team has the id {}.", quoted(id.as_str(), 40))))
}

impl FromRow for Caller {
    fn from_row(row: &Row) -> Result<Self> {
        let stored = |answer| -> Result<_> {
            Ok(Stored { answer, at: row.get("consent_at")?, revision: row.get("consent_revision")? })
        };
        Ok(Self {
            person: Person { id: row.get("id")?, name: row.get("name")?, role: row.get("role")? },
            consent: row.get::<Option<_>>("consent")?.map(stored).transpose()?,
            shares_words: row.get("shares_words")?,
            shares_evidence: row.get("shares_evidence")?,
            github_login: row.get("github_login")?,
            token: None,
            let_in_by: None,
            session: None,
            printed_on: None,
            browser_key: None,
            host: None,
            host_key: None,
        })
    }
}

/// Earlier notices do not count as unread for a new person.
pub async fn insert(tx: &mut Tx<'_>, name: &str, role: Role) -> Result<PersonId> {
    let id: PersonId = new_id()?;
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO people (id, name, name_key, role, read_through, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        id,
        name,
        name.to_lowercase(),
        role,
        seq,
        tx.now
    );
    tx.run(insert).await?;
    Ok(id)
}

/// Notices wake only after the `seq` in `from`.
pub async fn set_waking(
    tx: &mut Tx<'_>,
    id: &PersonId,
    terms: Option<Waking>,
    from: Option<i64>,
) -> Result<()> {
    tx.run(sql!("UPDATE people SET waking = ?, waking_from = ? WHERE id = ?", terms.map(Json), from, id))
        .await?;
    notify_hosts(tx, id).await
}

pub async fn set_budget(tx: &mut Tx<'_>, id: &PersonId, budget: Budget) -> Result<()> {
    tx.run(sql!("UPDATE people SET budget = ? WHERE id = ?", budget.is_set().then_some(Json(budget)), id))
        .await?;
    notify_hosts(tx, id).await
}

/// What waited under the old terms may start now.
async fn notify_hosts(tx: &mut Tx<'_>, id: &PersonId) -> Result<()> {
    for host in tx.column::<HostId, Vec<_>>(sql!("SELECT id FROM hosts WHERE owner_id = ?", id)).await? {
        tx.notify(Channel::Deliveries(host));
    }
    Ok(())
}

pub async fn connect_github(tx: &mut Tx<'_>, id: &PersonId, account: &str, login: &str) -> Result<()> {
    tx.run(sql!("UPDATE people SET github_account = ?, github_login = ? WHERE id = ?", account, login, id))
        .await?;
    let remember = sql!(
        "INSERT INTO github_accounts (account, person_id) VALUES (?, ?) \
         ON CONFLICT (account) DO UPDATE SET person_id = excluded.person_id",
        account,
        id
    );
    tx.run(remember).await.map(drop)
}

/// Returns their name, or `None` when nobody with that id was removed.
pub async fn reinstate(tx: &mut Tx<'_>, id: &PersonId) -> Result<Option<String>> {
    let update = sql!(
        "UPDATE people SET removed_at = NULL, is_away = 1 WHERE id = ? AND removed_at IS NOT NULL \
         RETURNING name",
        id
    );
    tx.notify(Channel::LocalToken);
    Ok(tx.run_returning(update).await?.pop().map(|(name,)| name))
}

pub async fn remove(tx: &mut Tx<'_>, id: &PersonId) -> Result<()> {
    let update = sql!(
        "UPDATE people SET removed_at = ?, shares_words = 0, shares_evidence = 0 WHERE id = ?",
        tx.now,
        id
    );
    if tx.run(update).await? {
        tx.notify(Channel::LocalToken);
    }
    Ok(())
}

pub async fn disconnect_github(tx: &mut Tx<'_>, id: &PersonId) -> Result<()> {
    let update = sql!("UPDATE people SET github_account = NULL, github_login = NULL WHERE id = ?", id);
    tx.run(update).await.map(drop)
}

pub async fn set_role(tx: &mut Tx<'_>, id: &PersonId, role: Role) -> Result<()> {
    tx.run(sql!("UPDATE people SET role = ? WHERE id = ?", role, id)).await.map(drop)
}

pub async fn note_sign_in(tx: &mut Tx<'_>, id: &PersonId) -> Result<()> {
    tx.run_quietly(sql!("UPDATE people SET is_away = 0 WHERE id = ?", id)).await.map(drop)
}

pub async fn set_consent(tx: &mut Tx<'_>, id: &PersonId, answer: Option<Answer>) -> Result<()> {
    let update = sql!(
        "UPDATE people SET consent = ?, consent_at = ?, consent_revision = ? WHERE id = ?",
        answer,
        answer.map(|_| tx.now),
        answer.map(|_| REVISION),
        id
    );
    tx.run(update).await.map(drop)
}

/// Returns false when it was so already.
pub async fn set_shares_words(tx: &mut Tx<'_>, id: &PersonId, shared: bool) -> Result<bool> {
    let update =
        sql!("UPDATE people SET shares_words = ? WHERE id = ? AND shares_words <> ?", shared, id, shared);
    tx.run(update).await
}

/// Returns false when it was so already.
pub async fn set_shares_evidence(tx: &mut Tx<'_>, id: &PersonId, shared: bool) -> Result<bool> {
    tx.run(sql!(
        "UPDATE people SET shares_evidence = ? WHERE id = ? AND shares_evidence <> ?",
        shared,
        id,
        shared
    ))
    .await
}

pub async fn set_caught_up(tx: &mut Tx<'_>, id: &PersonId, at: Time) -> Result<()> {
    let update =
        sql!("UPDATE people SET caught_up_at = ? WHERE id = ? AND COALESCE(caught_up_at, 0) < ?", at, id, at);
    tx.run(update).await.map(drop)
}

pub async fn set_watch_new_prs(tx: &mut Tx<'_>, id: &PersonId, wanted: bool) -> Result<()> {
    tx.run(sql!("UPDATE people SET watch_new_prs = ? WHERE id = ?", wanted, id)).await.map(drop)
}

pub async fn raise_read_through(tx: &mut Tx<'_>, id: &PersonId, seq: i64) -> Result<()> {
    let update = sql!("UPDATE people SET read_through = ? WHERE id = ? AND read_through < ?", seq, id, seq);
    tx.run(update).await.map(drop)
}
