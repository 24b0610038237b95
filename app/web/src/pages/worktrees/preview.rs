//! What reclaiming a selection would do, before it is confirmed.

use axum::response::Response;
use crewdeck_engine::worktrees::Listing;
use crewdeck_model::id::WorktreeId;
use crewdeck_model::reclaim::DeepFindings;
use crewdeck_model::text::{counted, size};
use leptos::prelude::*;

use crate::actions::worktrees::ReclaimSelection;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Look, ServerForm};
use crate::parts::worktree::{ReclaimState, disk_use, kept_files, path};
use crate::parts::{Card, Hint};
use crate::shell::{Page, Section};
use crate::site::Visit;

/// Returns the worktrees that the address names. An inspection redraws the page, so a redraw asks for none.
pub async fn selected(visit: &Visit) -> crewdeck_engine::Result<Vec<Listing>> {
    let ids: Vec<_> =
        visit.query::<Vec<(String, String)>>()?.into_iter().map(|(_, id)| WorktreeId::from(id)).collect();
    if visit.is_redraw {
        visit.site.engine.selected_worktrees(&visit.caller, &ids).await
    } else {
        visit.site.engine.inspected_afresh(&visit.caller, &ids).await
    }
}

pub async fn preview(visit: Visit) -> Response {
    visit.respond(Section::Worktrees, selected(&visit).await, |selected| {
        let now = visit.overview.now;
        let (going, staying): (Vec<_>, Vec<_>) =
            selected.iter().partition(|listing| listing.is_safe_to_reclaim(now));
        let row = |listing: &Listing, outcome: Markup| {
            let worktree = &listing.worktree;
            view! {
                <li id=worktree.id.to_string()>
                    <span class="grow">
                        <code>{path(worktree)}</code>
                    </span>
                    <div class="outcome">{outcome}</div>
                    <span class="hint">{disk_use(worktree).0}</span>
                </li>
            }
        };
        let goes = |listing: &&Listing| {
            let unfinished = if listing.is_finished() { "" } else { "Its work is not finished. " };
            let kept = listing.worktree.depth.as_ref().map(DeepFindings::kept).unwrap_or_default();
            row(listing, view! { <Hint text=format!("{unfinished}Keeps {}.", kept_files(&kept)) /> }.draw())
        };
        let freed = going
            .iter()
            .filter_map(|listing| listing.worktree.depth.as_ref())
            .map(DeepFindings::freeable_bytes)
            .sum();
        let confirm = (!going.is_empty()).then(|| confirm(&going));
        let body = view! {
            <ul class="rows">{going.iter().map(goes).collect_view()}</ul>
            <div class="card-body">
                <p class="muted">
                    {if going.is_empty() {
                        "None of these can go now."
                    } else {
                        "Each is checked again at the last moment. Restore brings back all but its build \
                         output for 30 days."
                    }}
                </p>
                <div class="cluster">
                    {confirm} <a class="button ghost" href="/worktrees">
                        "Cancel"
                    </a>
                </div>
            </div>
        };
        let kept = staying
            .iter()
            .map(|listing| row(listing, view! { <ReclaimState listing now /> }.draw()))
            .collect_view();
        let content = view! {
            <div class="stack readable">
                <Card
                    id="going"
                    title="To be reclaimed"
                    beside=view! { <Hint text=format!("Frees about {}", size(freed)) /> }.draw()
                >
                    {body}
                </Card>
                {(!staying.is_empty())
                    .then(|| {
                        view! {
                            <Card id="staying" title="Left as they are">
                                <ul class="rows">{kept}</ul>
                            </Card>
                        }
                            .draw()
                    })}
            </div>
        };
        Page {
            title: "Reclaim".into(),
            top: view! { <h1>"Reclaim worktrees"</h1> }.draw(),
            content: content.draw(),
            keys: &[],
        }
    })
}

fn confirm(going: &[&Listing]) -> Markup {
    let field = |listing: &&Listing| {
        let name = field!(ReclaimSelection.selected).key(&listing.worktree.id);
        view! { <input type="hidden" name=name value="on" /> }
    };
    let label = format!("Reclaim {}", counted(going.len() as u64, "worktree"));
    let fields = going.iter().map(field).collect_view();
    view! {
        <ServerForm<ReclaimSelection>>
            <Button look=Look::Primary label />
            {fields}
        </ServerForm<ReclaimSelection>>
    }
    .draw()
}
