//! Which server polls, and what becomes of the hosts of a server that is gone.

use std::time::Duration;

use crewdeck_model::TimeDelta;
use crewdeck_model::id::HostId;

use super::Fleet;
use crate::store::{Channel, Db, tables};
use crate::{Result, steps};

const LOOK_EVERY: Duration = Duration::from_secs(2);
/// Alone on SQLite, there is only a revoked host to notice, and that sends a notification.
const LOOK_WHEN_ALONE_EVERY: Duration = Duration::from_secs(30);

impl Fleet {
    /// Returns the server that polls. This one takes over if there is none.
    pub(crate) async fn polling_server(&self) -> Result<i64> {
        let store = &self.services.store;
        if let Some(server) = live_poller(&mut store.read().await?).await? {
            return Ok(server);
        }
        let mut tx = store.write().await?;
        if let Some(server) = live_poller(&mut tx).await? {
            return Ok(server);
        }
        tables::store_state::set_poller(&mut tx, store.server).await?;
        tx.commit().await?;
        Ok(store.server)
    }

    pub(super) async fn keep_checking_replicas(&self) {
        let store = &self.services.store;
        let mut revoked = store.subscribe(Channel::HostRevoked);
        let mut was_poller = true;
        loop {
            let is_poller =
                self.services.tasks.step("servers", self.check_replicas()).await.unwrap_or(was_poller);
            if is_poller && !was_poller {
                tracing::info!("this server polls from now on");
            }
            was_poller = is_poller;
            revoked.wait(if store.is_shared() { LOOK_EVERY } else { LOOK_WHEN_ALONE_EVERY }).await;
        }
    }

    /// Returns whether this server polls.
    async fn check_replicas(&self) -> Result<bool> {
        let store = &self.services.store;
        let is_poller = self.polling_server().await? == store.server;
        let _connecting = self.connecting.lock().await;
        let mut db = store.read().await?;
        let live = db.live_servers().await?;
        let hosts: Vec<(HostId, Option<i64>, Option<i64>)> =
            db.all(sql!("SELECT id, server, link FROM hosts")).await?;
        let abandoned =
            || sql!("asked_by NOT IN (?) AND created_at < ?", live, store.now() - TimeDelta::minutes(1));
        let has_abandoned_calls = db.exists(sql!("SELECT 1 FROM errands WHERE ").then(abandoned())).await?;
        drop(db);

        let mut returned = Vec::new();
        let mut lost = Vec::new();
        for (id, server, connection) in hosts {
            match self.worker(&id) {
                Some(worker) if connection != Some(worker.connection) => worker.retire(),
                // Another server took this one for gone, while the database was out of its reach.
                Some(worker) if server != Some(store.server) => returned.push(worker),
                None if server.is_some_and(|server| server == store.server || !live.contains(&server)) => {
                    lost.push((id, connection.unwrap_or_default()));
                }
                _ => {}
            }
        }
        if has_abandoned_calls || !returned.is_empty() || !lost.is_empty() {
            let mut tx = store.write().await?;
            for (id, connection) in lost {
                steps::hosts::mark_offline_where(
                    &mut tx,
                    sql!("id = ? AND COALESCE(link, 0) = ?", id, connection),
                )
                .await?;
            }
            for worker in returned {
                if worker.is_current(&mut tx).await? {
                    steps::hosts::mark_online(&mut tx, &worker.id, store.server).await?;
                }
            }
            tables::forwarded_calls::delete_where(&mut tx, abandoned()).await?;
            tx.commit().await?;
        }
        Ok(is_poller)
    }
}

async fn live_poller(db: &mut Db<'_>) -> Result<Option<i64>> {
    let live = db.live_servers().await?;
    db.value(sql!("SELECT poller FROM store_state WHERE poller IN (?)", live)).await
}
