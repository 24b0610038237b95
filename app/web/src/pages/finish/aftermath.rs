//! What a merge did to the other open PRs, and which one is next.

use crewdeck_engine::github_writes::{Aftermath, Merging};
use crewdeck_engine::review::Item;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::Status;
use crewdeck_model::text::counted;
use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::state::{State, Tone};
use crate::parts::{Card, Icon};

#[component]
pub fn AftermathCard<'a>(after: &'a Aftermath, status: &'a Status) -> Markup {
    let base = &status.base;
    let conflict = |item: &Item| {
        view! {
            <li id=format!(
                "conflict-{}",
                item.pr.id,
            )>
                {State::new(
                        Tone::Warn,
                        "conflict",
                        format!("#{} conflicts with {base}:", item.pr.reference.number),
                    )
                    .view()} " " <a href=format!("/prs/{}", item.pr.id)>{item.title().to_owned()}</a>
            </li>
        }
    };
    let line = |tone, icon, words: String| view! { <li>{State::new(tone, icon, words).view()}</li> }.draw();
    let unknown = (after.unknown > 0).then(|| {
        line(
            Tone::Quiet,
            "unknown",
            format!(
                "GitHub has not said yet for {} whether there is a conflict.",
                counted(after.unknown as u64, "open PR")
            ),
        )
    });
    let clean = (after.clean > 0).then(|| {
        line(Tone::Good, "check", format!("No conflict in {}.", counted(after.clean as u64, "open PR")))
    });
    let is_alone = after.conflicting.is_empty() && unknown.is_none() && clean.is_none();
    let alone =
        is_alone.then(|| line(Tone::Plain, "check", format!("No other PR in the queue goes into {base}.")));
    let body = view! {
        <div class="card-body">
            <p>{State::new(Tone::Good, "merged", format!("Merged into {base}.")).view()}</p>
            <ul class="concerns">
                {after.conflicting.iter().map(conflict).collect_view()} {unknown} {clean} {alone}
            </ul>
        </div>
    }
    .draw();
    view! {
        <Card id="merged" title="Merged">
            {body}
        </Card>
    }
    .draw()
}

/// The key goes on in the merge order, and to the next review once that is empty.
#[component]
pub fn NextToMerge<'a>(id: &'a PrId, merging: &'a Merging) -> Markup {
    let class = if merging.aftermath.is_some() { "button primary" } else { "button" };
    let to_merge = merging.next.as_ref().map(|item| {
        view! {
            <a class=class href=format!("/prs/{}/merge", item.pr.id) data-key="x">
                {format!("Next to merge: {}", item.pr.reference)}
                <Icon name="chevron" />
            </a>
            <span class="hint">{item.title().to_owned()}</span>
        }
    });
    let is_only = to_merge.is_none();
    view! {
        <div class="cluster" id="next">
            {to_merge}
            <a
                class=if is_only { class } else { "button push" }
                href=format!("/prs/{id}/next")
                data-key=is_only.then_some("x")
            >
                "Next to review"
                <Icon name="chevron" />
            </a>
        </div>
    }
    .draw()
}
