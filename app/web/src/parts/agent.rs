//! What a thread's agent is doing, in words.

use crewdeck_model::Time;
use crewdeck_model::agent::Activity;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::pr::note;
use super::state::{State, Tone};
use crate::markup::{Draw, Markup};
use crate::parts::Age;

pub fn status(thread: &Thread, now: Time) -> State {
    match thread.is_running(now) {
        _ if thread.host_is_revoked && thread.worktree.is_some() => {
            State::new(Tone::Quiet, "closed", "Revoked")
        }
        _ if thread.host_away_since.is_some() && thread.worktree.is_some() => {
            State::new(Tone::Quiet, "unknown", "Offline")
        }
        _ if thread.waits_for.is_some() => State::new(Tone::Warn, "warning", "Waiting"),
        true => State::new(Tone::Live, "running", "Running"),
        false => State::new(Tone::Nothing, "idle", "Idle"),
    }
}

pub fn waiting_note(thread: &Thread) -> Option<Markup> {
    let (cause, hint) = match thread.waits_for? {
        Activity::Quota => ("Its agent has hit its usage limit.", "Prompt it again once that has reset."),
        _ => ("Its agent waits for a permission.", "Answer it in its terminal."),
    };
    Some(note("warning", cause.draw(), hint.draw()))
}

pub fn failure_note(thread: &Thread) -> Option<Markup> {
    let hint = view! { <a href=format!("/threads/{}#composer", thread.id)>"See why"</a> };
    (thread.run_failed && !thread.archived).then(|| note("fail", "Its last run failed.".draw(), hint.draw()))
}

pub fn offline_note(thread: &Thread, now: Time) -> Option<Markup> {
    let (Some(_), Some(since)) = (&thread.worktree, thread.host_away_since) else { return None };
    if thread.host_is_revoked {
        let hint = "Its PR is still refreshed. Nothing else is, unless the machine joins again.";
        return Some(note("closed", format!("{} was revoked.", thread.host).draw(), hint.draw()));
    }
    let cause = view! {
        {format!("{} has been offline for ", thread.host)}
        <Age since now />
        "."
    };
    Some(note(
        "unknown",
        cause.draw(),
        "Its PR is still refreshed. Notices to it wait, and nothing on it is reclaimed.".draw(),
    ))
}
