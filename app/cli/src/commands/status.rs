//! `crewdeck status`: the board or the review queue, in a terminal.

use super::table::{cell, table};
use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use chrono::Utc;
use crewdeck_api::{List, Pr, ReviewItem, Thread};
use crewdeck_host::calls::Command;
use crewdeck_model::agent::ThreadState;
use crewdeck_model::pr::{ChecksState, PrRef, Turn};
use crewdeck_model::text::{age, one_line, some_of};
use crewdeck_system::Environment;

use crate::client::Client;
use crate::flags::StatusFlags;
use crate::sources::Sources;
use crate::{say, sources};

const UNKNOWN: &str = "unknown";

pub async fn status(flags: StatusFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let client = Client::find(&env, &sources::data_dir(flags.data_dir, &Sources::with_file(&env, None)?)?)?;
    if flags.review {
        return print_queue(client.list(&env, |cursor| Command::Queue { cursor }).await?, flags.json);
    }
    let mut threads: Vec<Thread> = client.list(&env, |cursor| Command::Threads { cursor }).await?;
    threads.retain(|thread| flags.all || thread.on_board);
    print_board(threads, flags.json)
}

fn print_queue(items: Vec<ReviewItem>, as_json: bool) -> Result<()> {
    if as_json {
        say(serde_json::to_string(&List { items, next: None })?);
    } else if items.is_empty() {
        say("No pull request is open, apart from any that you have snoozed.");
    } else {
        say(table(["TURN", "WAITING", "PR", "WHY", "WHO", "TITLE"], items.iter().map(queue_row)));
    }
    Ok(())
}

fn print_board(threads: Vec<Thread>, as_json: bool) -> Result<()> {
    if as_json {
        say(serde_json::to_string(&List { items: threads, next: None })?);
        return Ok(());
    }
    if threads.is_empty() {
        say("No thread is on the board. `crewdeck status --all` also lists the settled ones.");
        return Ok(());
    }
    say(table(
        ["THREAD", "STATUS", "AGENT", "ACTIVE", "PR", "STATE", "CHECKS", "REVIEW", "TITLE"],
        in_crews(&threads).map(board_row),
    ));
    let errors: BTreeSet<_> =
        threads.iter().filter_map(|thread| thread.pr.as_ref()?.error.as_ref()).collect();
    for error in errors {
        eprintln!("Not refreshed: {}", one_line(error, 400));
    }
    Ok(())
}

fn short_name(url: &str) -> String {
    PrRef::from_url(url).map(|pr| format!("{}#{}", pr.repo.name, pr.number)).unwrap_or_default()
}

fn queue_row(item: &ReviewItem) -> [String; 6] {
    let waiting = item.waiting_since.map(|since| age((Utc::now() - since).num_seconds())).unwrap_or_default();
    let who = if item.stuck { "stuck" } else { item.claimed_by.as_deref().unwrap_or_default() };
    [item.turn.to_string(), waiting, short_name(&item.pr_url), cell(&item.why), cell(who), cell(&item.title)]
}

/// Returns each worker after its lead, with its depth.
fn in_crews(threads: &[Thread]) -> impl Iterator<Item = (usize, &Thread)> {
    let ids: HashSet<_> = threads.iter().map(|thread| &thread.id).collect();
    let has_lead_here = |thread: &Thread| thread.lead_id.as_ref().is_some_and(|lead| ids.contains(lead));
    let mut waiting: Vec<_> =
        threads.iter().rev().filter(|thread| !has_lead_here(thread)).map(|thread| (0, thread)).collect();
    std::iter::from_fn(move || {
        let (depth, lead) = waiting.pop()?;
        let workers = threads.iter().rev().filter(|thread| thread.lead_id.as_ref() == Some(&lead.id));
        waiting.extend(workers.map(|worker| (depth + 1, worker)));
        Some((depth, lead))
    })
}

fn board_row((depth, thread): (usize, &Thread)) -> [String; 9] {
    let [name, state, checks, review] = match &thread.pr {
        Some(pr) => pr_cells(pr),
        None if thread.pr_unknown.is_some() => ["", UNKNOWN, "", ""].map(str::to_owned),
        None => Default::default(),
    };
    let title = format!("{}{}", "  ".repeat(depth), cell(&thread.title));
    let answer =
        thread.last_answer.as_ref().filter(|_| thread.pr.is_none() || thread.state != ThreadState::Done);
    let title = title + &answer.map(|answer| format!("  > {}", cell(answer))).unwrap_or_default();
    let agent = thread.agent.map(|agent| agent.to_string()).unwrap_or_default();
    let active = thread.active_at.map(|at| age((Utc::now() - at).num_seconds())).unwrap_or_default();
    [cell(&thread.id), thread_status(thread).into(), agent, active, name, state, checks, review, title]
}

fn thread_status(thread: &Thread) -> &'static str {
    match thread.waits_for {
        _ if thread.host_revoked => "revoked",
        _ if thread.host_offline_since.is_some() => "offline",
        Some(activity) => activity.as_str(),
        None if matches!(thread.state, ThreadState::Running | ThreadState::Queued) => thread.state.as_str(),
        None if thread.archived => "archived",
        None if thread.settled => "settled",
        None => thread.state.as_str(),
    }
}

/// Returns its name, state, checks and review.
fn pr_cells(pr: &Pr) -> [String; 4] {
    if pr.error.is_some() || pr.state == UNKNOWN {
        return [short_name(&pr.url), UNKNOWN.into(), UNKNOWN.into(), UNKNOWN.into()];
    }
    let state = match pr.state.as_str() {
        "open" if pr.turn == Some(Turn::Merger) && !pr.ready_to_merge => "held",
        "open" if pr.conflict == Some(true) => "conflict",
        "open" if pr.draft => "draft",
        state => state,
    };
    let checks = if pr.checks == ChecksState::Failing {
        let failing: Vec<_> = pr.failing.iter().map(|name| cell(name)).collect();
        format!("failing: {}", some_of(&failing, 2))
    } else if let Some(awaited) = &pr.checks_wait_for {
        format!("waiting: {}", cell(awaited))
    } else {
        pr.checks.to_string()
    };
    let review = if pr.pushed_since_review { "pushed since review" } else { pr.review.as_str() };
    [short_name(&pr.url), cell(state), checks, review.replace('_', " ")]
}
