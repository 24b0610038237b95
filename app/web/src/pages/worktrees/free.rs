//! What freeing a worktree's build output would delete and leave, before it is confirmed.

use axum::response::Response;
use crewdeck_engine::Error;
use crewdeck_engine::worktrees::Listing;
use crewdeck_model::reclaim::Sample;
use crewdeck_model::text::size;
use leptos::prelude::*;

use super::preview::selected;
use crate::actions::worktrees::FreeBuildOutput;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Hidden, Look, ServerForm};
use crate::parts::worktree::{ReclaimState, may_act, path};
use crate::parts::{Card, Hint};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn free_preview(visit: Visit) -> Response {
    let missing = || Error::NotFound("There is no such worktree. Look it up in the inventory.".into());
    let loaded = selected(&visit).await.and_then(|mut listings| listings.pop().ok_or_else(missing));
    visit.respond(Section::Worktrees, loaded, |listing| {
        let depth = listing.worktree.depth.clone().unwrap_or_default();
        let going = view! {
            {names(&depth.build)}
            <div class="card-body">{question(&listing, &visit)}</div>
        };
        let staying = view! {
            <p class="card-body muted">
                "These are in the same folders, but no known tool can make them again."
            </p>
            {names(&depth.spared)}
        };
        let content = view! {
            <div class="stack readable">
                <p>"In " <code>{path(&listing.worktree)}</code></p>
                <Card
                    id="going"
                    title="To be deleted"
                    beside=view! { <Hint text=size(depth.build_bytes) /> }.draw()
                >
                    {going}
                </Card>
                {(!depth.spared.is_empty())
                    .then(|| {
                        view! {
                            <Card
                                id="staying"
                                title="Left as they are"
                                beside=view! { <Hint text=size(depth.spared_bytes) /> }.draw()
                            >
                                {staying}
                            </Card>
                        }
                            .draw()
                    })}
            </div>
        };
        Page {
            title: "Free build output".into(),
            top: view! { <h1>"Free build output"</h1> }.draw(),
            content: content.draw(),
            keys: &[],
        }
    })
}

fn names(sample: &Sample) -> Option<Markup> {
    let more = sample.count.saturating_sub(sample.names.len() as u64);
    let rows = sample
        .names
        .iter()
        .map(|name| {
            view! {
                <li>
                    <code>{name.clone()}</code>
                </li>
            }
        })
        .collect_view();
    (!sample.is_empty()).then(|| {
        view! {
            <ul class="rows">
                {rows}
                {(more > 0)
                    .then(|| {
                        view! {
                            <li>
                                <Hint text=format!("and {more} more") />
                            </li>
                        }
                    })}
            </ul>
        }
        .draw()
    })
}

fn question(listing: &Listing, visit: &Visit) -> Markup {
    let worktree = &listing.worktree;
    let now = visit.overview.now;
    let bytes = listing.idle_build_output(now);
    let can_go = bytes > 0 && may_act(worktree, visit);
    let words = match worktree.depth.as_ref().map_or(0, |depth| depth.build_bytes) {
        _ if can_go => {
            "Only files that npm, pnpm, Yarn, Cargo, pip or a compiler made go, and only if they are \
             unchanged since. This cannot be undone, but the next install or build makes them again."
        }
        0 => "It has no build output that is known to be safe to delete.",
        _ if bytes > 0 => {
            "Only its machine’s owner or an admin can free it, while that machine is online and allows it."
        }
        _ => "It cannot be freed now.",
    };
    let confirm = can_go.then(|| {
        view! {
            <ServerForm<FreeBuildOutput>>
                <Hidden name=field!(FreeBuildOutput.worktree) value=worktree.id.as_str() />
                <Button look=Look::Primary label=format!("Delete {} of build output", size(bytes)) />
            </ServerForm<FreeBuildOutput>>
        }
        .draw()
    });
    view! {
        <p class="muted">{words}</p>
        {(bytes == 0)
            .then(|| {
                view! {
                    <p>
                        <ReclaimState listing now />
                    </p>
                }
            })}
        <div class="cluster">
            {confirm} <a class="button ghost" href="/worktrees">
                "Cancel"
            </a>
        </div>
    }
    .draw()
}
