//! People, and how a request comes to be one of theirs.

mod sessions;
mod tokens;

use crewdeck_model::id::{HostId, PersonId};
use crewdeck_model::limits::NAME_CHARS;
use crewdeck_model::person::{Need, Person, Role};
use crewdeck_model::text::{one_line, quoted};

use crate::ids::new_id;
use crate::store::{Db, FromRow, Row, Tx};
use crate::{Engine, Error, Result};

/// Who is asking. Only the engine makes one, from a credential that it has checked.
#[derive(Debug, Clone)]
pub struct Caller(Person);

impl std::ops::Deref for Caller {
    type Target = Person;

    fn deref(&self) -> &Person {
        &self.0
    }
}

impl Caller {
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
        Ok(Self(Person { id: row.get("id")?, name: row.get("name")?, role: row.get("role")? }))
    }
}

const SELECT_PERSON: &str = "SELECT people.id, people.name, people.role FROM people";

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
                while by_name(&mut tx, &name).await?.is_some() {
                    name.push_str("-admin");
                }
                add_person(&mut tx, &name, Role::Admin, &machine.name).await?
            }
        };
        tx.run(sql!("UPDATE hosts SET name = ?, home = ? WHERE is_local = 1", machine.name, machine.home))
            .await?;
        let owner = tx.one(sql!(SELECT_PERSON).then(sql!(" WHERE id = ?", owner_id))).await?;
        tx.commit().await?;
        Ok(owner)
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

async fn by_name(db: &mut Db<'_>, name: &str) -> Result<Option<Caller>> {
    db.optional(sql!(SELECT_PERSON).then(sql!(" WHERE name_key = ?", name.to_lowercase()))).await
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
