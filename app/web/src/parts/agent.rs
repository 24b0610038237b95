//! What a thread's agent is doing, in words.

use crewdeck_model::Time;
use crewdeck_model::agent::{Activity, ThreadState};
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::pr::Note;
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
#[component]
pub fn AgentActivity<'a>(thread: &'a Thread, now: Time) -> Option<Markup> {
    let age = thread.active_at.map(|since| {
        view! {
            ", "
            <Age since now />
        }
    });
    Some(view! { <span class="detail">{thread.agent?.as_str()} {age}</span> }.draw())
}

#[component]
pub fn WaitingNote<'a>(thread: &'a Thread) -> Option<Markup> {
    let (cause, hint) = match thread.waits_for? {
        Activity::Quota => ("Its agent has hit its usage limit.", "Prompt it again once that has reset."),
        _ => ("Its agent waits for a permission.", "Answer it in its terminal."),
    };
    Some(
        view! {
            <Note icon="warning" lead_in=cause>
                {hint}
            </Note>
        }
        .draw(),
    )
}

/// Says what its last run has left for a person.
#[component]
pub fn EndingNote<'a>(thread: &'a Thread) -> Option<Markup> {
    let (icon, lead_in, label) = match thread.ending.filter(|_| thread.has_loose_end())? {
        ThreadState::Failed => ("fail", "Its last run failed.", "See why"),
        ThreadState::Blocked => ("lock", "Its last run was denied a permission.", "See how to allow it"),
        _ => ("reply", "Nobody has read its answer.", "Read it"),
    };
    let note = view! {
        <Note icon lead_in>
            <a href=format!("/threads/{}#composer", thread.id)>{label}</a>
        </Note>
    };
    Some(note.draw())
}

#[component]
pub fn OfflineNote<'a>(thread: &'a Thread, now: Time) -> Option<Markup> {
    let (Some(_), Some(since)) = (&thread.worktree, thread.host_away_since) else { return None };
    if thread.host_is_revoked {
        let hint = "Its PR is still refreshed. Nothing else is, unless the machine joins again.";
        return Some(
            view! {
                <Note icon="closed" lead_in=format!("{} was revoked.", thread.host)>
                    {hint}
                </Note>
            }
            .draw(),
        );
    }
    let cause = view! {
        {format!("{} has been offline for ", thread.host)}
        <Age since now />
        "."
    };
    Some(
        view! {
            <Note icon="unknown" lead_in=cause>
                "Its PR is still refreshed. Notices to it wait, and nothing on it is reclaimed."
            </Note>
        }
        .draw(),
    )
}
