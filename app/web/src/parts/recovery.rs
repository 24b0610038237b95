//! Telling a person that an admin's link signed someone in as them.

use crewdeck_engine::people::Recovery;
use crewdeck_model::text::{counted, some_of};
use leptos::prelude::*;

use crate::actions::team::DismissRecoveries;
use crate::markup::{Draw, Markup};
use crate::parts::Callout;
use crate::parts::forms::{Button, ServerForm};
use crate::parts::state::Tone;

const USES_NAMED: usize = 3;

/// Returns the notice that tops every page until this browser dismisses it.
#[component]
pub fn RecoveryNotice<'a>(recoveries: &'a [Recovery]) -> Option<Markup> {
    if recoveries.is_empty() {
        return None;
    }
    let heading = format!(
        "Your account had {} by an admin’s recovery link.",
        counted(recoveries.len() as u64, "sign-in")
    );
    let uses = some_of(&recoveries.iter().map(describe).collect::<Vec<_>>(), USES_NAMED);
    let content = view! {
        <p>
            <b>{heading}</b>
            {format!(" {uses}. If one was not you, someone else could read your conversations: check your ")}
            <a href="/settings/access">"tokens and sessions"</a>
            ", your hosts and your GitHub account."
        </p>
        <ServerForm<DismissRecoveries>>
            <Button small=true label="Dismiss" />
        </ServerForm<DismissRecoveries>>
    };
    Some(
        view! {
            <Callout tone=Tone::Warn icon="warning">
                {content}
            </Callout>
        }
        .draw(),
    )
}

pub fn describe(recovery: &Recovery) -> String {
    format!(
        "A link from {} was used on {}",
        recovery.made_by,
        recovery.used_at.format("%-d %b %Y at %H:%M UTC")
    )
}
