//! The hosts that are connected to this server, each with its worker. Whatever is done on a host is done by
//! the one server that it is connected to.

pub mod jobs;
mod replicas;
mod routing;
mod workspaces;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crewdeck_host::{Host, Machine};
use crewdeck_model::id::{HostId, PersonId};
use crewdeck_model::limits::RULE_ENTRIES;
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::RepoSource;

pub use self::routing::ForwardedCall;
pub use self::workspaces::{Freshness, Workspaces};
use crate::services::Services;
use crate::store::{Db, Tx, tables};
use crate::worker::HostWorker;
use crate::{Caller, Error, Result, boxed, steps};

const LOOK_FOR_LOCAL_HOST_EVERY: Duration = Duration::from_secs(2);

pub struct Fleet {
    services: Arc<Services>,
    /// This is the server's own machine. Work on it goes through its worker, which only one server has.
    pub(crate) machine: Arc<dyn Host>,
    workers: parking_lot::Mutex<HashMap<HostId, Arc<HostWorker>>>,
    /// This is held while a worker is made, or checked against the store.
    connecting: tokio::sync::Mutex<()>,
}

row_struct! {
    struct LocalRow {
        id: HostId,
        owner_id: PersonId,
        name: String,
        server: Option<i64>,
        data_dir: Option<HostPath>,
        poller: Option<i64>,
        has_operations: bool,
    }
}

impl Fleet {
    pub(crate) fn new(services: Arc<Services>, machine: Arc<dyn Host>) -> Self {
        Self { services, machine, workers: Default::default(), connecting: Default::default() }
    }

    /// Looks after the server's own machine, and keeps track of the other servers. It never returns.
    pub(crate) async fn run(&self) {
        tokio::join!(self.keep_local_worker(), self.keep_checking_replicas());
    }

    /// Works with a host that has dialled in, until `closed` or until it is revoked or dials in again.
    pub(crate) async fn serve_host(
        &self,
        caller: &Caller,
        host: Arc<dyn Host>,
        closed: impl Future,
    ) -> Result<()> {
        let id = caller.host.as_ref().ok_or(Error::Forbidden("That is not a host's token.".into()))?;
        let machine = host.describe(()).await?;
        if machine.repos.len() > RULE_ENTRIES {
            return Err(Error::Invalid(format!(
                "A host can report {RULE_ENTRIES} repositories. Name fewer."
            )));
        }
        let connecting = self.connecting.lock().await;
        let mut tx = self.services.store.write().await?;
        if !tx
            .exists(sql!("SELECT 1 FROM hosts WHERE id = ? AND token_hash = ?", id, caller.host_key))
            .await?
        {
            return Err(Error::Forbidden("The host was revoked as it connected.".into()));
        }
        tables::repos::delete_paths_where(&mut tx, sql!("host_id = ?", id)).await?;
        for path in &machine.repos {
            tables::repos::add_path(&mut tx, id, path, RepoSource::Flag).await?;
        }
        let worker = HostWorker::new(self.services.clone(), id, &caller.id, false, host, &machine)?;
        let worker = self.connect(tx, worker, &machine).await?;
        drop(connecting);

        tokio::select! {
            () = worker.run() => {}
            _ = closed => {}
        }
        worker.retire();
        let mut tx = self.services.store.write().await?;
        steps::hosts::mark_offline_where(&mut tx, sql!("id = ? AND link = ?", id, worker.connection)).await?;
        tx.commit().await
    }

    /// Returns this server's workers, after it has taken the local host if that is free to take.
    pub async fn workers(&self) -> Result<Vec<Arc<HostWorker>>> {
        self.local_worker(false).await?;
        Ok(self.connected())
    }

    pub(crate) fn connected(&self) -> Vec<Arc<HostWorker>> {
        let mut workers = self.workers.lock();
        workers.retain(|_, worker| !worker.is_retired());
        workers.values().cloned().collect()
    }

    fn worker(&self, id: &HostId) -> Option<Arc<HostWorker>> {
        self.workers.lock().get(id).filter(|worker| !worker.is_retired()).cloned()
    }

    /// A replica on another machine has other disks, so it takes the local host only when it starts alone.
    #[boxed]
    pub(crate) async fn local_worker(&self, is_starting: bool) -> Result<Option<Arc<HostWorker>>> {
        let _connecting = self.connecting.lock().await;
        if let Some(worker) = self.connected().into_iter().find(|worker| worker.is_local) {
            return Ok(Some(worker));
        }
        let store = &self.services.store;
        let machine = self.machine.describe(()).await?;
        // Every replica asks this again and again, so it first looks without the write lock.
        if self.free_local_host(&mut store.read().await?, &machine, is_starting).await?.is_none() {
            return Ok(None);
        }
        let mut tx = store.write().await?;
        let Some(row) = self.free_local_host(&mut tx, &machine, is_starting).await? else { return Ok(None) };
        let worker = HostWorker::new(
            self.services.clone(),
            &row.id,
            &row.owner_id,
            true,
            self.machine.clone(),
            &machine,
        )?;
        self.connect(tx, worker, &machine).await.map(Some)
    }

    async fn free_local_host(
        &self,
        db: &mut Db<'_>,
        machine: &Machine,
        is_starting: bool,
    ) -> Result<Option<LocalRow>> {
        let row: Option<LocalRow> = db
            .optional(sql!(
                "SELECT h.id, h.owner_id, h.name, h.server, h.data_dir, s.poller, \
                     (SELECT COUNT(*) FROM deeds d JOIN worktrees w ON w.id = d.worktree_id WHERE d.done = 0 \
                     AND w.host_id = h.id) AS has_operations \
                 FROM hosts h, store_state s WHERE h.is_local = 1"
            ))
            .await?;
        let live = db.live_servers().await?;
        let is_another = |server: Option<i64>| {
            server.is_some_and(|server| server != self.services.store.server && live.contains(&server))
        };
        Ok(row.filter(|row| {
            let has_journals = !self.services.store.is_shared()
                || !row.has_operations
                || row.data_dir.is_none()
                || row.data_dir == machine.data_dir;
            !is_another(row.server)
                && has_journals
                && (row.name == machine.name || is_starting && !is_another(row.poller))
        }))
    }

    async fn connect(
        &self,
        mut tx: Tx<'_>,
        worker: HostWorker,
        machine: &Machine,
    ) -> Result<Arc<HostWorker>> {
        tables::hosts::note_connection(&mut tx, &worker.id, machine, worker.connection).await?;
        if machine.terms.shares_words {
            tables::agent_sessions::read_again_with_words(&mut tx, &worker.id).await?;
        }
        steps::hosts::mark_online(&mut tx, &worker.id, self.services.store.server).await?;
        tx.commit().await?;
        let worker = Arc::new(worker);
        if let Some(earlier) = self.workers.lock().insert(worker.id.clone(), worker.clone()) {
            earlier.retire();
        }
        Ok(worker)
    }

    async fn keep_local_worker(&self) {
        loop {
            if let Some(worker) = self.services.tasks.step("hosts", self.local_worker(false)).await.flatten()
            {
                worker.run().await;
            }
            tokio::time::sleep(LOOK_FOR_LOCAL_HOST_EVERY).await;
        }
    }
}
