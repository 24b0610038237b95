//! What a lead is told of a worker itself: how a turn ended, and a message that could not wake it.

use crewdeck_agents::cli;
use crewdeck_model::agent::ThreadState;
use crewdeck_model::brief::redact;
use crewdeck_model::cause::{Cause, CauseKind};
use crewdeck_model::limits::CAUSE_CHARS;
use crewdeck_model::text::{abridged, counted, visible};
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::{self, Signal};

use crate::store::Tx;
use crate::store::tables::runs::Run;
use crate::store::tables::{chat, notices, threads};
use crate::{Result, boxed, steps};

const CURES_SHOWN: usize = 3;

/// Notes how a run has ended. It commits with that end, which is why it is told exactly once.
pub async fn note_end(tx: &mut Tx<'_>, run: &Run) -> Result<()> {
    let thread = threads::get(tx, &run.thread_id).await?;
    let ending = ThreadState::after(run.state, !run.denied().is_empty());
    let its_own = sql!(
        "SELECT content FROM history WHERE thread_id = ? AND kind = 'assistant' AND withdrawn = 0 AND seq > ? ORDER BY seq DESC LIMIT 1",
        thread.id,
        run.began_seq
    );
    let answer: Option<String> = tx.value(its_own).await?;
    let is_quiet = is_left_to_the_watch(&thread);
    // Whoever sits at an open session has its answer on their screen.
    let is_unread = ending == ThreadState::Done && !is_quiet && (run.reports || !run.handed);
    threads::end_run(tx, &thread.id, ending, is_unread).await?;

    let mut causes: Vec<_> = answer.iter().map(|answer| words("last answer", answer)).collect();
    let signal = match ending {
        _ if !run.reports => return Ok(()),
        ThreadState::Done if !is_quiet => Signal::WorkerDone,
        ThreadState::Blocked => {
            let title = counted(run.denied().len() as u64, "tool call");
            let denial = Cause::new(CauseKind::Denial, title, run.denied().join("\n"), None);
            causes.insert(0, Cause { note: cure(run, &thread), ..denial });
            Signal::WorkerBlocked
        }
        ThreadState::Failed => {
            causes.insert(0, words("why it failed", run.error.as_deref().unwrap_or_default()));
            Signal::WorkerFailed
        }
        _ => return Ok(()),
    };
    tell(tx, &thread, signal, causes).await
}

/// A turn that ends with a watched PR open is no news: the watch tells what comes of it.
pub fn is_left_to_the_watch(thread: &Thread) -> bool {
    thread.watched && thread.pr.as_ref().is_some_and(|pr| pr.is_unfinished())
}

/// Returns what the machine's owner can do about a run's denials.
pub fn cure(run: &Run, thread: &Thread) -> Option<String> {
    let agent = run.agent.filter(|_| !run.denied().is_empty())?;
    if !thread.is_worker() {
        return Some(format!("Allow it in {}'s own settings, and send again.", agent.name()));
    }
    let mut cures: Vec<_> = run.denied().iter().map(|call| cli(agent).cure(call)).collect();
    cures.dedup();
    cures.truncate(CURES_SHOWN);
    Some(format!(
        "To allow it, {} under `[default.{agent}]` in `workers.toml` on {}, and send again. `crewdeck setup` offers that file.",
        cures.join("; "),
        thread.host
    ))
}

/// Keeps a worker's message until its lead has a turn.
pub async fn keep_message(tx: &mut Tx<'_>, worker: &Thread, message: &str) -> Result<()> {
    tell(tx, worker, Signal::WorkerWrote, vec![words("message", message)]).await
}

fn words(title: &str, text: &str) -> Cause {
    Cause::new(CauseKind::Answer, title, abridged(&visible(&redact(text)), CAUSE_CHARS), None)
}

/// An archived lead is told too, since another can still take its crew over. With no lead, only people are.
#[boxed]
async fn tell(tx: &mut Tx<'_>, worker: &Thread, signal: Signal, causes: Vec<Cause>) -> Result<()> {
    if worker.trashed || !worker.is_worker() {
        return Ok(());
    }
    let lead = worker.lead.as_ref().map_or(&worker.id, |lead| &lead.id);
    let text = watch::report(&worker.id, &worker.title, std::slice::from_ref(&signal));
    let alerts = signal.alerts();
    let seq = notices::insert_report(tx, lead, &worker.id, signal, &text, causes).await?;
    if alerts {
        chat::enqueue(tx, seq).await?;
    }
    if *lead != worker.id {
        steps::history::add_activity(tx, lead, &text).await?;
    }
    Ok(())
}
