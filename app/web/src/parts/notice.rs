//! A notice in words.

use crewdeck_model::watch::{Notice, NoticeState, Routing, Signal, summary};

use super::state::{State, Tone};

/// What it says, drawn as its most pressing signal.
pub fn headline(notice: &Notice) -> State {
    let (tone, icon) = match notice.signals.iter().find(|signal| signal.wakes()).or(notice.signals.first()) {
        Some(Signal::Merged) => (Tone::Plain, "merged"),
        Some(Signal::WorkerDone) => (Tone::Plain, "check"),
        Some(Signal::WorkerWrote) => (Tone::Plain, "reply"),
        Some(Signal::WorkerBlocked) => (Tone::Warn, "lock"),
        Some(Signal::WorkerFailed) => (Tone::Bad, "fail"),
        Some(Signal::BudgetSpent { .. }) => (Tone::Warn, "stop"),
        Some(Signal::Closed) | None => (Tone::Plain, "closed"),
        Some(Signal::Conflict { .. }) => (Tone::Warn, "conflict"),
        Some(Signal::ChangesRequested { .. }) => (Tone::Warn, "changes"),
        Some(Signal::Commented { .. }) => (Tone::Warn, "comment"),
        Some(Signal::ChecksFailed { own_is_new: false, .. }) => (Tone::Plain, "fail"),
        Some(Signal::ChecksFailed { .. } | Signal::Ejected { .. }) => (Tone::Bad, "fail"),
        Some(Signal::ChecksRecovered { .. }) => (Tone::Good, "pass"),
    };
    let words = summary(&notice.signals);
    let mut letters = words.chars();
    let sentence: String =
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect();
    match notice.state {
        NoticeState::Stale => State::new(Tone::Quiet, icon, sentence).detail("No longer true"),
        _ if notice.is_dealt_with => State::new(Tone::Quiet, icon, sentence).detail("Dealt with since"),
        _ if notice.routing == Routing::Copy => {
            State::new(Tone::Plain, icon, sentence).detail("Goes straight to the worker")
        }
        _ if notice.pr.is_none() && notice.to.id == notice.about.id => State::new(tone, icon, sentence),
        NoticeState::Delivered => State::new(tone, icon, sentence).detail("Delivered to the agent"),
        NoticeState::Pending => State::new(tone, icon, sentence)
            .detail(notice.held.as_ref().map(|why| format!("No agent was woken: {why}")).unwrap_or_default()),
    }
}
