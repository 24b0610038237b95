//! What a thread's agent is doing, in words.

use crewdeck_model::Time;
use crewdeck_model::agent::Activity;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::age;
use super::pr::note;
use super::state::{State, Tone};

pub fn status(thread: &Thread, now: Time) -> State {
    match thread.is_running(now) {
        _ if thread.host_away_since.is_some() && thread.worktree.is_some() => {
            State::new(Tone::Quiet, "unknown", "Offline")
        }
        _ if thread.waits_for.is_some() => State::new(Tone::Warn, "warning", "Waiting"),
        true => State::new(Tone::Live, "running", "Running"),
        false => State::new(Tone::Nothing, "idle", "Idle"),
    }
}

pub fn waiting_note(thread: &Thread) -> Option<AnyView> {
    let (cause, cure) = match thread.waits_for? {
        Activity::Quota => ("Its agent has hit its usage limit.", "Prompt it again once that has reset."),
        _ => ("Its agent waits for a permission.", "Answer it in its terminal."),
    };
    Some(note("warning", cause.into_any(), cure.into_any()))
}

pub fn failure_note(thread: &Thread) -> Option<AnyView> {
    let cure = view! { <a href=format!("/threads/{}#composer", thread.id)>"See why"</a> };
    (thread.run_failed && !thread.archived)
        .then(|| note("fail", "Its last run failed.".into_any(), cure.into_any()))
}

pub fn offline_note(thread: &Thread, now: Time) -> Option<AnyView> {
    let since = thread.host_away_since.filter(|_| thread.worktree.is_some())?;
    let cause = view! { {format!("{} has been offline for ", thread.host)} {age(since, now)} "." };
    Some(note(
        "unknown",
        cause.into_any(),
        "Its PR is still refreshed. Notices to it wait, and nothing on it is reclaimed.".into_any(),
    ))
}
