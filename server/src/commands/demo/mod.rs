//! `crewdeck demo`: the real engine, on a sample crew. It reads no setting, token or repository of the
//! user's, and all that it writes is in one temporary folder.

mod crew;
mod refunds;
mod story;
mod talk;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use crewdeck_cli::flags::ListenFlags;
use crewdeck_cli::say;
use crewdeck_cli::sources::Sources;
use crewdeck_engine::{Config, Database, Engine};
use crewdeck_github as github;
use crewdeck_host::{LocalHost, Terms};
use crewdeck_model::TimeDelta;
use crewdeck_model::repo::GITHUB_COM;
use crewdeck_standin::github::{GitHub, TOKEN, token_of};
use crewdeck_system::{Environment, SystemClock};

use super::listen::Listener;
use crate::config::{DEFAULT_LISTEN, Listen};
use crate::http::Options;

pub async fn demo(flags: ListenFlags) -> Result<()> {
    let listen = Listen::new(flags, &Sources::without_file(&Environment::of_this_process()))?;
    let listener = match Listener::bind(listen.address.unwrap_or(DEFAULT_LISTEN)).await {
        Err(_) if listen.address.is_none() => Listener::bind((DEFAULT_LISTEN.ip(), 0).into()).await?,
        bound => bound?,
    };
    let folder = tempfile::Builder::new().prefix("crewdeck-demo-").tempdir()?;
    let root = folder.path().canonicalize()?;
    say(format_args!("This is a demo, in {}. Ctrl-C ends it and removes that folder.", root.display()));

    // The sample repositories name remotes on GitHub, which git must never try. Only the code cache fetches, from
    // the clones and the stand-in.
    let standin = GitHub::start().await?;
    let env = Environment::isolated(&root).with("USER", "dev-a").with("GIT_ALLOW_PROTOCOL", "none");
    let engine = Engine::open(Config {
        database: Database::in_folder(&root.join("data")),
        github: github::Config::new(
            with_a_gh_login(env.clone(), &root)?
                .with("GH_TOKEN", TOKEN)
                .with("GIT_ALLOW_PROTOCOL", "file:http"),
        )
        .with_host(GITHUB_COM, Some(standin.url().parse()?)),
        host: Arc::new(
            LocalHost::new(env)
                .on_terms(Terms { allows_runs: false, ..Terms::default() })
                .named("dev-box")
                .confined_to(&root)
                .saving_in(&root.join("data")),
        ),
        refresh_every: TimeDelta::seconds(10),
        clock: Arc::new(SystemClock),
    })
    .await?;
    let crew = crew::assemble(&root, &standin, &engine).await?;
    let story = tokio::spawn(story::play(standin.clone(), engine.clone(), crew));
    let served =
        listener.serve(&engine, Options { is_demo: true, ..Options::default() }, listen.open_browser).await;
    story.abort();
    served
}

/// Gives the demo a `gh` of its own, so that its visitor can connect to the stand-in with one click.
fn with_a_gh_login(env: Environment, root: &Path) -> Result<Environment> {
    let folder = root.join("bin");
    std::fs::create_dir(&folder)?;
    std::fs::write(
        folder.join("gh"),
        format!("#!/bin/sh\n[ \"$4\" = {GITHUB_COM} ] && echo {}\n", token_of("dev-d")),
    )?;
    std::fs::set_permissions(folder.join("gh"), PermissionsExt::from_mode(0o700))?;
    let path = format!("{}:{}", folder.display(), env.get("PATH").unwrap_or_default());
    Ok(env.with("PATH", path))
}
