//! A server's hold on one host. Whatever is done on a host is done by the one server that has its link.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use crewdeck_model::id::{HostId, PersonId};
use crewdeck_model::limits::{NAME_CHARS, RULE_ENTRIES};
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::RepoSource;
use crewdeck_model::text::one_line;
use crewdeck_model::{Time, TimeDelta};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::host::{Host, Machine};
use crate::ids::new_number;
use crate::store::{Db, Tx};
use crate::{Caller, Engine, Error, Result, agents, repos};

/// A smaller difference may be the network's delay.
const CLOCKS_AGREE_WITHIN: TimeDelta = TimeDelta::seconds(10);

pub struct Link {
    pub id: HostId,
    pub owner_id: PersonId,
    pub is_local: bool,
    pub shares_words: bool,
    pub allows_reclaims: bool,
    pub since: Time,
    pub host: Arc<dyn Host>,
    /// Held while transcripts are listed or read, and taken before `scanning`. It holds the host's
    /// time of the last listing.
    pub following: Mutex<Option<Time>>,
    /// Held by a pass's work here, so that passes do not pile up on a slow host.
    sweeping: Mutex<()>,
    /// Held while runs and deliveries are moved on.
    pub tending: Mutex<()>,
    scanning: Mutex<()>,
    pub(super) number: i64,
    ahead_ms: AtomicI64,
    lost: watch::Sender<bool>,
}

/// Held by each scan and each change to a worktree, so that none records what another has outdated.
pub struct Scanning<'l>(&'l Link, #[expect(dead_code, reason = "it is only held")] MutexGuard<'l, ()>);

impl Deref for Scanning<'_> {
    type Target = Link;

    fn deref(&self) -> &Link {
        self.0
    }
}

impl Link {
    pub async fn scanning(&self) -> Scanning<'_> {
        Scanning(self, self.scanning.lock().await)
    }

    /// A scheduled pass leaves out a host that is still busy with the last one.
    pub async fn turn_to_sweep(&self, asked: bool) -> Option<MutexGuard<'_, ()>> {
        if asked { Some(self.sweeping.lock().await) } else { self.sweeping.try_lock().ok() }
    }

    /// How far the host's clock is ahead of the server's.
    pub fn ahead(&self) -> TimeDelta {
        TimeDelta::milliseconds(self.ahead_ms.load(Ordering::Relaxed))
    }

    /// A time by the host's clock, by the server's.
    pub fn our_time(&self, theirs: Time) -> Time {
        theirs.checked_sub_signed(self.ahead()).unwrap_or(theirs)
    }

    pub fn compare_clocks(&self, theirs: Time, ours: Time) {
        let ahead = Some(theirs - ours).filter(|ahead| !self.is_local && ahead.abs() > CLOCKS_AGREE_WITHIN);
        self.ahead_ms.store(ahead.unwrap_or_default().num_milliseconds(), Ordering::Relaxed);
    }
}

#[derive(Default)]
pub struct Links {
    held: std::sync::Mutex<HashMap<HostId, Arc<Link>>>,
    /// Held while a link is made, or checked against the store.
    pub(super) linking: Mutex<()>,
}

impl Links {
    pub fn all(&self) -> Vec<Arc<Link>> {
        self.held().values().cloned().collect()
    }

    pub fn get(&self, id: &HostId) -> Option<Arc<Link>> {
        self.held().get(id).cloned()
    }

    pub(super) fn let_go(&self, link: &Link) {
        self.held().retain(|_, held| held.number != link.number);
        link.lost.send_replace(true);
    }

