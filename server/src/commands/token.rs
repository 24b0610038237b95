//! `crewdeck token create`. It goes straight to the database, so it needs no server and disturbs none.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use crewdeck_engine::host::LocalHost;
use crewdeck_engine::{Clock, Config, Engine, Environment, github};
use crewdeck_model::TimeDelta;

use crate::cli::TokenFlags;
use crate::config::{self, Sources};

pub async fn create_token(flags: TokenFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let sources = Sources::with_file(&env, flags.store.config.as_deref())?;
    let engine = Engine::open(Config {
        database: config::database(flags.store, &sources)?,
        github: github::Config::new(Environment::default()),
        host: Arc::new(LocalHost::new(env.clone())),
        refresh_every: TimeDelta::seconds(60),
        clock: Clock::default(),
    })
    .await?;
    let token = engine.create_token(flags.name.as_deref(), flags.role).await;
    engine.close().await;
    Ok(writeln!(std::io::stdout(), "{}", token?)?)
}
