//! Adding, listing and revoking hosts. Only the digests of their codes and tokens are stored.

use std::sync::Arc;

use crewdeck_host::Host;
use crewdeck_model::id::{HostId, PersonId};
use crewdeck_model::limits::HOSTS_PER_PERSON;
use crewdeck_model::person::Need;
use crewdeck_model::reclaim::Policy;
use crewdeck_model::text::quoted;
use crewdeck_model::{Time, TimeDelta};
use secrecy::SecretString;

use crate::ids::{new_id, new_secret, new_token, sha256};
use crate::steps::hosts::revoke_where;
use crate::store::tables::audit::Topic;
use crate::store::tables::{audit, people};
use crate::store::{Db, Sql, tables};
use crate::{Caller, Engine, Error, Result, boxed};

const CODE_LASTS: TimeDelta = TimeDelta::hours(24);

row_struct! {
    #[derive(Debug, Clone)]
    pub struct HostListing {
        pub id: HostId,
        pub name: String,
        pub owner_id: PersonId,
        pub owner: String,
        pub is_local: bool,
        pub online: bool,
        pub revoked: bool,
        pub away_since: Option<Time>,
        pub version: Option<String>,
        /// Milliseconds.
        pub clock_ahead: i64,
        pub repos: u64,
        pub shares_words: bool,
        pub shares_evidence: bool,
        pub allows_reclaims: bool,
        pub allows_runs: bool,
        pub max_runs: u32,
        pub reclaim_policy: Policy,
    }
}

fn select() -> Sql {
    sql!("SELECT ").then(sql!(tables::hosts::REVOKED)).then(sql!(
        "h.*, p.name AS owner, COALESCE(h.server, 0) AS online, \
             (SELECT COUNT(*) FROM repos WHERE host_id = h.id AND scanned = 1) AS repos \
         FROM hosts h JOIN people p ON p.id = h.owner_id \
         WHERE (h.is_local = 1 OR h.version IS NOT NULL) AND h.removed = 0"
    ))
}

async fn get(db: &mut Db<'_>, id: &HostId) -> Result<HostListing> {
    let host = db.optional(select().then(sql!(" AND h.id = ?", id))).await?;
    host.ok_or_else(|| {
        Error::NotFound(format!("There is no host {}. Look it up in settings.", quoted(id.as_str(), 40)))
    })
}

impl Engine {
    /// Those that have connected at least once.
    #[boxed]
    pub async fn hosts(&self, _caller: &Caller) -> Result<Vec<HostListing>> {
        self.read().await?.all(select().then(sql!(" ORDER BY h.is_local DESC, h.name, h.id"))).await
    }

    /// The code with which one machine joins as the caller's, once. With `again`, it takes that host's place.
    #[boxed]
    pub async fn invite_host(&self, caller: &Caller, again: Option<&HostId>) -> Result<SecretString> {
        caller.require(Need::Member, "add a machine")?;
        let code = new_secret()?;
        let mut tx = self.write().await?;
        tables::hosts::delete_expired_invitations(&mut tx).await?;
        let until = tx.now + CODE_LASTS;
        let id = match again {
            Some(id) => {
                let host = get(&mut tx, id).await?;
                caller.require(Need::Owner(&host.owner_id), "join a host again")?;
                refuse_local(&host)?;
                host.id
            }
            None if tx
                .value(sql!("SELECT COUNT(*) FROM hosts WHERE owner_id = ? AND removed = 0", caller.id))
                .await?
                >= Some(HOSTS_PER_PERSON) =>
            {
                return Err(Error::Conflict(format!(
                    "A person can have {HOSTS_PER_PERSON} hosts. Join one of yours again instead."
                )));
            }
            None => new_id()?,
        };
        tables::hosts::invite(&mut tx, &id, caller, &code, until).await?;
        tx.commit().await?;
        Ok(code)
    }

