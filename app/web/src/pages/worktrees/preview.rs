//! What reclaiming a selection would do, before it is confirmed.

use axum::response::Response;
use crewdeck_engine::worktrees::Listing;
use crewdeck_model::id::WorktreeId;
use crewdeck_model::text::{counted, size};
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;

use crate::actions::worktrees::ReclaimSelection;
use crate::parts::forms::{action, button};
use crate::parts::worktree::{disk_use, path, saved, verdict};
use crate::parts::{card, hint};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn preview(visit: Visit) -> Response {
    let loaded = async {
        let ids: Vec<_> =
            visit.query::<Vec<(String, String)>>()?.into_iter().map(|(_, id)| WorktreeId::from(id)).collect();
        visit.site.engine.selected_worktrees(&visit.caller, &ids).await
    };
    visit.respond(Section::Worktrees, loaded.await, |selected| {
        let now = visit.overview.now;
        let (going, staying): (Vec<_>, Vec<_>) = selected.iter().partition(|listing| listing.worktree.state == WorktreeState::Present && listing.keep_reasons(now).is_empty());
        let row = |listing: &Listing, outcome: AnyView| {
            let worktree = &listing.worktree;
            view! { <li id=worktree.id.to_string()><span class="grow"><code>{path(worktree)}</code></span> <div class="outcome">{outcome}</div> <span class="hint">{disk_use(worktree).0}</span></li> }
        };
        let goes = |listing: &&Listing| {
            let unfinished = if listing.is_finished() { "" } else { "Its work is not finished. " };
            row(listing, hint(format!("{unfinished}Saves {}.", saved(&listing.worktree))))
        };
        let fields = going.iter().map(|listing| view! { <input type="hidden" name=format!("selected[{}]", listing.worktree.id) value="on" /> }).collect_view();
        let freed = going.iter().filter_map(|listing| listing.worktree.bytes()).sum();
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
                {card("going", "To be reclaimed", hint(format!("Frees {}", size(freed))), body)}
                {(!staying.is_empty()).then(|| card("staying", "Left as they are", (), view! { <ul class="rows">{kept}</ul> }))}
            </div>
        };
        Page { title: "Reclaim".into(), top: view! { <h1>"Reclaim worktrees"</h1> }.into_any(), content: content.into_any(), keys: &[] }
    })
}
