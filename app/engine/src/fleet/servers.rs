//! Which server polls, and what becomes of the hosts of one that is gone.

use std::time::Duration;

use crewdeck_model::TimeDelta;
use crewdeck_model::id::HostId;

use super::link::{mark_away, mark_here};
use crate::store::{Db, Tx};
use crate::{Engine, Error, Result};

/// The name that is stirred to have the poller tick at once.
pub const POLLER: &str = "poller";
const LOOK_EVERY: Duration = Duration::from_secs(2);

impl Engine {
    pub(crate) async fn is_poller(&self) -> Result<bool> {
        self.read()
            .await?
            .exists(sql!("SELECT 1 FROM store_state WHERE poller = ?", self.0.store.server))
            .await
    }

    /// The server that polls. This one takes over if there is none.
    pub(crate) async fn poller(&self) -> Result<i64> {
        if let Some(poller) = live_poller(&mut self.read().await?).await? {
            return Ok(poller);
        }
        let mut tx = self.write().await?;
        let poller = live_poller(&mut tx).await?.unwrap_or(self.0.store.server);
        tx.run(sql!("UPDATE store_state SET poller = ?", poller)).await?;
        tx.commit().await?;
        Ok(poller)
    }

    /// Every write of a pass begins here. A poller that stalled and was replaced holds readings older
    /// than the store's, from which a notice could follow a second time.
    pub(crate) async fn write_as_poller(&self) -> Result<Tx<'_>> {
        let mut tx = self.write().await?;
        match tx.exists(sql!("SELECT 1 FROM store_state WHERE poller = ?", self.0.store.server)).await? {
            true => Ok(tx),
            false => Err(Error::Unavailable(
                "Another server has taken over the polling, so this pass was dropped.".into(),
            )),
        }
    }

    pub(crate) async fn keep_watch_on_servers(&self) {
        let (mut was_poller, mut revoked) = (true, self.0.store.stirs(super::hosts::REVOKED));
        loop {
            let is_poller = self.step("servers", self.look_at_servers()).await.unwrap_or(was_poller);
            if is_poller && !was_poller {
                tracing::info!("this server polls from now on");
                self.tick_soon();
            }
            was_poller = is_poller;
            // Alone on SQLite, there is only a revoked host to notice, and that stirs it.
            let wait = if self.0.store.is_shared() { LOOK_EVERY } else { LOOK_EVERY * 15 };
            revoked.wait(wait).await;
        }
    }

    /// True when this one polls.
    async fn look_at_servers(&self) -> Result<bool> {
        let (is_poller, me) = (self.poller().await? == self.0.store.server, self.0.store.server);
        let _linking = self.0.links.linking.lock().await;
        let mut db = self.read().await?;
        let live = db.live_servers().await?;
        let hosts: Vec<(HostId, Option<i64>, Option<i64>)> =
            db.all(sql!("SELECT id, server, link FROM hosts")).await?;
        let leftovers = || {
            sql!(
                " FROM errands WHERE asked_by NOT IN (?) AND created_at < ?",
                live,
                self.now() - TimeDelta::minutes(1)
            )
        };
        let has_leftovers = db.exists(sql!("SELECT 1").then(leftovers())).await?;
        drop(db);
        let (mut returned, mut lost) = (Vec::new(), Vec::new());
        for (id, server, number) in &hosts {
            match self.0.links.get(id) {
                Some(link) if *number != Some(link.number) => self.0.links.let_go(&link),
                // Another server took this one for gone, while the database was out of its reach.
                Some(link) => returned.extend((*server != Some(me)).then_some(link)),
                None => lost.extend(
                    server
                        .is_some_and(|server| server == me || !live.contains(&server))
                        .then_some((id, number)),
                ),
            }
        }
        if has_leftovers || !returned.is_empty() || !lost.is_empty() {
            let mut tx = self.write().await?;
            for (id, number) in lost {
                mark_away(&mut tx, sql!("id = ? AND COALESCE(link, 0) = ?", id, number.unwrap_or_default()))
                    .await?;
            }
            for link in returned {
                if tx
                    .exists(sql!("SELECT 1 FROM hosts WHERE id = ? AND link = ?", link.id, link.number))
                    .await?
                {
                    mark_here(&mut tx, &link.id, me).await?;
                }
            }
            tx.run(sql!("DELETE").then(leftovers())).await?;
            tx.commit().await?;
        }
        Ok(is_poller)
    }
}

async fn live_poller(db: &mut Db<'_>) -> Result<Option<i64>> {
    let live = db.live_servers().await?;
    db.value(sql!("SELECT poller FROM store_state WHERE poller IN (?)", live)).await
}
