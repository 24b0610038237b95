//! The inventory: how much can I free, why is the rest kept, and how do I undo it?

mod disk;
mod free;
mod preview;
mod record;
mod table;

use axum::response::Response;
use crewdeck_engine::worktrees::InventoryFilter;
use leptos::prelude::*;
use serde::Deserialize;

pub use self::free::free_preview;
pub use self::preview::preview;
use super::given;
use crate::parts::forms::{filter, filters, search_box};
use crate::parts::{empty, link_to, pager, prose};
use crate::shell::{Page, Section};
use crate::site::Visit;

const PREVIEW: &str = "/worktrees/reclaim";

#[derive(Default, Deserialize)]
#[serde(default)]
struct InventoryQuery {
    q: String,
    repo: String,
    page: usize,
}

pub async fn worktrees(visit: Visit) -> Response {
    let loaded = async {
        let query: InventoryQuery = visit.query()?;
        let filter = InventoryFilter {
            search: query.q.clone(),
            repo: given(&query.repo),
            page: query.page.saturating_sub(1),
        };
        Ok((visit.site.engine.inventory(&visit.caller, &filter).await?, query))
    };
    visit.respond(Section::Worktrees, loaded.await, |(inventory, query)| {
        let controls = (search_box("Path, branch or thread", &query.q), filter("repo", "Repository", "All repos", inventory.repos.iter(), &query.repo));
        let list = match (inventory.sections.is_empty(), inventory.repos.is_empty()) {
            (true, true) => empty("No worktrees yet", view! { <a href="/settings#repositories">"Add a repository in settings"</a> {prose(", or start Crewdeck with `--repo PATH`.")} }),
            (true, false) => empty("No worktree matches", view! { "Try fewer words, or " <a href="/worktrees">"clear the filters"</a> "." }),
            (false, _) => table::table(&inventory, &visit),
        };
        let content = view! {
            {inventory.result.as_ref().map(disk::result)}
            {(inventory.disk.worktrees > 0).then(|| disk::disk(&inventory, &visit))}
            <div class="table-frame" id="worktrees">{list}</div>
            {pager(inventory.page as u64, inventory.pages as u64, |page| link_to("/worktrees", &[("q", &query.q), ("repo", &query.repo), ("page", page)]))}
            <form action=PREVIEW id="selection" class="selection-bar" aria-label="Selected worktrees">
                <b class="selection-count">" selected"</b>
                <button type="submit" class="button primary">"Preview reclaim"</button>
                <button type="reset" class="button ghost">"Clear"</button>
            </form>
            <div class="split wide">{record::record(&inventory.deeds, &visit)} {record::policy(&inventory, &visit)}</div>
        };
        Page {
            title: "Worktrees".into(),
            top: view! { <h1>"Worktrees"</h1> {filters("/worktrees", controls)} }.into_any(),
            content: content.into_any(),
            keys: &[("j k", "move"), ("x", "select"), ("/", "search")],
        }
    })
}
