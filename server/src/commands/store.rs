//! How commands come by the store.

use crewdeck_cli::commands::Choices;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use crewdeck_cli::flags::StoreFlags;
use crewdeck_cli::lock;
use crewdeck_cli::sources::{Sources, UsageError};
use crewdeck_engine::agents::WakingChange;
use crewdeck_engine::{Config, Database, Engine};
use crewdeck_github as github;
use crewdeck_host::LocalHost;
use crewdeck_model::TimeDelta;
use crewdeck_model::watch::waking::Switch;
use crewdeck_system::{Environment, SystemClock};

use crate::config;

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
            "{database} was copied into PostgreSQL, and has nothing that was stored there since. Set \
             database_url in the config file, or give --database-url. To stay with SQLite, delete {}.",
            mark.display()
        );
    }
}

/// An engine that only reads and writes the store, beside any server.
pub async fn open(database: Database, env: &Environment) -> Result<Engine> {
    let github = github::Config::new(Environment::default());
    let host = Arc::new(LocalHost::new(env.clone()));
    Ok(Engine::open(Config {
        database,
        github,
        host,
        refresh_every: TimeDelta::seconds(60),
        clock: Arc::new(SystemClock),
    })
    .await?)
}

pub fn lock_file(database: &Database) -> Option<PathBuf> {
    let Database::Sqlite(path) = database else { return None };
    Some(lock::lock_file(path))
}

/// A second server on one SQLite file would poll everything twice, and miss the first one's changes.
pub fn claim(database: &Database, if_taken: impl FnOnce() -> anyhow::Error) -> Result<Option<File>> {
    let Database::Sqlite(path) = database else { return Ok(None) };
    lock::take(path, if_taken).map(Some)
}

/// Stores the answers to `crewdeck setup` for the owner of this machine. Returns false when there is no store to
/// switch waking off in.
pub async fn set_owners_choices(flags: StoreFlags, choices: Choices) -> Result<bool> {
    let env = Environment::of_this_process();
    let database = database(flags, &env)?;
    if choices.waking == Some(Switch::Off) && database.contents().await?.is_none() {
        return Ok(false);
    }
    let engine = open(database, &env).await?;
    let changed = async {
        let owner = engine.local_owner().await?;
        if choices.watches_new_prs {
            engine.set_watch_new_prs(&owner, true).await?;
        }
        engine.change_waking(&owner, WakingChange { state: choices.waking, ..WakingChange::default() }).await
    }
    .await;
    engine.close().await;
    changed?;
    Ok(true)
}
