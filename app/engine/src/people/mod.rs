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

use crewdeck_model::consent::Stored;
use crewdeck_model::id::{HostId, PersonId, TokenId};
use crewdeck_model::limits::NAME_CHARS;
use crewdeck_model::person::{Need, Person, Role};
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::{Time, TimeDelta};

pub use self::export::{Export, Turn, UsageEvent};
pub use self::holdings::Holdings;
pub use self::invitations::Invitation;
pub(crate) use self::recovery::unseen_recoveries;
pub use self::recovery::{Recovery, RecoveryLink};
pub use self::sessions::SignIn;
pub use self::team::Teammate;
use crate::ids::new_id;
use crate::store::{Db, FromRow, Row, Sql, Tx};
use crate::{Engine, Error, Result};

/// Who is asking. Only the engine makes one, from a credential that it has checked.
#[derive(Debug, Clone)]
pub struct Caller {
    person: Person,
    pub consent: Option<Stored>,
    /// The team may read their threads' histories, unless a thread says otherwise.
    pub shares_words: bool,
    pub github_login: Option<String>,
    /// The token that they came with, or that their browser signed in with. What it starts ends with it.
    pub token: Option<TokenId>,
    /// The admin whose recovery link their credential goes back to. It ends when that admin's role does.
    pub let_in_by: Option<PersonId>,
    /// The digest of their browser's session.
    session: Option<String>,
    /// The host that speaks for them, and to which they are then held.
    pub(crate) host: Option<HostId>,
    /// The digest of that host's token.
    pub(crate) host_key: Option<String>,
}

impl std::ops::Deref for Caller {
    type Target = Person;

    fn deref(&self) -> &Person {
        &self.person
    }
}

impl Caller {
    /// Whether this login is theirs. With no account connected, their name has to do.
    pub fn is_on_github(&self, login: &str) -> bool {
        self.github_login.as_ref().unwrap_or(&self.name).eq_ignore_ascii_case(login)
    }

    /// For what is a person's own, whatever their role.
    pub(crate) fn require_self_or_admin(&self, person: &PersonId, action: &str) -> Result<()> {
        if self.id == *person { Ok(()) } else { self.require(Need::Admin, action) }
    }

    /// For a thread's words, which stay their owner's even as a viewer.
    pub(crate) fn require_self(&self, person: &PersonId, action: &str) -> Result<()> {
        if self.id == *person { Ok(()) } else { self.require(Need::Owner(person), action) }
    }

    /// `action` completes "Only … can".
    pub(crate) fn require(&self, need: Need<'_>, action: &str) -> Result<()> {
        let (who, cure) = match need {
            _ if self.meets(need) => return Ok(()),
            Need::Member => ("a member or an admin", "Ask an admin for that role."),
            Need::Owner(_) => ("its owner", "Ask them."),
            Need::OwnerOrAdmin(_) => ("its owner or an admin", "Ask one of them."),
            Need::Admin => ("an admin", "Ask one."),
        };
        Err(Error::Forbidden(format!(
            "Only {who} can {action}, and you are {} ({}). {cure}",
            self.name, self.role
        )))
    }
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
            github_login: row.get("github_login")?,
            token: None,
            let_in_by: None,
            session: None,
            host: None,
            host_key: None,
        })
    }
}

const SELECT_PERSON: &str = "SELECT people.* FROM people";

/// A use is noted at most this often, so that reading stays free of writes.
const USE_NOTED_EVERY: TimeDelta = TimeDelta::minutes(1);

