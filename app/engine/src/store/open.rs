//! Connecting and migrating.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crewdeck_model::clock::Clock;
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, Connection, Executor, SqlStr};
use tokio::sync::{broadcast, watch};

use super::{Pool, Presence, Revisions, Store};
use crate::error::root_cause;
use crate::ids::new_number;
use crate::{Error, Result};

/// The migrations, in order. They are listed by hand, since `sqlx::migrate!` builds both drivers twice.
pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("../../../../migrations/0001_threads.sql"),
    include_str!("../../../../migrations/0002_watches.sql"),
    include_str!("../../../../migrations/0003_reclaim.sql"),
    include_str!("../../../../migrations/0004_history.sql"),
    include_str!("../../../../migrations/0005_team.sql"),
    include_str!("../../../../migrations/0006_review.sql"),
    include_str!("../../../../migrations/0007_agents.sql"),
    include_str!("../../../../migrations/0008_hosts.sql"),
    include_str!("../../../../migrations/0009_verdicts.sql"),
    include_str!("../../../../migrations/0010_access.sql"),
    include_str!("../../../../migrations/0011_aside.sql"),
    include_str!("../../../../migrations/0012_rules.sql"),
    include_str!("../../../../migrations/0013_record.sql"),
    include_str!("../../../../migrations/0014_code_review.sql"),
    include_str!("../../../../migrations/0015_causes.sql"),
    include_str!("../../../../migrations/0016_crews.sql"),
    include_str!("../../../../migrations/0017_details_rank.sql"),
    include_str!("../../../../migrations/0018_evidence.sql"),
    include_str!("../../../../migrations/0019_github_writes.sql"),
    include_str!("../../../../migrations/0020_sizes.sql"),
    include_str!("../../../../migrations/0021_installed_agents.sql"),
];

pub(super) const CONNECTIONS: u32 = 8;
const CONNECT_WITHIN: Duration = Duration::from_secs(15);

#[derive(Debug, Clone)]
pub enum Database {
    Sqlite(PathBuf),
    /// Its URL can hold a password.
    Postgres(SecretString),
}

impl Database {
    pub fn in_folder(data_dir: &Path) -> Self {
        Self::Sqlite(data_dir.join("crewdeck.db"))
    }

    /// The error never repeats the URL.
    pub fn from_url(url: &str) -> Result<Self, String> {
        match url.trim().split_once(':') {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(url.trim().into())),
            Some(("sqlite", rest)) => {
                let path = rest.strip_prefix("//").unwrap_or(rest).split('?').next().unwrap_or_default();
                (!matches!(path, "" | ":memory:"))
                    .then(|| Self::Sqlite(path.into()))
                    .ok_or("a sqlite: URL must name a file".to_owned())
            }
            _ => Err("it must look like postgres://user:password@host/database, or sqlite:FILE".to_owned()),
        }
    }

    /// Makes the database if need be, and brings it to this release's format.
    pub async fn migrate(&self) -> Result<()> {
        let _setting_up = match self {
            Self::Sqlite(path) => Some(prepare_file(path).map_err(|error| self.failure(error))?),
            Self::Postgres(_) => None,
        };
        run_migrations(self).await
    }

    fn url(&self) -> Result<String> {
        match self {
            Self::Postgres(url) => Ok(url.expose_secret().to_owned()),
            Self::Sqlite(path) => {
                let url = std::path::absolute(path).ok().and_then(|path| url::Url::from_file_path(path).ok());
                Ok(format!(
                    "sqlite://{}",
                    url.ok_or_else(|| self.failure("its path cannot be made absolute"))?.path()
                ))
            }
        }
    }

    /// A connection of its own: a pool would retry a refusal until it timed out, and hide the cause.
    pub(super) async fn connect(&self) -> Result<AnyConnection> {
        sqlx::any::install_default_drivers();
        let connecting = tokio::time::timeout(CONNECT_WITHIN, AnyConnection::connect(&self.url()?)).await;
        connecting
            .map_err(|_| self.failure("it does not answer"))?
            .map_err(|error| self.failure(root_cause(&error)))
    }

    pub(super) fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unavailable(match self {
            Self::Sqlite(path) => format!(
                "The database {} cannot be opened: {cause}. Check the file and its folder, restore a \
                 backup, or name another.",
                path.display()
            ),
            Self::Postgres(_) => format!(
                "PostgreSQL cannot be used: {cause}. Check its URL, and that the server runs and the \
                 database exists."
            ),
        })
    }
}

