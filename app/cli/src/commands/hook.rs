//! `crewdeck hook` and `crewdeck await-news`, which agents run. Neither may ever stand in an agent's way.

use crewdeck_model::history::Agent;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use crewdeck_agents::cli;
use crewdeck_agents::hooks::Moment;
use crewdeck_host::calls::{Call, HookReport};
use crewdeck_host::{Clears, Spool};
use crewdeck_model::agent::Activity;
use crewdeck_system::Environment;

use crate::client::Client;
use crate::flags::{AwaitFlags, HookFlags};

/// Codex gives the hooks for an interrupt and a session's end one second.
const DEADLINE: Duration = Duration::from_millis(700);
const LARGEST_EVENT: u64 = 64 << 20;

/// The work is on a thread of its own, so that no hang and no panic changes how this ends.
pub fn hook(flags: HookFlags) -> ExitCode {
    let (answer, answered) = std::sync::mpsc::channel();
    std::thread::spawn(move || answer.send(report(flags)));
    let _ = match answered.recv_timeout(DEADLINE) {
        Ok(Ok(Some(output))) => writeln!(std::io::stdout(), "{output}"),
        Ok(Err(error)) => writeln!(std::io::stderr(), "crewdeck: {error:#}"),
        Ok(Ok(None)) | Err(_) => Ok(()),
    };
    ExitCode::SUCCESS
}

#[tokio::main(flavor = "current_thread")]
async fn report(flags: HookFlags) -> Result<Option<serde_json::Value>> {
    let env = Environment::of_this_process();
    let mut input = Vec::new();
    std::io::stdin().take(LARGEST_EVENT).read_to_end(&mut input)?;
    let reader = cli(flags.agent.unwrap_or(Agent::DEFAULT));
    let event = reader.read_hook(&input).context("standard input is not a hook's event")?;
    let data_dir = flags.folder.resolve(&env)?;
    let id = event.session_id.as_str();
    let spool = Spool::new(&data_dir);
    let agent = flags.agent.unwrap_or(event.likely_agent());
    let Some((moment, activity)) = cli(agent).hook_meaning(&event, spool.activity(id)) else {
        return Ok(None);
    };
    let tell = async |moment, activity| {
        let record =
            spool.note((agent, id), (&event.cwd, event.transcript_path.as_deref()), activity, &env)?;
        if moment == Moment::End {
            spool.remove(id)?;
            Clears::new(&data_dir).note_end(&record)?;
        } else if event.is_start_after_clear() {
            Clears::new(&data_dir).note_start_after_clear(&record)?;
        }
        let report = HookReport {
            moment,
            agent: spool.describe(&record),
            record: env.get("CREWDECK_URL").map(|_| record.into()),
        };
        // With no server, there is nothing to say: it reads the spool when it is back.
        let answer = async { Client::for_agent(&env, &data_dir)?.ask(&Call::Hook(report)).await };
        anyhow::Ok(answer.await.ok().and_then(|text| text.as_str().map(str::to_owned)))
    };
    let Some(digest) = tell(moment, activity).await? else { return Ok(None) };
    if moment == Moment::Stop {
        tell(Moment::Other, Activity::Working).await?;
    }
    Ok(Some(cli(agent).hook_answer(&event, moment, &digest)))
}

/// Status 2 has the agent start a turn with what stands on standard error.
pub fn await_news(AwaitFlags { session, folder }: AwaitFlags) -> ExitCode {
    let env = Environment::of_this_process();
    let listen = |data_dir: PathBuf| Spool::new(&data_dir).listen(&env, session.as_deref()).ok()?;
    match folder.resolve(&env).ok().and_then(listen) {
        Some(digest) if writeln!(std::io::stderr(), "{digest}").is_ok() => ExitCode::from(2),
        _ => ExitCode::SUCCESS,
    }
}
