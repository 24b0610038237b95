//! Getting a job to the worker of its host, on whichever server that is.

use std::time::Duration;

use async_trait::async_trait;
use crewdeck_host::{Host, HostError, Reply, Request};
use crewdeck_model::id::HostId;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::jobs::{AnyJob, Job};
use super::{Fleet, jobs};
use crate::forwarding::run_to_the_end;
use crate::{Error, Result, forwarding};

/// How long a pass waits for one host. Its work goes on, and the next pass has what it found.
const PATIENCE: Duration = Duration::from_secs(20);
const PATIENCE_WHEN_ASKED: Duration = Duration::from_secs(600);

/// A laptop that is shut says no goodbye. One that is slow with its work is asked this often whether it is
/// there, and has this long to answer.
const ASK_IF_AWAKE_EVERY: Duration = Duration::from_secs(2);
const AWAKE_ANSWERS_WITHIN: Duration = Duration::from_secs(3);

/// When PostgreSQL restarts, every server seems gone for a moment.
const TO_RECONNECT: Duration = Duration::from_secs(10);

/// What one server can ask of another.
#[derive(Serialize, Deserialize)]
pub enum ForwardedCall {
    OnHost(HostId, Box<AnyJob>),
    Refresh,
}

impl Fleet {
    /// Returns a host to send requests to, whichever server it is connected to.
    pub(crate) fn host<'f>(&'f self, id: &HostId) -> Box<dyn Host + 'f> {
        Box::new(Routed(self, id.clone()))
    }

    pub(crate) async fn on_host<J: Job>(&self, id: &HostId, job: J) -> Result<J::Output> {
        let worker = match self.worker(id) {
            Some(worker) => Some(worker),
            None => self.workers().await?.into_iter().find(|worker| worker.id == *id),
        };
        if let Some(worker) = worker {
            return run_to_the_end(job.run(worker)).await;
        }
        let (name, server) = self.other_server_of(id).await?;
        let call = ForwardedCall::OnHost(id.clone(), Box::new(job.into()));
        forwarding::ask(&self.services, server, call, TO_RECONNECT).await?.ok_or_else(|| {
            Error::Unavailable(format!(
                "The server that {name} is linked to went away, so this may or may not have been done. \
                 Look before you try again."
            ))
        })
    }

    pub(crate) async fn run_forwarded(&self, id: &HostId, job: AnyJob) -> Result<serde_json::Value> {
        let worker = self.worker(id).ok_or(Error::Conflict("The host has just gone offline.".into()))?;
        run_to_the_end(job.run(worker)).await
    }

    /// Returns the host's name, and the server that it is connected to.
    async fn other_server_of(&self, id: &HostId) -> Result<(String, i64)> {
        let mut db = self.services.store.read().await?;
        let (name, server): (String, Option<i64>) =
            db.one(sql!("SELECT name, server FROM hosts WHERE id = ?", id)).await?;
        let live = db.live_servers().await?;
        match server {
            Some(server) if server != self.services.store.server && live.contains(&server) => {
                Ok((name, server))
            }
            _ => Err(Error::Conflict(format!("The host {name} is offline. Try again when it is back."))),
        }
    }

    /// Runs a pass's job on all hosts that are online at once. Returns what went wrong.
    pub(crate) async fn on_every_host<J: Job<Output = Vec<String>>>(
        &self,
        asked: bool,
        job: impl Fn() -> J,
    ) -> Result<Vec<String>> {
        self.local_worker(false).await?;
        let mut db = self.services.store.read().await?;
        let live = db.live_servers().await?;
        let online: Vec<(HostId, String, bool)> =
            db.all(sql!("SELECT id, name, is_local FROM hosts WHERE server IN (?)", live)).await?;
        drop(db);
        let patience = if asked { PATIENCE_WHEN_ASKED } else { PATIENCE };
        let outcomes = join_all(online.iter().map(|(id, _, is_local)| {
            let work = self.on_host(id, job());
            timeout(patience, async move {
                tokio::select! {
                    outcome = work => outcome,
                    () = self.fallen_silent(id), if !is_local => {
                        Ok(vec!["It does not answer, so the pass went on without it.".into()])
                    }
                }
            })
        }))
        .await;
        let mut all = Vec::new();
        for ((_, name, is_local), outcome) in online.iter().zip(outcomes) {
            let errors = match outcome {
                Ok(Ok(errors)) => errors,
                // Another machine's report may be what the store refused, and that must not stop the pass.
                Ok(Err(error @ Error::Store(_))) if *is_local => return Err(error),
                Ok(Err(error)) => vec![error.report()],
                Err(_) => vec![format!(
                    "Its disks took over {} s, so the pass went on without them.",
                    patience.as_secs()
                )],
            };
            all.extend(
                errors.into_iter().map(|error| if *is_local { error } else { format!("On {name}: {error}") }),
            );
        }
        Ok(all)
    }

    async fn fallen_silent(&self, id: &HostId) {
        loop {
            tokio::time::sleep(ASK_IF_AWAKE_EVERY).await;
            if timeout(
                AWAKE_ANSWERS_WITHIN,
                self.on_host(id, jobs::Call { request: Request::Describe(()).into() }),
            )
            .await
            .is_err()
            {
                return;
            }
        }
    }
}

struct Routed<'f>(&'f Fleet, HostId);

#[async_trait]
impl Host for Routed<'_> {
    async fn call(&self, request: Request) -> Result<Reply, HostError> {
        let answer = self.0.on_host(&self.1, jobs::Call { request: request.into() }).await;
        answer.map_err(|error| HostError::Failed(error.report()))?
    }
}
