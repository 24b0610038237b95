//! `crewdeck token create` and `crewdeck sign-in-link`. They go straight to the database, so they need
//! no server and disturb none.

use std::io::Write;

use anyhow::{Result, bail};
use crewdeck_cli::client::Address;
use crewdeck_cli::flags::{SignInLinkFlags, StoreFlags, TokenFlags};
use crewdeck_cli::membership::Membership;
use crewdeck_cli::sources::Sources;
use crewdeck_engine::Engine;
use crewdeck_system::Environment;
use secrecy::ExposeSecret;

use super::store::{database, open};
use crate::config;

pub async fn create_token(flags: TokenFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let engine = open_on_server(flags.store, &env).await?;
    let token = engine.create_token(flags.name.as_deref(), flags.role).await;
    engine.close().await;
    Ok(writeln!(std::io::stdout(), "{}", token?.expose_secret())?)
}

pub async fn sign_in_link(flags: SignInLinkFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let sources = Sources::with_file(&env, flags.store.config.as_deref())?;
    let data_dir = crewdeck_cli::sources::data_dir(flags.store.data_dir.clone(), &sources)?;
    let origin = match Address::read(&data_dir).filter(|address| address.socket.is_none()) {
        Some(running) => running.public_url.unwrap_or(running.url),
        None => config::origin(&sources)?,
    };
    let engine = open_on_server(flags.store, &env).await?;
    let made = engine.operators_sign_in_code(flags.name.as_deref()).await;
    engine.close().await;
    let (person, code) = made?;
    eprintln!("This link signs in {}, once, within a day:", person.name);
    Ok(writeln!(std::io::stdout(), "{origin}/sign-in?code={}", code.expose_secret())?)
}

/// On a host's machine this would make a new store, whose tokens no server takes.
async fn open_on_server(flags: StoreFlags, env: &Environment) -> Result<Engine> {
    let data_dir = crewdeck_cli::sources::data_dir(
        flags.data_dir.clone(),
        &Sources::with_file(env, flags.config.as_deref())?,
    );
    let database = database(flags, env)?;
    if let Some(Membership { server, .. }) = data_dir.ok().and_then(|folder| Membership::read(&folder))
        && database.contents().await?.is_none()
    {
        bail!("This machine is a host of {server}. Run this on that server.");
    }
    open(database, env).await
}