/// Never with the URL.
impl std::fmt::Display for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}

impl Store {
    pub async fn open(database: &Database, clock: Arc<dyn Clock>) -> Result<Self> {
        database.migrate().await?;
        Self::as_it_is(database, clock).await
    }

    /// An empty store on SQLite, which lasts as long as its folder.
    #[cfg(test)]
    pub(crate) async fn temporary() -> (Self, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let clock = Arc::new(crewdeck_system::SystemClock);
        (Self::open(&Database::in_folder(folder.path()), clock).await.unwrap(), folder)
    }

    /// Of a store that has this release's format. It writes nothing, so the file can be read-only.
    pub(super) async fn as_it_is(database: &Database, clock: Arc<dyn Clock>) -> Result<Self> {
        let url = database.url()?;
        let is_sqlite = matches!(database, Database::Sqlite(_));
        let pool = AnyPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(CONNECT_WITHIN)
            .test_before_acquire(!is_sqlite)
            .after_connect(move |connection, _| {
                Box::pin(async move {
                    if is_sqlite {
                        // What a person purges or declines must not linger in the file's free pages.
                        connection
                            .execute(
                                "PRAGMA busy_timeout = 15000; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
                            )
                            .await?;
                    } else {
                        // A server that stalls in a transaction must not keep the others from writing.
                        // A thread is read from eight tables. With more in a query, the planner would by default join
                        // all threads first, and only then pick the few that are wanted.
                        connection
                            .execute(
                                "SET idle_in_transaction_session_timeout = '15s'; \
                                 SET join_collapse_limit = 11; SET from_collapse_limit = 11",
                            )
                            .await?;
                    }
                    Ok(())
                })
            })
            .connect_lazy(&url)?;
        let revisions = Arc::<Revisions>::default();
        let notifications = broadcast::Sender::new(1_024);
        let server = new_number()?;
        let presence = if is_sqlite {
            None
        } else {
            Some(
                Presence::begin(url.into(), server, revisions.clone(), notifications.clone())
                    .await
                    .map_err(|error| database.failure(root_cause(&error)))?,
            )
        };
        let store = Self {
            pool: Pool::new(pool),
            is_sqlite,
            clock,
            turn: Default::default(),
            revisions,
            notifications,
            server,
            presence,
            overdue_after: Default::default(),
            failure: watch::Sender::new(None),
            waiting: Default::default(),
            statements: Default::default(),
        };
        let first = async { store.read().await?.one(sql!("SELECT revision FROM store_state")).await };
        let (revision,) = first.await.map_err(|error| database.failure(root_cause(&error)))?;
        store.revisions.raise(revision, Vec::new());
        Ok(store)
    }
}

async fn run_migrations(database: &Database) -> Result<()> {
    let failure = |error: sqlx::Error| database.failure(root_cause(&error));
    let mut connection = database.connect().await?;
    if matches!(database, Database::Sqlite(_)) {
        connection.execute("PRAGMA journal_mode = WAL").await.map_err(failure)?;
    }
    let numbered = (1..).zip(MIGRATIONS).map(|(version, text)| {
        Migration::new(version, "".into(), MigrationType::Simple, SqlStr::from_static(text), false)
    });
    Migrator::with_migrations(numbered.collect()).run(&mut connection).await.map_err(
        |error| match error {
            MigrateError::VersionMissing(version) => Error::Unavailable(format!(
                "The database was written by a newer release of Crewdeck: it has format {version}, and this \
                 release knows up to {}. Upgrade Crewdeck, or point it at other data with --data-dir or \
                 --database-url. Nothing was changed.",
                MIGRATIONS.len()
            )),
            error => database.failure(root_cause(&error)),
        },
    )?;
    connection.close().await.map_err(failure)
}

/// Makes the file, private to the user; SQLite gives its side files the same mode. Returns
/// a lock that keeps a second process from migrating at the same time.
fn prepare_file(path: &Path) -> io::Result<File> {
    let path = std::path::absolute(path)?;
    crewdeck_system::private::create_folder(path.parent().unwrap_or(&path))?;
    let mut private = OpenOptions::new();
    private.create(true).append(true).mode(0o600);
    let lock = private.open(path.with_added_extension("setup"))?;
    lock.lock()?;
    // Closing any handle on a database drops this process's SQLite locks on it, so never reopen it.
    if !path.exists() {
        private.open(&path)?;
    }
    Ok(lock)
}
