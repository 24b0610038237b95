//! Causes, and the button that sends them to a worker.

use crewdeck_model::cause::{Cause, CauseKind};
use crewdeck_model::id::{PrId, ThreadId};
use leptos::prelude::*;

use super::forms::{Button, Hidden, Look, ServerForm};
use super::markdown::Markdown;
use super::state::{State, Tone};
use super::{Card, Icon, Prose, Tag};
use crate::actions::agents::SendFailure;
use crate::markup::{Draw, Markup};

/// `id` tells the list from others on the page. The first `unfolded` causes show their text at once.
/// Causes that may have ended get no colour.
#[component]
pub fn CauseList<'a>(causes: &'a [Cause], id: &'a str, is_current: bool, unfolded: usize) -> Option<Markup> {
    let folds = causes.iter().enumerate().map(|(index, each)| {
        let is_open = index < unfolded;
        view! { <CauseFold cause=each id=format!("{id}-{}-{index}", each.kind) is_current is_open /> }.draw()
    });
    (!causes.is_empty()).then(|| view! { <div class="causes">{folds.collect_view()}</div> }.draw())
}

/// `beside` stands next to its heading. While the PR cannot be read, the causes may have ended.
#[component]
pub fn CausesCard<'a>(
    causes: &'a [Cause],
    is_current: bool,
    unfolded: usize,
    beside: Markup,
) -> Option<Markup> {
    let list = view! { <CauseList causes id="cause" is_current unfolded /> }.into_inner()?;
    let title = if is_current { "What to fix" } else { "What was to fix" };
    Some(
        view! {
            <Card id="causes" title beside>
                {list}
            </Card>
        }
        .draw(),
    )
}

pub fn look(kind: CauseKind, is_current: bool) -> (Tone, &'static str) {
    let (tone, icon) = match kind {
        CauseKind::Check => (Tone::Bad, "fail"),
        CauseKind::Comment => (Tone::Warn, "comment"),
        CauseKind::Conflict => (Tone::Warn, "conflict"),
        CauseKind::Answer => (Tone::Plain, "reply"),
        CauseKind::Denial => (Tone::Warn, "lock"),
    };
    (if is_current { tone } else { Tone::Quiet }, icon)
}

#[component]
fn CauseFold<'a>(cause: &'a Cause, id: String, is_current: bool, is_open: bool) -> Markup {
    let (tone, icon) = look(cause.kind, is_current);
    let text = (!cause.text.is_empty()).then(|| match cause.kind {
        CauseKind::Comment | CauseKind::Answer => view! { <Markdown text=&cause.text /> }.draw(),
        CauseKind::Check | CauseKind::Conflict | CauseKind::Denial => {
            view! { <pre>{cause.text.clone()}</pre> }.draw()
        }
    });
    let link = cause.url.clone().map(|url| {
        let label = if cause.kind == CauseKind::Check { "Its page" } else { "On GitHub" };
        view! {
            <a href=url target="_blank" rel="noreferrer">
                {label}
                <span class="visually-hidden">{format!(": {}", cause.title)}</span>
            </a>
        }
    });
    view! {
        <details class="fold cause" id=id open=is_open>
            <summary>
                <Icon name="chevron" />
                {State::new(tone, icon, cause.title.clone()).view()}
                {cause.is_flaky.then(|| view! { <Tag icon="refresh">"May be flaky"</Tag> }.draw())}
                <span class="muted gist">{cause.gist()}</span>
            </summary>
            <div class="cause-body">
                {cause
                    .note
                    .clone()
                    .map(|text| {
                        view! {
                            <p class="muted">
                                <Prose text />
                            </p>
                        }
                            .draw()
                    })} {text} {link}
            </div>
        </details>
    }
    .draw()
}

/// With a `subject`, which names the PR to a screen reader, it is the small button of a row.
#[component]
pub fn SendFailureButton<'a>(
    worker: &'a ThreadId,
    pr: &'a PrId,
    #[prop(optional)] subject: Option<&'a str>,
) -> Markup {
    let button = match subject {
        Some(subject) => view! {
            <Button
                small=true
                icon="hand"
                label="Send"
                subject=format!("the failure of {subject} to its worker")
            />
        }
        .draw(),
        None => {
            view! { <Button look=Look::Primary icon="hand" label="Send the failure to the worker" /> }.draw()
        }
    };
    view! {
        <ServerForm<SendFailure>>
            <Hidden name=field!(SendFailure.thread) value=worker.as_str() />
            <Hidden name=field!(SendFailure.pr) value=pr.as_str() />
            {button}
        </ServerForm<SendFailure>>
    }
    .draw()
}
