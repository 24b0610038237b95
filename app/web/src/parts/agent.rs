//! What a thread's agent is doing, in words.

use crewdeck_model::Time;
use crewdeck_model::agent::{Activity, ThreadState};
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::pr::note;
use super::state::{State, Tone};
use crate::markup::{Draw, Markup};
use crate::parts::Age;

pub fn status(thread: &Thread, now: Time) -> State {
    match thread.state(now) {
        _ if thread.host_is_revoked && thread.worktree.is_some() => {
            State::new(Tone::Quiet, "closed", "Revoked")
        }
        _ if thread.host_away_since.is_some() && thread.worktree.is_some() => {
            State::new(Tone::Quiet, "unknown", "Offline")
        }
        ThreadState::Queued => State::new(Tone::Plain, "clock", "Queued"),
        ThreadState::Running => State::new(Tone::Live, "running", "Running"),
        ThreadState::Blocked => State::new(Tone::Warn, "lock", "Blocked"),
        ThreadState::Failed => State::new(Tone::Bad, "fail", "Failed"),
        ThreadState::Done => {
            State::new(if thread.has_unread_answer { Tone::Good } else { Tone::Quiet }, "check", "Done")
        }
        ThreadState::Idle => State::new(Tone::Nothing, "idle", "Idle"),
    }
}

/// Draws its agent's name, and how long ago that last wrote.
pub fn activity(thread: &Thread, now: Time) -> Option<Markup> {
    let age = thread.active_at.map(|since| {
        view! {
            ", "
            <Age since now />
        }
    });
    Some(view! { <span class="detail">{thread.agent?.as_str()} {age}</span> }.draw())
}

pub fn waiting_note(thread: &Thread) -> Option<Markup> {
    let (cause, hint) = match thread.waits_for? {
        Activity::Quota => ("Its agent has hit its usage limit.", "Prompt it again once that has reset."),
        _ => ("Its agent waits for a permission.", "Answer it in its terminal."),
    };
    Some(note("warning", cause.draw(), hint.draw()))
}

/// Says what its last run has left for a person.
pub fn ending_note(thread: &Thread) -> Option<Markup> {
    let link =
        |label: &'static str| view! { <a href=format!("/threads/{}#composer", thread.id)>{label}</a> }.draw();
    match thread.ending.filter(|_| thread.has_loose_end())? {
        ThreadState::Failed => Some(note("fail", "Its last run failed.".draw(), link("See why"))),
        ThreadState::Blocked => {
            Some(note("lock", "Its last run was denied a permission.".draw(), link("See how to allow it")))
        }
        _ => Some(note("reply", "Nobody has read its answer.".draw(), link("Read it"))),
    }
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
