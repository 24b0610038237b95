//! What a person has going that a lesser role, or their removal, would end.

use std::collections::HashMap;

use crewdeck_model::id::PersonId;
use crewdeck_model::person::{Need, Role};
use crewdeck_model::text::{counted, some_of};

use crate::store::Db;
use crate::{Caller, Engine, Result, boxed};

const HOSTS_NAMED: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct Holdings {
    hosts: Vec<String>,
    /// Waking is on or paused.
    wakes: bool,
    runs: u64,
    /// Invitations and recovery links that they made, and that still work.
    links: u64,
    /// Others' sessions and tokens that go back to their recovery links.
    let_in: u64,
}

impl Holdings {
    /// Says what a change to this role ends, as in "revokes the machine laptop; turns waking off".
    pub fn ended_by(&self, role: Role) -> Option<String> {
        let mut ended = Vec::new();
        if role == Role::Viewer {
            if !self.hosts.is_empty() {
                let noun = if self.hosts.len() == 1 { "machine" } else { "machines" };
                ended.push(format!("revokes the {noun} {}", some_of(&self.hosts, HOSTS_NAMED)));
            }
            if self.wakes {
                ended.push("turns waking off".into());
            }
            if self.runs > 0 {
                ended.push(format!("stops {}", counted(self.runs, "run")));
            }
        }
        if role != Role::Admin && self.links > 0 {
            ended.push(format!("ends {} that they made", counted(self.links, "unused link")));
        }
        if role != Role::Admin && self.let_in > 0 {
            ended.push(format!("ends {} from their recovery links", counted(self.let_in, "sign-in")));
        }
        (!ended.is_empty()).then(|| ended.join("; "))
    }
}

impl Engine {
    /// Leaves out those who hold nothing.
    #[boxed]
    pub async fn holdings(&self, caller: &Caller) -> Result<HashMap<PersonId, Holdings>> {
        caller.require(Need::Admin, "see what a change of role would end")?;
        of_everyone(&mut self.read().await?).await
    }
}

pub(super) async fn of_everyone(db: &mut Db<'_>) -> Result<HashMap<PersonId, Holdings>> {
    let mut all = HashMap::<PersonId, Holdings>::new();
    let now = db.as_of().now;
    let hosts = sql!(
        "SELECT owner_id, name FROM hosts WHERE token_hash IS NOT NULL AND version IS NOT NULL ORDER BY name"
    );
    for (owner, name) in db.all::<(PersonId, String)>(hosts).await? {
        all.entry(owner).or_default().hosts.push(name);
    }
    for person in
        db.column::<PersonId, Vec<_>>(sql!("SELECT id FROM people WHERE waking_from IS NOT NULL")).await?
    {
        all.entry(person).or_default().wakes = true;
    }
    let runs = sql!(
        "SELECT t.owner_id FROM runs r JOIN threads t ON t.id = r.thread_id \
         WHERE r.state IN ('queued', 'running') AND r.stop_asked = 0"
    );
    for owner in db.column::<PersonId, Vec<_>>(runs).await? {
        all.entry(owner).or_default().runs += 1;
    }
    let links = sql!(
        "SELECT invited_by FROM invitations WHERE expires_at > ? UNION ALL SELECT made_by \
         FROM recovery_links WHERE expires_at > ? AND used_at IS NULL",
        now,
        now
    );
    for maker in db.column::<PersonId, Vec<_>>(links).await? {
        all.entry(maker).or_default().links += 1;
    }
    let let_in = sql!(
        "SELECT let_in_by FROM sessions WHERE let_in_by IS NOT NULL UNION ALL SELECT let_in_by \
         FROM tokens WHERE let_in_by IS NOT NULL"
    );
    for admin in db.column::<PersonId, Vec<_>>(let_in).await? {
        all.entry(admin).or_default().let_in += 1;
    }
    Ok(all)
}
