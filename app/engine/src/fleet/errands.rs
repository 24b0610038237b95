//! Work that only one server can do: the one that has a host's link, or the one that polls. Any other
//! leaves it in the `errands` table, and waits for the answer there.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crewdeck_model::id::{ErrandId, HostId, PersonId, ThreadId, WorktreeId};
use crewdeck_model::reclaim::Action;
use futures_util::future::{BoxFuture, join_all};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::Link;
use crate::host::{Host, NewWorktree, Reply, Request};
use crate::ids::new_id;
use crate::store::Json;
use crate::threads::NewThread;
use crate::{Engine, Error, Result, people};

/// How long a pass waits for one host. Its work goes on, and the next pass has what it found.
const PATIENCE: Duration = Duration::from_secs(20);
const PATIENCE_WHEN_ASKED: Duration = Duration::from_secs(600);

/// A laptop that is shut says no goodbye. One that is slow with its work is asked this often whether it is
/// there, and has this long to answer.
const ASK_IF_AWAKE_EVERY: Duration = Duration::from_secs(2);
const AWAKE_ANSWERS_WITHIN: Duration = Duration::from_secs(3);

/// When PostgreSQL restarts, every server seems gone for a moment.
const TO_RECONNECT: Duration = Duration::from_secs(10);

/// Each is asked for by an operation that has checked its caller.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    Call(Box<Request>),
    Sweep {
        asked: bool,
    },
    ReclaimDue {
        asked: bool,
    },
    Discover,
    /// Lists the transcripts, and reads this thread's to their ends.
    CatchUp(Option<ThreadId>),
    /// For a preview.
    Inspect(Vec<WorktreeId>),
    Act {
        worktree: WorktreeId,
        action: Action,
        by: PersonId,
    },
    /// On the worktree at this path, which may have to be made first.
    CreateThread {
        by: PersonId,
        new: NewThread,
        make: Option<NewWorktree>,
    },
}

#[derive(Serialize, Deserialize)]
enum Posted {
    OnHost(HostId, Box<Errand>),
    Refresh,
}

impl Engine {
    /// A host, whichever server has its link.
    pub(crate) fn host(&self, id: &HostId) -> Box<dyn Host> {
        Box::new(Relay(self.clone(), id.clone()))
    }

    pub(crate) async fn on_host<T: DeserializeOwned>(&self, id: &HostId, errand: Errand) -> Result<T> {
        let link = match self.0.links.get(id) {
            None => self.links().await?.into_iter().find(|link| link.id == *id),
            link => link,
        };
        if let Some(link) = link {
            return typed(self.detached(link, errand).await?);
        }
        let (name, server): (String, Option<i64>) =
            self.read().await?.one(sql!("SELECT name, server FROM hosts WHERE id = ?", id)).await?;
        let live = self.read().await?.live_servers().await?;
        let server = server.filter(|server| *server != self.0.store.server && live.contains(server));
        let server = server
            .ok_or(Error::Conflict(format!("The host {name} is offline. Try again when it is back.")))?;
        let unknown = format!(
            "The server that {name} is linked to went away, so this may or may not have been done. Look before you try again."
        );
        typed(
            self.ask(server, Posted::OnHost(id.clone(), errand.into()), TO_RECONNECT)
                .await?
                .ok_or(Error::Unavailable(unknown))?,
        )
    }

