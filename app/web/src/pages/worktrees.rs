//! The worktree inventory.

use axum::response::Response;
use crewdeck_engine::worktrees::{Inventory, InventoryFilter, InventoryRow, Section as Part, Stage};
use crewdeck_model::text::{counted, size};
use leptos::prelude::*;
use serde::Deserialize;

use super::given;
use crate::parts::forms::{filter, filters, search_box};
use crate::parts::pr::PrFacts;
use crate::parts::worktree::{branch, disk_use, local_work, path};
use crate::parts::{empty, hint, link_to, pager, prose, tag, thread_link};
use crate::shell::{Page, Section};
use crate::site::Visit;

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
            (false, _) => table(&inventory, &visit),
        };
        let content = view! {
            {(!inventory.sections.is_empty()).then(|| disk(&inventory))}
            <div class="table-frame" id="worktrees">{list}</div>
            {pager(inventory.page as u64, inventory.pages as u64, |page| link_to("/worktrees", &[("q", &query.q), ("repo", &query.repo), ("page", page)]))}
        };
        Page {
            title: "Worktrees".into(),
            top: view! { <h1>"Worktrees"</h1> {filters("/worktrees", controls)} }.into_any(),
            content: content.into_any(),
            keys: &[("j k", "move"), ("/", "search")],
        }
    })
}

/// A stage's heading, its meaning, and the class that fills its part of the bar.
fn words(stage: Stage) -> (&'static str, &'static str, &'static str) {
    match stage {
        Stage::Finished => ("Finished", "Their PRs are merged or closed", "disk-first"),
        Stage::InProgress => ("In progress", "With an open PR, or none yet", "disk-second"),
        Stage::Main => ("Main checkouts", "With each repository’s history", "disk-rest"),
        Stage::Missing => ("Missing", "Their folders are gone", "disk-rest"),
    }
}

fn disk(inventory: &Inventory) -> AnyView {
    let parts = || inventory.sections.iter().filter(|part| part.stage != Stage::Missing);
    let (total, count) = (parts().map(|part| part.bytes).sum::<u64>(), parts().map(|part| part.count).sum());
    let percent = |bytes: u64| format!("{:.2}%", 100.0 * bytes as f64 / total.max(1) as f64);
    let bars = parts().scan(0, |before, part| {
        let start = std::mem::replace(before, *before + part.bytes);
        Some(view! { <rect class=words(part.stage).2 x=percent(start) width=percent(part.bytes) y="-2" height="18" /> })
    });
    let key = |part: &Part| {
        let (name, meaning, fill) = words(part.stage);
        view! {
            <div>
                <dt><svg width="10" height="10" aria-hidden="true"><rect class=fill width="10" height="10" rx="2" /></svg> <span><b>{size(part.bytes)}</b> {format!(" {}", name.to_lowercase())}</span></dt>
                <dd class="hint">{meaning}</dd>
            </div>
        }
    };
    let label = parts()
        .map(|part| format!("{} {}", size(part.bytes), words(part.stage).0.to_lowercase()))
        .collect::<Vec<_>>()
        .join(", ");
    view! {
        <section class="card" id="disk-card" aria-labelledby="disk">
            <div class="card-body">
                <div>
                    <h2 id="disk">{format!("{} in {}", size(total), counted(count, "worktree"))}</h2>
                    {(inventory.unmeasured > 0).then(|| view! { <p class="hint">{format!("Still measuring {}.", counted(inventory.unmeasured, "worktree"))}</p> })}
                </div>
                <svg class="disk-bar" role="img" aria-label=label>
                    <pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
                        <path class="disk-hatch-ground" d="M0 0h5v5H0z" /><path class="disk-hatch" d="M0 0h2v5H0z" />
                    </pattern>
                    {bars.collect_view()}
                </svg>
                <dl class="disk-key">{parts().map(key).collect_view()}</dl>
            </div>
        </section>
    }
    .into_any()
}

fn table(inventory: &Inventory, visit: &Visit) -> AnyView {
    let group = |part: &Part| {
        view! {
            <tbody>
                <tr class="group"><th scope="rowgroup" colspan="5"><b>{words(part.stage).0}</b> " " {hint(counted(part.count, "worktree"))}</th></tr>
                {part.rows.iter().map(|each| row(each, visit)).collect_view()}
            </tbody>
        }
    };
    view! {
        <table class="table cards worktrees">
            <caption class="visually-hidden">"Worktrees, largest first in each group"</caption>
            <thead>
                <tr>
                    <th scope="col">"Path and branch"</th>
                    <th scope="col">"Thread"</th>
                    <th scope="col">"Pull request"</th>
                    <th scope="col" class="number">"Size"</th>
                    <th scope="col" class="cell-verdict">"Local work"</th>
                </tr>
            </thead>
            {inventory.sections.iter().filter(|part| !part.rows.is_empty()).map(group).collect_view()}
        </table>
    }
    .into_any()
}

fn row(InventoryRow { worktree, thread }: &InventoryRow, visit: &Visit) -> AnyView {
    view! {
        <tr id=worktree.id.to_string() data-row=thread.is_some()>
            <th scope="row"><code>{path(worktree)}</code> {worktree.locked.then(|| tag("", Some("lock"), "Locked"))} " " <span class="detail"><code>{branch(worktree)}</code></span></th>
            <td class="cell-thread">{thread.as_ref().map(|thread| thread_link(&thread.id, &thread.title))}</td>
            <td class="cell-pr">{thread.as_ref().and_then(|thread| thread.pr.as_ref()).map(|pr| PrFacts::new(pr, &visit.overview).identity())}</td>
            <td class="number">{disk_use(worktree)}</td>
            <td class="cell-verdict">{local_work(worktree).view()}</td>
        </tr>
    }
    .into_any()
}
