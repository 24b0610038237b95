//! `crewdeck serve`.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use crewdeck_engine::host::{LocalHost, host_path};
use crewdeck_engine::{Clock, Config, Database, Engine, Environment};

use super::listen::Listener;
use crate::cli::ServeFlags;
use crate::client::Address;
use crate::config::{self, DEFAULT_LISTEN};

pub async fn serve(flags: ServeFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let settings = config::Serve::new(flags, &env)?;
    let listener = Listener::bind(settings.listen.address.unwrap_or(DEFAULT_LISTEN)).await?;
    let engine = Engine::open(Config {
        database: settings.database.clone(),
        github: settings.github,
        host: Arc::new(LocalHost::new(env).saving_in(&settings.data_dir)),
        refresh_every: settings.refresh_every,
        clock: Clock::default(),
    })
    .await?;
    let _only_server = claim(&settings.database)?;

    let repos = settings
        .repos
        .iter()
        .map(|repo| Ok(host_path(&repo.canonicalize().or_else(|_| std::path::absolute(repo))?)))
        .collect::<Result<Vec<_>>>()?;
    engine.start_with_repos(&repos, std::env::current_dir().ok().map(|here| host_path(&here))).await?;
    if let Some(policy) = settings.reclaim {
        engine.set_reclaim_policy(&engine.local_owner().await?, policy).await?;
    }
    let address = Address {
        url: format!("http://{}", listener.address()?),
        token: engine.renew_local_token().await?,
        public_url: settings.http.public_origin(),
    };
    let _published = address.publish(&settings.data_dir)?;
    listener.serve(&engine, settings.http, settings.listen.open_browser).await
}

/// A second server on one SQLite file would poll everything twice, and miss the first one's changes.
fn claim(database: &Database) -> Result<Option<File>> {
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