    fn held(&self) -> std::sync::MutexGuard<'_, HashMap<HostId, Arc<Link>>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

row_struct! {
    struct LocalRow {
        id: HostId,
        owner_id: PersonId,
        name: String,
        server: Option<i64>,
        data_dir: Option<HostPath>,
        poller: Option<i64>,
        has_deeds: bool,
    }
}

impl Engine {
    /// Works with a host that has dialled in, until `closed` or until it is revoked or dials in again.
    pub async fn serve_host(&self, caller: &Caller, host: Arc<dyn Host>, closed: impl Future) -> Result<()> {
        let id = caller.host.as_ref().ok_or(Error::Forbidden("That is not a host's token.".into()))?;
        let machine = host.describe(()).await?;
        if machine.repos.len() > RULE_ENTRIES {
            return Err(Error::Invalid(format!(
                "A host can report {RULE_ENTRIES} repositories. Name fewer."
            )));
        }
        let linking = self.0.links.linking.lock().await;
        let mut tx = self.write().await?;
        if !tx
            .exists(sql!("SELECT 1 FROM hosts WHERE id = ? AND token_hash = ?", id, caller.host_key))
            .await?
        {
            return Err(Error::Forbidden("The host was revoked as it connected.".into()));
        }
        tx.run(sql!("DELETE FROM repo_paths WHERE host_id = ?", id)).await?;
        for path in &machine.repos {
            repos::add_path(&mut tx, id, path, RepoSource::Flag).await?;
        }
        let link = self.link(tx, (id, &caller.id), false, host, machine).await?;
        drop(linking);
        let first_look = async {
            self.host_step(&link, "hosts", Box::pin(self.sweep(&link, false))).await;
            self.tick_soon();
        };
        tokio::select! {
            _ = async { tokio::join!(first_look, self.attend(&link)) } => {}
            _ = closed => {}
            () = lost(&link) => {}
        }
        self.0.links.let_go(&link);
        let mut tx = self.write().await?;
        mark_away(&mut tx, sql!("id = ? AND link = ?", id, link.number)).await?;
        tx.commit().await
    }

    /// The links that this server has, with the local host's if that is free to take.
    pub(crate) async fn links(&self) -> Result<Vec<Arc<Link>>> {
        self.local_link(false).await?;
        Ok(self.0.links.all())
    }

    /// A replica on another machine has other disks, so it takes the local host only when it starts alone.
    pub(crate) async fn local_link(&self, is_starting: bool) -> Result<Option<Arc<Link>>> {
        let _linking = self.0.links.linking.lock().await;
        if let Some(link) = self.0.links.all().into_iter().find(|link| link.is_local) {
            return Ok(Some(link));
        }
        let machine = self.0.host.describe(()).await?;
        // Every replica asks this again and again, so it first looks without the write lock.
        if self.free_local_host(&mut self.read().await?, &machine, is_starting).await?.is_none() {
            return Ok(None);
        }
        let mut tx = self.write().await?;
        match self.free_local_host(&mut tx, &machine, is_starting).await? {
            Some(row) => {
                self.link(tx, (&row.id, &row.owner_id), true, self.0.host.clone(), machine).await.map(Some)
            }
            None => Ok(None),
        }
    }

    async fn free_local_host(
        &self,
        db: &mut Db<'_>,
        machine: &Machine,
        is_starting: bool,
    ) -> Result<Option<LocalRow>> {
        let row: Option<LocalRow> = db.optional(sql!(
            "SELECT h.id, h.owner_id, h.name, h.server, h.data_dir, s.poller, (SELECT COUNT(*) FROM deeds d JOIN worktrees w ON w.id = d.worktree_id \
                WHERE d.done = 0 AND w.host_id = h.id) AS has_deeds FROM hosts h, store_state s WHERE h.is_local = 1"
        )).await?;
        let live = db.live_servers().await?;
        let is_another = |server: Option<i64>| {
            server.is_some_and(|server| server != self.0.store.server && live.contains(&server))
        };
        Ok(row.filter(|row| {
            let has_journals = !self.0.store.is_shared()
                || !row.has_deeds
                || row.data_dir.is_none()
                || row.data_dir == machine.data_dir;
            !is_another(row.server)
                && has_journals
                && (row.name == machine.name || is_starting && !is_another(row.poller))
        }))
    }

