//! `crewdeck serve`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crewdeck_cli::client::{Address, Published};
use crewdeck_cli::flags::ServeFlags;
use crewdeck_engine::{Config, Engine};
use crewdeck_host::{LocalHost, Terms};
use crewdeck_system::{Environment, SystemClock, host_path};

use super::listen::Listener;
use crate::config;
use crate::config::DEFAULT_LISTEN;

const RETRY_AFTER: Duration = Duration::from_secs(5);

pub async fn serve(flags: ServeFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let settings = config::Serve::new(flags, &env)?;
    let listener = Listener::bind(settings.listen.address.unwrap_or(DEFAULT_LISTEN)).await?;
    super::store::warn_if_moved(&settings.database);
    let is_checked_later = settings.database.can_be_checked_while_serving().await;
    if !is_checked_later {
        settings.database.require_whole().await?;
    }
    let engine = Engine::open(Config {
        database: settings.database.clone(),
        github: settings.github,
        host: Arc::new(
            LocalHost::new(env)
                .saving_in(&settings.data_dir)
                .with_profiles(crewdeck_cli::sources::profiles_file())
                .on_terms(Terms { max_runs: settings.max_runs, ..Terms::default() }),
        ),
        refresh_every: settings.refresh_every,
        clock: Arc::new(SystemClock),
    })
    .await?;
    let _only_server = super::store::claim(&settings.database, || {
        anyhow!(
            "Another Crewdeck already serves {}. Use that one, stop it, or choose another folder with \
             --data-dir.",
            settings.database
        )
    })?;

    let repos = settings
        .repos
        .iter()
        .map(|repo| Ok(host_path(&repo.canonicalize().or_else(|_| std::path::absolute(repo))?)))
        .collect::<Result<Vec<_>>>()?;
    engine.start_with_repos(&repos, std::env::current_dir().ok().map(|here| host_path(&here))).await?;
    if let Some(policy) = settings.reclaim {
        engine.set_reclaim_policy(&engine.local_owner().await?, None, policy).await?;
    }
    let address = Address {
        url: format!("http://{}", listener.address()?),
        token: engine.renew_local_token().await?,
        public_url: settings.http.public_origin(),
        socket: None,
    };
    let published = address.publish(&settings.data_dir)?;
    let upkeep = async {
        tokio::join!(keep_published(&engine, address, published, &settings.data_dir), engine.keep_scrubbing())
    };
    tokio::select! {
        outcome = listener.serve(&engine, settings.http, settings.listen.open_browser) => outcome,
        _ = upkeep => Ok(()),
        Err(damage) = settings.database.require_whole(), if is_checked_later => Err(damage.into()),
    }
}

/// Never returns. Commands on this machine get a new token as soon as theirs is revoked.
async fn keep_published(engine: &Engine, mut address: Address, mut published: Published, data_dir: &Path) {
    loop {
        if engine.local_token_outdated().await.is_err() {
            tokio::time::sleep(RETRY_AFTER).await;
            continue;
        }
        while let Err(error) = republish(engine, &mut address, &mut published, data_dir).await {
            tracing::warn!(%error, "commands on this machine have no token yet");
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}

async fn republish(
    engine: &Engine,
    address: &mut Address,
    published: &mut Published,
    data_dir: &Path,
) -> Result<()> {
    address.token = engine.renew_local_token().await?;
    *published = address.publish(data_dir)?;
    Ok(())
}