    /// A pass's step, on all hosts that are online at once. Gives what went wrong.
    pub(crate) async fn on_every_host(
        &self,
        asked: bool,
        errand: impl Fn() -> Errand,
    ) -> Result<Vec<String>> {
        self.local_link(false).await?;
        let mut db = self.read().await?;
        let live = db.live_servers().await?;
        let online: Vec<(HostId, String, bool)> =
            db.all(sql!("SELECT id, name, is_local FROM hosts WHERE server IN (?)", live)).await?;
        drop(db);
        let patience = if asked { PATIENCE_WHEN_ASKED } else { PATIENCE };
        let outcomes = join_all(online.iter().map(|(id, _, is_local)| {
            let work = self.on_host::<Vec<String>>(id, errand());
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
            if timeout(AWAKE_ANSWERS_WITHIN, self.host(id).describe(())).await.is_err() {
                return;
            }
        }
    }

    /// `None` when that server is gone before it answers.
    pub(crate) async fn ask_for_refresh(&self, poller: i64) -> Result<Option<crate::refresh::Report>> {
        self.ask(poller, Posted::Refresh, Duration::ZERO).await?.map(typed).transpose()
    }

    async fn ask(&self, server: i64, posted: Posted, grace: Duration) -> Result<Option<Value>> {
        let id: ErrandId = new_id()?;
        let (mut answered, mut tx) = (self.0.store.stirs(&id), self.write().await?);
        tx.run(sql!(
            "INSERT INTO errands (id, server, asked_by, request, created_at) VALUES (?, ?, ?, ?, ?)",
            id,
            server,
            self.0.store.server,
            Json(posted),
            tx.now
        ))
        .await?;
        tx.stir(server);
        tx.commit().await?;
        // A task of its own, so that the row is cleared away whatever becomes of the caller.
        let engine = self.clone();
        finished(tokio::spawn(async move {
            let mut seen_at = Instant::now();
            let answer = loop {
                match engine.answer_so_far(&id, server).await {
                    Ok((Some(answer), _)) => break Some(answer),
                    Ok((None, true)) => seen_at = Instant::now(),
                    _ if seen_at.elapsed() >= grace => break None,
                    _ => {}
                }
                answered.wait(Duration::from_secs(1)).await;
            };
            let mut tx = engine.write().await?;
            tx.run(sql!("DELETE FROM errands WHERE id = ?", id)).await?;
            tx.commit().await?;
            answer.map(|answer| answer.0).transpose()
        }))
        .await
    }

    /// With whether one can still come.
    async fn answer_so_far(&self, id: &ErrandId, server: i64) -> Result<(Option<Json<Result<Value>>>, bool)> {
        let mut db = self.read().await?;
        let is_up = db.live_servers().await?.contains(&server);
        let row = db.value(sql!("SELECT answer FROM errands WHERE id = ?", id)).await?;
        let can_come = is_up && row.is_some();
        Ok((row.flatten(), can_come))
    }

    pub(crate) async fn keep_running_errands(&self) {
        let mut asked = self.0.store.stirs(self.0.store.server);
        while self.0.store.is_shared() {
            self.step("errands", self.take_errands()).await;
            asked.wait(Duration::from_secs(5)).await;
        }
    }

    async fn take_errands(&self) -> Result<()> {
        let waiting = || sql!(" WHERE server = ? AND taken = 0", self.0.store.server);
        if !self.read().await?.exists(sql!("SELECT 1 FROM errands").then(waiting())).await? {
            return Ok(());
        }
        let mut tx = self.write().await?;
        let taken: Vec<(ErrandId, String)> = tx
            .all(sql!("UPDATE errands SET taken = 1").then(waiting()).then(sql!(" RETURNING id, request")))
            .await?;
        tx.commit().await?;
        for (id, request) in taken {
            let engine = self.clone();
            tokio::spawn(async move {
                let answer = Json(engine.carry(&request).await.map_err(|error| match error {
                    Error::Store(_) => Error::Unavailable(error.report()),
                    error => error,
                }));
                // Whoever asked waits for as long as this server lives.
                while engine.answer(&id, &answer).await.is_err() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            });
        }
        Ok(())
    }

    async fn carry(&self, request: &str) -> Result<Value> {
        match serde_json::from_str(request).map_err(mismatch)? {
            Posted::Refresh => untyped(self.full_pass().await?),
            Posted::OnHost(id, errand) => {
                let link =
                    self.0.links.get(&id).ok_or(Error::Conflict("The host has just gone offline.".into()))?;
                self.detached(link, *errand).await
            }
        }
    }

    async fn answer(&self, id: &ErrandId, answer: &Json<Result<Value>>) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!("UPDATE errands SET answer = ? WHERE id = ?", answer, id)).await?;
        tx.stir(id);
        tx.commit().await
    }

    /// In a task of its own, so that a caller who hangs up does not cut it short.
    fn detached(&self, link: Arc<Link>, errand: Errand) -> BoxFuture<'static, Result<Value>> {
        let engine = self.clone();
        Box::pin(finished(tokio::spawn(async move {
            match errand {
                Errand::Call(request) => untyped(link.host.call(*request).await),
                Errand::Sweep { asked } => untyped(engine.sweep(&link, asked).await?),
                Errand::ReclaimDue { asked } => untyped(engine.reclaim_due(&link, asked).await?),
                Errand::Discover => untyped(engine.discover(&link).await?),
                Errand::CatchUp(thread) => untyped(engine.catch_up_on(&link, thread.as_ref()).await?),
                Errand::Inspect(ids) => untyped(engine.inspect_for_preview(&link, ids).await),
                Errand::Act { worktree, action, by } => {
                    untyped(engine.act(&link, &worktree, action, &by).await?)
                }
                Errand::CreateThread { by, new, make } => {
                    let caller = people::get(&mut engine.read().await?, &by).await?;
                    untyped(engine.create_at_path(&link, &caller, new, make).await?)
                }
            }
        })))
    }

    /// A pass's look at one host.
    pub(super) async fn sweep(&self, link: &Link, asked: bool) -> Result<Vec<String>> {
        let Some(_sweeping) = link.turn_to_sweep(asked).await else { return Ok(Vec::new()) };
        // This writes nothing to the store, so it can make room on a disk that is full.
        self.free_due(link).await?;
        let mut errors = self.discover(link).await?;
        errors.extend(self.look_for_sessions(link, asked).await?);
        self.look_at_agents(link).await?;
        Ok(errors)
    }
}

async fn finished<T>(task: tokio::task::JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|error| {
        Error::Unavailable(format!("That broke off: {error}. The next pass finishes it or rolls it back."))
    })?
}

fn typed<T: DeserializeOwned>(answer: Value) -> Result<T> {
    serde_json::from_value(answer).map_err(mismatch)
}

fn untyped(answer: impl Serialize) -> Result<Value> {
    serde_json::to_value(answer).map_err(mismatch)
}

fn mismatch(error: serde_json::Error) -> Error {
    Error::Unavailable(format!(
        "Two servers did not understand each other ({error}). Run the same release on all."
    ))
}

struct Relay(Engine, HostId);

#[async_trait]
impl Host for Relay {
    async fn call(&self, request: Request) -> Result<Reply, String> {
        self.0.on_host(&self.1, Errand::Call(request.into())).await.map_err(|error| error.report())?
    }
}
