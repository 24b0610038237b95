//! The small parts of evidence that several pages have.

use crewdeck_model::evidence::TestChangeCounts;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;

use super::forms::{Button, Hidden, ServerForm};
use super::state::{State, Tone};
use crate::actions::cost::ShareEvidence;
use crate::markup::{Draw, Markup};
use crate::site::Visit;

#[component]
pub fn TestChangeTags(counts: Option<TestChangeCounts>) -> Option<Markup> {
    Some(State::new(Tone::Warn, "warning", counts?.in_words()?).view())
}

/// Says who sees the evidence of the caller's own thread, with the button that changes that.
#[component]
pub fn EvidenceSharing<'a>(thread: &'a Thread, visit: &'a Visit) -> Option<Markup> {
    if thread.owner_id != visit.caller.id || thread.trashed {
        return None;
    }
    if thread.shared {
        return Some(
            view! { <p class="hint">"The team sees its evidence, since its conversation is shared."</p> }
                .draw(),
        );
    }
    // Sharing again what was held back follows the owner's choice for all, so that it ends when that does.
    let (state, label, choice) = if thread.evidence_shared {
        (State::new(Tone::Live, "eye", "The team sees its evidence"), "Hide evidence", "false")
    } else {
        let choice = if visit.caller.shares_evidence { "" } else { "true" };
        (State::new(Tone::Quiet, "lock", "Its evidence is yours alone"), "Show the team", choice)
    };
    Some(
        view! {
            <ServerForm<ShareEvidence> class="cluster sharing">
                <Hidden name=field!(ShareEvidence.thread) value=thread.id.as_str() />
                <Hidden name=field!(ShareEvidence.shared) value=choice />
                {state.view()}
                <Button small=true label />
            </ServerForm<ShareEvidence>>
        }
        .draw(),
    )
}