    /// Uses the code up, and gives the host's id and token. A machine that `was` a host of the same owner,
    /// which is offline, takes that one's place: else each of its worktrees would get a second thread.
    #[boxed]
    pub async fn join_host(&self, code: &str, was: Option<&HostId>) -> Result<(HostId, SecretString)> {
        let token = new_token("cdh_")?;
        let mut tx = self.write().await?;
        let invited: Option<(HostId, PersonId)> = tables::hosts::use_code(&mut tx, code.trim()).await?;
        let (mut id, owner) = invited.ok_or(Error::NotFound(
            "That code was used, is mistyped, or is more than a day old. Copy a new command from \
             Settings, Hosts."
                .into(),
        ))?;
        let earlier = sql!(
            "SELECT id FROM hosts WHERE id = ? AND id <> ? AND owner_id = ? AND is_local = 0 AND server IS NULL",
            was.cloned(),
            id,
            owner
        );
        // A code from "Join again" names its host itself.
        if let Some(earlier) = tx.value(earlier).await?
            && tables::hosts::delete_if_never_connected(&mut tx, &id).await?
        {
            id = earlier;
        }
        tables::hosts::set_token(&mut tx, &id, &token).await?;
        audit::record(&mut tx, Some(&owner), Topic::Access, format!("joined the host {id}")).await?;

        tx.commit().await?;
        Ok((id, token))
    }

    /// Its owner, held to what is on that host. No route but the host's own connection takes this token.
    #[boxed]
    pub async fn caller_by_host_token(&self, token: &str) -> Result<Option<Caller>> {
        let mut db = self.read().await?;
        let host: Option<(HostId, PersonId)> =
            db.optional(sql!("SELECT id, owner_id FROM hosts WHERE token_hash = ?", sha256(token))).await?;
        let Some((host, owner)) = host else { return Ok(None) };
        let mut caller = people::get(&mut db, &owner).await?;
        (caller.host, caller.host_key) = (Some(host), Some(sha256(token)));
        Ok(Some(caller))
    }

    /// Works with a host that has dialled in, until `closed` or until it is revoked or dials in again.
    pub async fn serve_host(&self, caller: &Caller, host: Arc<dyn Host>, closed: impl Future) -> Result<()> {
        self.fleet.serve_host(caller, host, closed).await
    }

    /// Its threads stay, and their PRs are still polled.
    #[boxed]
    pub async fn revoke_host(&self, caller: &Caller, id: &HostId) -> Result<()> {
        let mut tx = self.write().await?;
        let host = get(&mut tx, id).await?;
        caller.require(Need::OwnerOrAdmin(&host.owner_id), "revoke a host")?;
        refuse_local(&host)?;
        revoke_where(&mut tx, sql!("id = ?", id)).await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Access, format!("revoked the host {}", host.name))
            .await?;
        tx.commit().await
    }

    /// Takes a revoked host and its worktrees off the lists. Its threads stay.
    #[boxed]
    pub async fn remove_host(&self, caller: &Caller, id: &HostId) -> Result<()> {
        let mut tx = self.write().await?;
        let host = get(&mut tx, id).await?;
        caller.require(Need::OwnerOrAdmin(&host.owner_id), "remove a host")?;
        if !host.revoked {
            return Err(Error::Conflict(format!("{} can still connect. Revoke it first.", host.name)));
        }
        tables::hosts::remove(&mut tx, id).await?;
        audit::record(&mut tx, Some(&caller.id), Topic::Access, format!("removed the host {}", host.name))
            .await?;
        tx.commit().await
    }

    /// `None` for the server's own machine.
    #[boxed]
    pub async fn set_reclaim_policy(
        &self,
        caller: &Caller,
        host: Option<&HostId>,
        policy: Policy,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let local = tables::hosts::local(&mut tx).await?.id;
        let host = get(&mut tx, host.unwrap_or(&local)).await?;
        let is_removed = tx
            .exists(sql!("SELECT 1 FROM people WHERE id = ? AND removed_at IS NOT NULL", host.owner_id))
            .await?;
        caller.require(
            if is_removed { Need::Admin } else { Need::Owner(&host.owner_id) },
            "choose what a host reclaims by itself",
        )?;
        if host.reclaim_policy != policy {
            tables::hosts::set_reclaim_policy(&mut tx, &host.id, policy).await?;
            audit::record(
                &mut tx,
                Some(&caller.id),
                Topic::Settings,
                format!("set automatic reclaims to {policy} on {}", host.name),
            )
            .await?;
        }
        tx.commit().await
    }
}

fn refuse_local(host: &HostListing) -> Result<()> {
    if host.is_local {
        Err(Error::Conflict(format!("{} is the server's own machine, which needs no token.", host.name)))
    } else {
        Ok(())
    }
}
