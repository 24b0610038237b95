//! People, and how a request comes to be one of theirs.

mod export;
mod github;
mod holdings;
mod invitations;
mod local_token;
mod recovery;
mod sessions;
mod team;
mod tokens;

use crewdeck_model::id::PersonId;
use crewdeck_model::limits::NAME_CHARS;
use crewdeck_model::person::{Need, Role};
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::{Time, TimeDelta};

pub use self::export::{Export, Turn, UsageEvent};
pub use self::holdings::Holdings;
pub use self::invitations::Invitation;
pub(crate) use self::recovery::unseen_recoveries;
pub use self::recovery::{Recovery, RecoveryLink};
pub use self::team::Teammate;
pub use crate::caller::SignIn;
use crate::store::tables::people::{SELECT_PERSON, get};
use crate::store::{Db, FromRow, Row, Sql, Tx, tables};
use crate::{Caller, Engine, Error, Result, boxed};

/// A use is noted at most this often, so that reading stays free of writes.
const USE_NOTED_EVERY: TimeDelta = TimeDelta::minutes(1);

row_struct! {
    /// A token or a browser's session.
    #[derive(Debug, Clone)]
    pub struct Credential {
        pub id: String,
        pub name: String,
        pub person: String,
        pub created_at: Time,
        pub used_at: Option<Time>,
    }
}

/// A caller, and when their credential was last used.
struct Holder(Caller, Option<Time>);

impl FromRow for Holder {
    fn from_row(row: &Row) -> Result<Self> {
        let caller = Caller {
            token: row.get("token_id")?,
            let_in_by: row.get("let_in_by")?,
            session: row.get("session")?,
            ..Caller::from_row(row)?
        };
        Ok(Self(caller, row.get("used_at")?))
    }
}

/// Fails unless the caller is an admin, and their token or session is good, at this very moment. Their
/// request may have begun before one of those was taken away.
async fn require_admin_still(tx: &mut Tx<'_>, caller: &Caller, action: &str) -> Result<()> {
    get(tx, &caller.id).await?.require(Need::Admin, action)?;
    require_signed_in_still(tx, caller).await
}

pub(crate) async fn require_signed_in_still(tx: &mut Tx<'_>, caller: &Caller) -> Result<()> {
    let credential = match (&caller.session, &caller.token) {
        (Some(session), _) => sql!("SELECT 1 FROM sessions WHERE hash = ?", session),
        (None, Some(token)) => sql!("SELECT 1 FROM tokens WHERE id = ?", token),
        (None, None) => return Ok(()),
    };
    if tx.exists(credential).await? {
        return Ok(());
    }
    Err(Error::Forbidden("Your token or session has just been ended. Sign in again.".into()))
}

impl Engine {
    /// The first admin, who owns the local host. On a new store, that is the user who runs Crewdeck.
    /// While they are removed, another admin stands in.
    #[boxed]
    pub async fn local_owner(&self) -> Result<Caller> {
        let machine = self.fleet.machine.describe(()).await?;
        let mut tx = self.write().await?;
        let owner_id = match tables::hosts::find_local(&mut tx).await? {
            Some(host) => host.owner_id,
            None => {
                let mut name = machine
                    .user
                    .as_deref()
                    .and_then(|user| checked_name(user).ok())
                    .unwrap_or("admin".into());
                while is_taken(&mut tx, &name).await? {
                    name.push_str("-admin");
                }
                add_person(&mut tx, &name, Role::Admin, &machine.name).await?
            }
        };

        let standing = sql!(
            " WHERE removed_at IS NULL AND (id = ? OR role = 'admin') ORDER BY id <> ?, created_at",
            owner_id,
            owner_id
        );
        let owner = tx.one(sql!(SELECT_PERSON).then(standing)).await?;
        tx.commit().await?;
        Ok(owner)
    }

    /// Returns whose credential this is. `select` finds it by its hash, and gives its `token_id` and its `session`.
    async fn holder(&self, select: Sql, hash: &str) -> Result<Option<Caller>> {
        // A commit that hangs must not keep everyone from reading.
        drop(tokio::time::timeout(std::time::Duration::from_secs(1), self.answered_early.read()).await);
        let now = self.now();
        let Some(Holder(caller, used_at)) = self.read().await?.optional(select).await? else {
            return Ok(None);
        };
        if used_at.is_none_or(|at| now - at >= USE_NOTED_EVERY) {
            let note = async {
                let mut tx = self.write().await?;
                if caller.session.is_some() {
                    tables::browser_sessions::note_use(&mut tx, hash).await?;
                } else {
                    tables::tokens::note_use(&mut tx, hash).await?;
                }
                tx.commit().await
            };
            // A store that cannot be written to can still be read.
            if let Ok(Err(error)) = tokio::time::timeout(std::time::Duration::from_millis(500), note).await {
                tracing::warn!(%error, "a credential's use was not noted");
            }
        }
        Ok(Some(caller))
    }

    #[boxed]
    pub async fn watches_new_prs(&self, caller: &Caller) -> Result<bool> {
        let (wanted,) =
            self.read().await?.one(sql!("SELECT watch_new_prs FROM people WHERE id = ?", caller.id)).await?;
        Ok(wanted)
    }

    #[boxed]
    pub async fn set_watch_new_prs(&self, caller: &Caller, wanted: bool) -> Result<()> {
        caller.require(Need::Member, "watch pull requests")?;
        let mut tx = self.write().await?;
        tables::people::set_watch_new_prs(&mut tx, &caller.id, wanted).await?;
        tx.commit().await
    }
}

/// A removed person's name stays taken, so that nobody else comes by their threads.
async fn is_taken(db: &mut Db<'_>, name: &str) -> Result<bool> {
    db.exists(sql!("SELECT 1 FROM people WHERE name_key = ?", name.to_lowercase())).await
}

async fn by_name(db: &mut Db<'_>, name: &str) -> Result<Option<Caller>> {
    let person = db
        .optional(
            sql!(SELECT_PERSON).then(sql!(" WHERE name_key = ? AND removed_at IS NULL", name.to_lowercase())),
        )
        .await?;
    if person.is_none() && is_taken(db, name).await? {
        return Err(Error::Conflict(format!(
            "{name} was removed from the team. An admin can reinstate them in settings."
        )));
    }
    Ok(person)
}

/// The first admin becomes the owner of the local host. Earlier notices do not count as unread.
async fn add_person(tx: &mut Tx<'_>, name: &str, role: Role, host_name: &str) -> Result<PersonId> {
    let id = tables::people::insert(tx, name, role).await?;
    if role == Role::Admin && tables::hosts::find_local(tx).await?.is_none() {
        tables::hosts::insert_local(tx, host_name, &id).await?;
    }
    Ok(id)
}

fn checked_name(name: &str) -> Result<String> {
    let name = name.trim();
    if !name.is_empty() && one_line(name, NAME_CHARS) == name {
        return Ok(name.to_owned());
    }
    Err(Error::Invalid(format!(
        "{} cannot be a name. Use one line of 1 to {NAME_CHARS} characters.",
        quoted(name, 80)
    )))
}
