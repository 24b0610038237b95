//! The inventory's table.

use crewdeck_engine::worktrees::{Inventory, Listing, Stage, StageGroup};
use crewdeck_model::person::Need;
use crewdeck_model::text::counted;
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::pr::PrFacts;
use crate::parts::worktree::{ReclaimState, WorktreeButtons, branch, disk_use, local_work, path};
use crate::parts::{Hint, ThreadLink};
use crate::site::Visit;

#[component]
pub fn WorktreeTable<'a>(inventory: &'a Inventory, visit: &'a Visit) -> Markup {
    let body = |group: &StageGroup| {
        let name = match group.stage {
            Stage::Reclaimable => "Reclaimable",
            Stage::FinishedButKept => "Finished, but kept",
            Stage::InProgress => "In progress",
            Stage::Main => "Main checkouts",
            Stage::Reclaimed => "Reclaimed",
            Stage::Missing => "Missing",
        };
        view! {
            <tbody id=format!("stage-{}", group.stage as u8)>
                <tr class="group">
                    <th scope="rowgroup" colspan="7">
                        <b>{name}</b>
                        " "
                        <Hint text=counted(group.count, "worktree") />
                    </th>
                </tr>
                {group
                    .rows
                    .iter()
                    .map(|listing| {
                        view! { <WorktreeRow listing names_host=inventory.has_several_hosts visit /> }.draw()
                    })
                    .collect_view()}
            </tbody>
        }
    };
    let has_any = inventory.groups.iter().flat_map(|group| &group.rows).any(|row| can_select(row, visit));
    let select_all = has_any.then(
        || view! { <input type="checkbox" form="selection" aria-label="Select all" data-select-all /> },
    );
    view! {
        <table class="table cards worktrees">
            <caption class="visually-hidden">"Worktrees, grouped by verdict, largest first"</caption>
            <thead>
                <tr>
                    <th scope="col" class="cell-select">
                        <span class="visually-hidden">"Select"</span>
                        {select_all}
                    </th>
                    <th scope="col">"Path and branch"</th>
                    <th scope="col">"Thread"</th>
                    <th scope="col">"Pull request"</th>
                    <th scope="col" class="number">
                        "Size"
                    </th>
                    <th scope="col" class="cell-verdict">
                        "Verdict"
                    </th>
                    <th scope="col" class="action">
                        <span class="visually-hidden">"Action"</span>
                    </th>
                </tr>
            </thead>
            {inventory.groups.iter().filter(|group| !group.rows.is_empty()).map(body).collect_view()}
        </table>
    }
    .draw()
}

fn can_select(listing: &Listing, visit: &Visit) -> bool {
    let worktree = &listing.worktree;
    worktree.state == WorktreeState::Present
        && !worktree.glance.is_never_reclaimed()
        && worktree.may_change
        && worktree.host_away_since.is_none()
        && visit.may(Need::OwnerOrAdmin(&worktree.host_owner))
}

#[component]
fn WorktreeRow<'a>(listing: &'a Listing, names_host: bool, visit: &'a Visit) -> Markup {
    let worktree = &listing.worktree;
    let thread = listing.thread();
    let select = can_select(listing, visit).then(|| {
        view! {
            <input
                type="checkbox"
                form="selection"
                name="id"
                value=worktree.id.to_string()
                data-key="x"
                aria-label=format!("Select {}", worktree.path.name())
            />
        }
    });
    let (size, about_size) = disk_use(worktree);
    view! {
        <tr id=worktree.id.to_string() data-row=thread.is_some()>
            <td class="cell-select">{select}</td>
            <th scope="row">
                <code>{path(worktree)}</code>
                " "
                <span class="detail">
                    {names_host.then(|| format!("{} · ", worktree.host))} <code>{branch(worktree)}</code>
                    {local_work(worktree).map(|work| format!(" · {work}"))}
                </span>
            </th>
            <td class="cell-thread">
                {thread.map(|thread| view! { <ThreadLink id=&thread.id title=&thread.title /> }.draw())}
            </td>
            <td class="cell-pr">
                {thread
                    .and_then(|thread| thread.pr.as_ref())
                    .map(|pr| PrFacts::new(pr, &visit.overview).identity())}
            </td>
            <td class="number">
                {size}
                {about_size
                    .map(|words| {
                        view! {
                            " "
                            <span class="detail">{words}</span>
                        }
                    })}
            </td>
            <td class="cell-verdict">
                <ReclaimState listing now=visit.overview.now />
            </td>
            <td class="action">
                <WorktreeButtons listing visit most=if worktree.aside.is_some() { 2 } else { 1 } />
            </td>
        </tr>
    }
    .draw()
}
