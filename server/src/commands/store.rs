//! `crewdeck backup` and `crewdeck copy-store`, and how other commands come by the store.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use crewdeck_engine::host::LocalHost;
use crewdeck_engine::{Clock, Config, Database, Engine, Environment, github};
use crewdeck_model::TimeDelta;
use crewdeck_model::text::counted;

use super::say;
use crate::cli::{BackupFlags, CopyFlags, StoreFlags};
use crate::config::{self, Sources, UsageError};

pub async fn backup(flags: BackupFlags) -> Result<()> {
    let from = database(flags.store, &Environment::of_this_process())?;
    crewdeck_engine::back_up(&from, &flags.file).await?;
    say(format_args!("Backed up {from} to {}, and checked that file.", flags.file.display()));
    Ok(())
}

pub async fn copy_store(flags: CopyFlags) -> Result<()> {
    let to = Database::from_url(&flags.to)
        .map_err(|cause| UsageError(format!("--to cannot be used: {cause}.")))?;
    let from = database(flags.store, &Environment::of_this_process())?;
    // What a server wrote after the copy would be left behind.
    let _nobody_serves = match &from {
        Database::Sqlite(path) if path.exists() => {
            claim(&from).map_err(|_| anyhow!("Crewdeck is serving {}. Stop it first.", path.display()))?
        }
        _ => None,
    };
    let rows = counted(crewdeck_engine::copy(&from, &to).await?, "row");
    say(format_args!(
        "Copied {rows} from {from}, and every table reads back the same. Start Crewdeck with that --database-url and the same --data-dir."
    ));
    Ok(())
}

pub fn database(flags: StoreFlags, env: &Environment) -> Result<Database, UsageError> {
    let sources = Sources::with_file(env, flags.config.as_deref())?;
    config::database(flags, &sources)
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

/// A second server on one SQLite file would poll everything twice, and miss the first one's changes.
pub fn claim(database: &Database) -> Result<Option<File>> {
    let Database::Sqlite(path) = database else { return Ok(None) };
    let lock = OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path.with_added_extension("serving"))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Err(anyhow!(
            "Another Crewdeck already serves {}. Use that one, stop it, or choose another folder with --data-dir.",
            path.display()
        )),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
