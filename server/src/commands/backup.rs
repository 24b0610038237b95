//! `crewdeck backup` and `crewdeck copy-store`.

use anyhow::{Result, anyhow, bail};
use crewdeck_cli::flags::{BackupFlags, CopyFlags};
use crewdeck_cli::say;
use crewdeck_cli::sources::{Sources, UsageError};
use crewdeck_engine::Database;
use crewdeck_model::text::counted;
use crewdeck_system::Environment;
use secrecy::ExposeSecret;
use tokio::signal::unix::{SignalKind, signal};

use super::store;
use crate::config;

pub async fn backup(flags: BackupFlags) -> Result<()> {
    let from = store::database(flags.store, &Environment::of_this_process())?;
    until_interrupted(crewdeck_engine::back_up(&from, &flags.file)).await?;
    say(format_args!("Backed up {from} to {}, and checked that file.", flags.file.display()));
    Ok(())
}

pub async fn copy_store(flags: CopyFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let to = config::database_url(flags.to.expose_secret(), &Sources::without_file(&env))
        .map_err(|cause| UsageError(format!("--to cannot be used: {cause}.")))?;
    let from = store::database(flags.store, &env)?;
    // What a server wrote after the copy would be left behind.
    let was_served = keep_servers_off(&from)?;
    let _nobody_serves = keep_servers_off(&to)?;
    let rows = counted(until_interrupted(crewdeck_engine::copy(&from, &to)).await?, "row");
    let next = match to {
        Database::Sqlite(_) => "",
        Database::Postgres(_) => {
            " Set database_url to that URL in the config file, or give it to every command as \
             --database-url. Keep the same data folder."
        }
    };
    // The copy is done, and a mark is only for a warning.
    let _ = match (store::moved_mark(&to), store::moved_mark(&from)) {
        (Some(outdated), _) => std::fs::remove_file(outdated),
        (None, Some(mark)) if was_served.is_some() => std::fs::write(mark, ""),
        _ => Ok(()),
    };
    say(format_args!("Copied {rows} from {from} to {to}, and every table reads back the same.{next}"));
    Ok(())
}

/// A signal drops the work, which removes its unfinished files.
async fn until_interrupted<T>(work: impl Future<Output = crewdeck_engine::Result<T>>) -> Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        outcome = work => return Ok(outcome?),
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    bail!("It was stopped before it was done. Run it again.")
}

/// A backup has never been served, and gets no lock beside it.
fn keep_servers_off(database: &Database) -> Result<Option<std::fs::File>> {
    if store::lock_file(database).is_some_and(|lock| lock.exists()) {
        store::claim(database, || anyhow!("Crewdeck is serving {database}. Stop it first."))
    } else {
        Ok(None)
    }
}
