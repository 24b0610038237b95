//! `crewdeck token create` and `crewdeck sign-in-link`. They go straight to the database, so they need
//! no server and disturb none.

use std::io::Write;

use anyhow::Result;

use crewdeck_engine::Environment;

use super::store::{database, open};
use crate::cli::{SignInLinkFlags, TokenFlags};
use crate::client::Address;
use crate::config::{self, DEFAULT_LISTEN, Sources};

pub async fn create_token(flags: TokenFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let engine = open(database(flags.store, &env)?, &env).await?;
    let token = engine.create_token(flags.name.as_deref(), flags.role).await;
    engine.close().await;
    Ok(writeln!(std::io::stdout(), "{}", token?)?)
}

pub async fn sign_in_link(flags: SignInLinkFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let sources = Sources::with_file(&env, flags.store.config.as_deref())?;
    let running = Address::read(&config::data_dir(flags.store.data_dir.clone(), &sources)?);
    let configured =
        sources.value("public_url", None, config::public_url)?.map(|url| url.origin().ascii_serialization());
    let origin = running
        .filter(|address| address.socket.is_none())
        .map(|address| address.public_url.unwrap_or(address.url))
        .or(configured);
    let engine = open(database(flags.store, &env)?, &env).await?;
    let made = engine.operators_sign_in_code(flags.name.as_deref()).await;
    engine.close().await;
    let (person, code) = made?;
    eprintln!("This link signs in {}, once, within a day:", person.name);
    Ok(writeln!(
        std::io::stdout(),
        "{}/sign-in?code={code}",
        origin.unwrap_or(format!("http://{DEFAULT_LISTEN}"))
    )?)
}