    async fn link(
        &self,
        mut tx: Tx<'_>,
        (id, owner_id): (&HostId, &PersonId),
        is_local: bool,
        host: Arc<dyn Host>,
        machine: Machine,
    ) -> Result<Arc<Link>> {
        let terms = machine.terms;
        let link = Arc::new(Link {
            id: id.clone(),
            owner_id: owner_id.clone(),
            is_local,
            shares_words: terms.shares_words,
            allows_reclaims: terms.allows_reclaims,
            since: tx.now,
            host,
            following: Mutex::default(),
            sweeping: Mutex::default(),
            tending: Mutex::default(),
            scanning: Mutex::default(),
            number: new_number()?,
            ahead_ms: 0.into(),
            lost: watch::Sender::default(),
        });
        link.compare_clocks(machine.now, tx.now);
        tx.run(sql!(
            "UPDATE hosts SET name = ?, home = ?, data_dir = ?, version = ?, shares_words = ?, allows_reclaims = ?, allows_runs = ?, max_runs = ?, link = ? WHERE id = ?",
            one_line(&machine.name, NAME_CHARS), machine.home, machine.data_dir, one_line(&machine.version, NAME_CHARS),
            terms.shares_words, terms.allows_reclaims, terms.allows_runs, terms.max_runs, link.number, id
        )).await?;
        if terms.shares_words {
            tx.run(sql!("UPDATE agent_sessions SET wordless = 0, reading = NULL, read_to = 0, pending = 1 WHERE host_id = ? AND wordless = 1 AND file_key IS NOT NULL", id)).await?;
        }
        mark_here(&mut tx, id, self.0.store.server).await?;
        tx.commit().await?;
        if let Some(earlier) = self.0.links.held().insert(id.clone(), link.clone()) {
            earlier.lost.send_replace(true);
        }
        Ok(link)
    }

    /// Fails once the host has a newer link, so that what an old one learned is not recorded late.
    pub(crate) async fn write_for(&self, link: &Link) -> Result<Tx<'_>> {
        let mut tx = self.write().await?;
        if tx.exists(sql!("SELECT 1 FROM hosts WHERE id = ? AND link = ?", link.id, link.number)).await? {
            return Ok(tx);
        }
        self.0.links.let_go(link);
        Err(Error::Unavailable("The host has connected anew. Try again.".into()))
    }

    pub(crate) async fn keep_local_host(&self) {
        loop {
            if let Some(link) = self.step("hosts", self.local_link(false)).await.flatten() {
                tokio::select! { () = self.attend(&link) => {} () = lost(&link) => {} }
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    async fn attend(&self, link: &Link) {
        // Boxed, as these futures are too large to be moved about on a stack.
        tokio::join!(
            Box::pin(self.keep_following(link)),
            Box::pin(self.keep_tending(link)),
            self.after_each_change(|| self.host_step(link, "inspect", Box::pin(self.inspect_due(link)))),
            self.after_each_change(|| self.host_step(
                link,
                "reclaim",
                Box::pin(self.reclaim_queued_on(link))
            )),
        );
    }

    /// A laptop's trouble is not the server's, so it does not count against the server's health.
    pub(crate) async fn host_step<T>(
        &self,
        link: &Link,
        task: &'static str,
        step: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        if link.is_local {
            return self.step(task, step).await;
        }
        let outcome = step.await;
        if let (Err(error), true) = (&outcome, link.host.is_connected()) {
            tracing::warn!(task, host = %link.id, "{error}");
        }
        outcome.ok()
    }
}

async fn lost(link: &Link) {
    let _ = link.lost.subscribe().wait_for(|lost| *lost).await;
}

pub(super) async fn mark_here(tx: &mut Tx<'_>, id: &HostId, server: i64) -> Result<()> {
    tx.run(sql!("UPDATE hosts SET server = ?, away_since = NULL WHERE id = ?", server, id)).await?;
    tx.announce();
    agents::host_returned(tx, id).await
}

/// For the hosts that are online and meet this condition.
pub(super) async fn mark_away(tx: &mut Tx<'_>, which: crate::store::Sql) -> Result<()> {
    let update = sql!("UPDATE hosts SET server = NULL, away_since = ? WHERE server IS NOT NULL AND ", tx.now);
    for host in tx.column::<HostId, Vec<_>>(update.then(which).then(sql!(" RETURNING id"))).await? {
        agents::host_left(tx, &host).await?;
        tx.announce();
    }
    Ok(())
}