row_struct! {
    /// A token or a browser's session.
    #[derive(Debug, Clone)]
    pub struct Pass {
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

pub(crate) async fn get(db: &mut Db<'_>, id: &PersonId) -> Result<Caller> {
    let person =
        db.optional(sql!(SELECT_PERSON).then(sql!(" WHERE id = ? AND removed_at IS NULL", id))).await?;
    person
        .ok_or_else(|| Error::NotFound(format!("Nobody on the team has the id {}.", quoted(id.as_str(), 40))))
}

/// Fails unless the caller is an admin, and their token or session is good, at this very moment. Their
/// request may have begun before one of those was taken away.
async fn require_admin_still(tx: &mut Tx<'_>, caller: &Caller, action: &str) -> Result<()> {
    get(tx, &caller.id).await?.require(Need::Admin, action)?;
    require_signed_in_still(tx, caller).await
}

async fn require_signed_in_still(tx: &mut Tx<'_>, caller: &Caller) -> Result<()> {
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

row_struct! {
    pub(crate) struct LocalHost {
        pub id: HostId,
        pub owner_id: PersonId,
    }
}

const SELECT_LOCAL_HOST: &str = "SELECT id, owner_id FROM hosts WHERE is_local = 1";

pub(crate) async fn local_host(db: &mut Db<'_>) -> Result<LocalHost> {
    db.one(sql!(SELECT_LOCAL_HOST)).await
}

impl Engine {
    /// The first admin, who owns the local host. On a new store, that is the user who runs Crewdeck.
    /// While they are removed, another admin stands in.
    pub async fn local_owner(&self) -> Result<Caller> {
        let machine = self.0.host.describe(()).await?;
        let mut tx = self.write().await?;
        let owner_id = match tx.optional::<LocalHost>(sql!(SELECT_LOCAL_HOST)).await? {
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

    /// Whose credential this is, in `tokens` or `sessions`, which `holds` can narrow as `c`.
    /// `columns` give its `token_id` and its `session`.
    async fn holder(
        &self,
        table: &'static str,
        columns: &'static str,
        secret: &str,
        holds: Sql,
    ) -> Result<Option<Caller>> {
        let (hash, now) = (crate::ids::digest(secret), self.now());
        let select = sql!("SELECT people.*, c.used_at, c.let_in_by, ")
            .then(sql!(columns))
            .then(sql!(" FROM people JOIN "))
            .then(sql!(table));
        let select = select
            .then(sql!(" c ON c.person_id = people.id WHERE people.removed_at IS NULL AND c.hash = ?", hash));
        let Some(Holder(caller, used_at)) = self.read().await?.optional(select.then(holds)).await? else {
            return Ok(None);
        };
        if used_at.is_none_or(|at| now - at >= USE_NOTED_EVERY) {
            let note = async {
                let mut tx = self.write().await?;
                tx.run(sql!("UPDATE ").then(sql!(table)).then(sql!(
                    " SET used_at = ? WHERE hash = ?",
                    now,
                    hash
                )))
                .await?;
                tx.commit().await
            };
            // A store that cannot be written to can still be read.
            if let Ok(Err(error)) = tokio::time::timeout(std::time::Duration::from_millis(500), note).await {
                tracing::warn!(%error, "a credential's use was not noted");
            }
        }
        Ok(Some(caller))
    }

    pub async fn watches_new_prs(&self, caller: &Caller) -> Result<bool> {
        let (wanted,) =
            self.read().await?.one(sql!("SELECT watch_new_prs FROM people WHERE id = ?", caller.id)).await?;
        Ok(wanted)
    }

    pub async fn set_watch_new_prs(&self, caller: &Caller, wanted: bool) -> Result<()> {
        caller.require(Need::Member, "watch pull requests")?;
        let mut tx = self.write().await?;
        tx.run(sql!("UPDATE people SET watch_new_prs = ? WHERE id = ?", wanted, caller.id)).await?;
        tx.announce();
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
    match person.is_none() && is_taken(db, name).await? {
        true => Err(Error::Conflict(format!(
            "{name} was removed from the team. An admin can reinstate them in settings."
        ))),
        false => Ok(person),
    }
}

/// The first admin becomes the owner of the local host. Earlier notices do not count as unread.
async fn add_person(tx: &mut Tx<'_>, name: &str, role: Role, host_name: &str) -> Result<PersonId> {
    let (id, seq): (PersonId, _) = (new_id()?, tx.next_seq());
    tx.run(sql!(
        "INSERT INTO people (id, name, name_key, role, read_through, created_at) VALUES (?, ?, ?, ?, ?, ?)",
        id,
        name,
        name.to_lowercase(),
        role,
        seq,
        tx.now
    ))
    .await?;
    if role == Role::Admin && !tx.exists(sql!(SELECT_LOCAL_HOST)).await? {
        tx.run(sql!(
            "INSERT INTO hosts (id, name, owner_id, is_local) VALUES (?, ?, ?, 1)",
            new_id::<HostId>()?,
            host_name,
            id
        ))
        .await?;
    }
    Ok(id)
}

fn checked_name(name: &str) -> Result<String> {
    let name = name.trim();
    match !name.is_empty() && one_line(name, NAME_CHARS) == name {
        true => Ok(name.to_owned()),
        false => Err(Error::Invalid(format!(
            "{} cannot be a name. Use one line of 1 to {NAME_CHARS} characters.",
            quoted(name, 80)
        ))),
    }
}
