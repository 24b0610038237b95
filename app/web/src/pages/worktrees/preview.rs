//! What reclaiming a selection would do, before it is confirmed.

use axum::response::Response;
use crewdeck_engine::worktrees::Listing;
use crewdeck_model::id::WorktreeId;
use crewdeck_model::reclaim::Depth;
use crewdeck_model::text::{counted, size};
use leptos::prelude::*;

use crate::actions::worktrees::ReclaimSelection;
use crate::parts::forms::{action, button};
use crate::parts::worktree::{disk_use, kept_files, path, verdict};
use crate::parts::{card, hint};
use crate::shell::{Page, Section};
use crate::site::Visit;

/// Returns the worktrees that the address names. An inspection redraws the page, so a redraw asks for none.
pub async fn selected(visit: &Visit) -> crewdeck_engine::Result<Vec<Listing>> {
    let ids: Vec<_> =
        visit.query::<Vec<(String, String)>>()?.into_iter().map(|(_, id)| WorktreeId::from(id)).collect();
    match visit.is_redraw {
        true => visit.site.engine.selected_worktrees(&visit.caller, &ids).await,
        false => visit.site.engine.inspected_afresh(&visit.caller, &ids).await,
    }
}

pub async fn preview(visit: Visit) -> Response {
    visit.respond(Section::Worktrees, selected(&visit).await, |selected| {
        let now = visit.overview.now;
        let (going, staying): (Vec<_>, Vec<_>) = selected.iter().partition(|listing| listing.is_safe_to_reclaim(now));
        let row = |listing: &Listing, outcome: AnyView| {
            let worktree = &listing.worktree;
            view! { <li id=worktree.id.to_string()><span class="grow"><code>{path(worktree)}</code></span> <div class="outcome">{outcome}</div> <span class="hint">{disk_use(worktree).0}</span></li> }
        };
        let goes = |listing: &&Listing| {
            let unfinished = if listing.is_finished() { "" } else { "Its work is not finished. " };
            let kept = listing.worktree.depth.as_ref().map(Depth::kept).unwrap_or_default();
            row(listing, hint(format!("{unfinished}Keeps {}.", kept_files(&kept))))
        };
        let fields = going.iter().map(|listing| view! { <input type="hidden" name=format!("selected[{}]", listing.worktree.id) value="on" /> }).collect_view();
        let freed = going.iter().filter_map(|listing| listing.worktree.depth.as_ref()).map(Depth::freeable_bytes).sum();
        let confirm = (!going.is_empty()).then(|| action::<ReclaimSelection>("", &[], (fields, button("primary", None, &format!("Reclaim {}", counted(going.len() as u64, "worktree"))))));
        let body = view! {
            <ul class="rows">{going.iter().map(goes).collect_view()}</ul>
            <div class="card-body">
                <p class="muted">{if going.is_empty() { "None of these can go now." } else { "Each is checked again at the last moment. Restore brings back all but its build output for 30 days." }}</p>
                <div class="cluster">{confirm} <a class="button ghost" href="/worktrees">"Cancel"</a></div>
            </div>
        };
        let kept = staying.iter().map(|listing| row(listing, verdict(listing, now))).collect_view();
        let content = view! {
            <div class="stack readable">
                {card("going", "To be reclaimed", hint(format!("Frees about {}", size(freed))), body)}
                {(!staying.is_empty()).then(|| card("staying", "Left as they are", (), view! { <ul class="rows">{kept}</ul> }))}
            </div>
        };
        Page { title: "Reclaim".into(), top: view! { <h1>"Reclaim worktrees"</h1> }.into_any(), content: content.into_any(), keys: &[] }
    })
}
