//! How commands come by the store.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use crewdeck_engine::host::LocalHost;
use crewdeck_engine::{Clock, Config, Database, Engine, Environment, github};
use crewdeck_model::TimeDelta;

use crate::cli::StoreFlags;
use crate::config::{self, Sources, UsageError};

pub fn database(flags: StoreFlags, env: &Environment) -> Result<Database, UsageError> {
    let sources = Sources::with_file(env, flags.config.as_deref())?;
    config::database(flags, &sources).inspect(warn_if_moved)
}

/// It lies beside an SQLite file that was copied into PostgreSQL.
pub fn moved_mark(database: &Database) -> Option<PathBuf> {
    let Database::Sqlite(path) = database else { return None };
    Some(path.with_added_extension("moved"))
}

/// Only a warning, since the copy may have been a trial.
pub fn warn_if_moved(database: &Database) {
    if let Some(mark) = moved_mark(database).filter(|mark| mark.exists()) {
        tracing::warn!(
            "{database} was copied into PostgreSQL, and has nothing that was stored there since. Set database_url in the config file, \
             or give --database-url. To stay with SQLite, delete {}.",
            mark.display()
        );
    }
}

/// An engine that only reads and writes the store, beside any server.
pub async fn open(database: Database, env: &Environment) -> Result<Engine> {
    let (github, host) = (github::Config::new(Environment::default()), Arc::new(LocalHost::new(env.clone())));
    Ok(Engine::open(Config {
        database,
        github,
        host,
        refresh_every: TimeDelta::seconds(60),
        clock: Clock::default(),
    })
    .await?)
}

pub fn lock_file(database: &Database) -> Option<PathBuf> {
    let Database::Sqlite(path) = database else { return None };
    Some(path.with_added_extension("serving"))
}

/// A second server on one SQLite file would poll everything twice, and miss the first one's changes.
pub fn claim(database: &Database, if_taken: impl FnOnce() -> anyhow::Error) -> Result<Option<File>> {
    let Some(path) = lock_file(database) else { return Ok(None) };
    let failed = |error| anyhow!("{} cannot be locked: {error}.", path.display());
    let lock = OpenOptions::new().create(true).append(true).mode(0o600).open(&path).map_err(failed)?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Err(if_taken()),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}
