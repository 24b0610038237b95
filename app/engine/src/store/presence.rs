//! How servers on one PostgreSQL know of each other. Each keeps one connection that holds an advisory
//! lock on its number and listens for the others' commits. The lock goes at once when the process dies,
//! and after 15 seconds when it stalls, so no two clocks are ever compared.

use std::sync::Arc;
use std::time::Duration;

use crewdeck_model::id::ThreadId;
use secrecy::{ExposeSecret, SecretString};
use sqlx::Executor;
use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::sync::{Mutex, broadcast};
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use super::channel::ALL;
use super::{Revisions, Sql};

const CHANNEL: &str = "crewdeck";
const PING_EVERY: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(15);

/// Ends when it is dropped.
pub struct Presence(Mutex<JoinSet<()>>);

impl Presence {
    pub async fn begin(
        url: SecretString,
        server: i64,
        revisions: Arc<Revisions>,
        notifications: broadcast::Sender<String>,
    ) -> sqlx::Result<Self> {
        let mut listener = connect(&url, server).await?;
        let mut task = JoinSet::new();
        task.spawn(async move {
            loop {
                let Err(error) = listen(listener, server, &revisions, &notifications).await;
                tracing::warn!(%error, "the connection to PostgreSQL was lost");
                listener = loop {
                    match timeout(PATIENCE, connect(&url, server)).await {
                        Ok(Ok(listener)) => break listener,
                        _ => sleep(Duration::from_millis(500)).await,
                    }
                };
                let _ = notifications.send(ALL.into());
            }
        });
        Ok(Self(task.into()))
    }

    pub async fn end(&self) {
        self.0.lock().await.shutdown().await;
    }
}

async fn connect(url: &SecretString, server: i64) -> sqlx::Result<PgListener> {
    let pool = PgPoolOptions::new()
        .max_connections(1)
        .acquire_timeout(PATIENCE)
        .max_lifetime(None)
        .idle_timeout(None);
    // A connection that went back to the pool would keep the lock.
    let pool = pool.after_release(|_, _| Box::pin(async { Ok(false) })).connect_lazy(url.expose_secret())?;
    let mut listener = PgListener::connect_with(&pool).await?;
    listener.eager_reconnect(false);
    listener.execute("SET idle_session_timeout = '15s'").await?;
    listener.execute(sqlx::query("SELECT pg_advisory_lock(7420, CAST($1 AS integer))").bind(server)).await?;
    listener.listen(CHANNEL).await?;
    Ok(listener)
}

async fn listen(
    mut listener: PgListener,
    server: i64,
    revisions: &Revisions,
    notifications: &broadcast::Sender<String>,
) -> sqlx::Result<std::convert::Infallible> {
    let mut pings = interval(PING_EVERY);
    loop {
        tokio::select! {
            heard = listener.try_recv() => match heard?.ok_or(std::io::Error::from(std::io::ErrorKind::ConnectionReset))?.payload().split_once(' ') {
                Some(("revision", change)) => hear(revisions, change),
                Some((from, name)) if from.parse() != Ok(server) => _ = notifications.send(name.into()),
                _ => {}
            },
            // This also catches up on whatever was committed while the connection was down.
            _ = pings.tick() => {
                let stored = sqlx::query_scalar("SELECT revision FROM store_state").fetch_one(&mut listener);
                let stored = timeout(PATIENCE, stored).await.map_err(|_| sqlx::Error::PoolTimedOut)??;
                revisions.raise(stored, Vec::new());
            }
        }
    }
}

/// `pg_locks` spans the cluster, where a copy of this store can name a server of the original.
pub fn holders() -> Sql {
    sql!(
        "SELECT CAST(objid AS BIGINT) FROM pg_locks \
         WHERE locktype = 'advisory' AND classid = 7420 AND objsubid = 2 AND granted \
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
}

pub fn notify(message: &str) -> Sql {
    sql!("SELECT 1 FROM pg_notify(?, ?)", CHANNEL, message)
}

/// Tells the other servers of a revision.
pub fn announce(revision: i64, threads: &[ThreadId]) -> Sql {
    let threads: String = threads.iter().map(|id| format!(" {id}")).collect();
    notify(&format!("revision {revision}{threads}"))
}

fn hear(revisions: &Revisions, announced: &str) {
    let mut words = announced.split(' ');
    let revision = words.next().and_then(|number| number.parse().ok()).unwrap_or_default();
    revisions.raise(revision, words.map(|id| id.to_owned().into()).collect());
}
