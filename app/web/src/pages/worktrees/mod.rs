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

use self::disk::{CodeCacheNote, DiskUse, SelectionOutcome};
pub use self::free::free_preview;
pub use self::preview::preview;
use self::record::{OperationsCard, PolicyCard};
use self::table::WorktreeTable;
use super::given;
use crate::markup::Draw;
use crate::parts::forms::{FilterSelect, Filters, SearchBox};
use crate::parts::{EmptyState, Follows, NoMatch, Pager, Prose, link_to};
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
        let engine = &visit.site.engine;
        let (inventory, cached) = tokio::join!(
            engine.inventory(&visit.caller, &filter),
            engine.code_cache_bytes(&visit.caller, None)
        );
        Ok((inventory?, cached, query))
    };
    visit.respond(Section::Worktrees, loaded.await, |(inventory, cached, query)| {
        let controls = (
            view! { <SearchBox label="Path, branch or thread" value=&query.q /> }.draw(),
            view! {
                <FilterSelect
                    name="repo"
                    label="Repository"
                    first="All repos"
                    values=inventory.repos.iter().collect()
                    chosen=&query.repo
                />
            }
            .draw(),
        );
        let list = match (inventory.groups.is_empty(), inventory.repos.is_empty()) {
            (true, true) => view! {
                <EmptyState heading="No worktrees yet">
                    <a href="/settings#repositories">"Add a repository in settings"</a>
                    <Prose text=", or start Crewdeck with `--repo PATH`." />
                </EmptyState>
            }
            .draw(),
            (true, false) => {
                view! { <NoMatch heading="No worktree matches" path="/worktrees" search=&query.q /> }.draw()
            }
            (false, _) => view! { <WorktreeTable inventory=&inventory visit=&visit /> }.draw(),
        };
        let content = view! {
            {inventory.result.as_ref().map(|result| view! { <SelectionOutcome result /> }.draw())}
            {(inventory.disk.worktrees > 0)
                .then(|| view! { <DiskUse inventory=&inventory visit=&visit /> }.draw())}
            {(cached > 0).then(|| view! { <CodeCacheNote bytes=cached /> }.draw())}
            <div class="table-frame" id="worktrees">
                {list}
            </div>
            <Pager
                page=inventory.page as u64
                pages=inventory.pages as u64
                link=|page| link_to("/worktrees", &[("q", &query.q), ("repo", &query.repo), ("page", page)])
            />
            <form action=PREVIEW id="selection" class="selection-bar" aria-label="Selected worktrees">
                <b class="selection-count">" selected"</b>
                <button type="submit" class="button primary">
                    "Preview reclaim"
                </button>
                <button type="button" class="button ghost" data-select-all>
                    "Select all"
                </button>
                <button type="reset" class="button ghost">
                    "Clear"
                </button>
            </form>
            <div class="split wide">
                <OperationsCard operations=&inventory.operations visit=&visit />
                <PolicyCard inventory=&inventory visit=&visit />
            </div>
            <Follows threads=[] />
        };
        Page {
            title: "Worktrees".into(),
            top: view! {
                <h1>"Worktrees"</h1>
                <Filters path="/worktrees">{controls}</Filters>
            }
            .draw(),
            content: content.draw(),
            keys: &[("j k", "move"), ("x", "select"), ("/", "search")],
        }
    })
}
