//! The board's table.

use crewdeck_engine::board::{Board, Counts, Crew, Group};
use crewdeck_model::board::{Attention, Show};
use crewdeck_model::person::Need;
use crewdeck_model::text::{self, counted};
use crewdeck_model::thread::Thread;
use crewdeck_model::worktree::WorktreeState;
use leptos::prelude::*;

use super::BoardQuery;
use super::summary::rollup;
use crate::actions::threads::{TrashThread, WatchSelection};
use crate::markup::{Draw, Markup};
use crate::parts::agent::{AgentActivity, EndingNote, WaitingNote};
use crate::parts::cause::SendFailureButton;
use crate::parts::forms::{Button, Hidden, ServerForm};
use crate::parts::pr::{Note, PrFacts, no_pr};
use crate::parts::watch::{CrewWatchButtons, UnheardNote, WatchCell};
use crate::parts::{Age, Hint, Tag, ThreadLink, agent};
use crate::site::Visit;

#[component]
pub fn BoardTable<'a>(board: &'a Board, query: &'a BoardQuery, visit: &'a Visit) -> Markup {
    let is_filtered = query.narrows() || query.show.is_some();
    let rows = Rows { visit, board, several_people: board.people.len() > 1, is_filtered };
    let has_crews = board.groups.iter().any(|group| group.lead.is_some());
    let in_trash = query.show == Some(Show::Trash);
    view! {
        <table class="table cards board">
            <caption class="visually-hidden">"Threads, grouped under their lead"</caption>
            <thead>
                <tr>
                    <th scope="col" class="cell-select">
                        <span class="visually-hidden">"Select"</span>
                    </th>
                    <th scope="col" class="cell-run">
                        "Status"
                    </th>
                    <th scope="col" class="cell-thread">
                        "Thread"
                    </th>
                    <th scope="col" class="cell-pr">
                        "Pull request"
                    </th>
                    <th scope="col" class="cell-checks">
                        "Checks"
                    </th>
                    <th scope="col" class="cell-review">
                        "Review"
                    </th>
                    <th scope="col" class="cell-merge">
                        "Merge"
                    </th>
                    <th scope="col" class="cell-age number">
                        "Age"
                    </th>
                    <th scope="col" class="cell-watch">
                        {if in_trash { "Restore" } else { "Watch" }}
                    </th>
                </tr>
            </thead>
            {board.groups.iter().map(|group| rows.group(group, has_crews)).collect_view()}
        </table>
    }
    .draw()
}

struct Rows<'a> {
    visit: &'a Visit,
    board: &'a Board,
    several_people: bool,
    /// A crew's figures then count workers that are not listed.
    is_filtered: bool,
}

impl Rows<'_> {
    fn group(&self, group: &Group, has_crews: bool) -> Markup {
        let head = match &group.lead {
            Some(Crew { lead, workers }) => Some(self.row(lead, "lead", Some(workers))),
            None => has_crews.then(|| {
                let count = view! { <Hint text=counted(group.threads.len() as u64, "thread") /> }.draw();
                view! {
                    <tr class="group">
                        <th scope="rowgroup" colspan="9">
                            <b>"Without a lead"</b>
                            " "
                            {count}
                        </th>
                    </tr>
                }
                .draw()
            }),
        };
        let kind = if group.lead.is_some() { "worker" } else { "" };
        let id = group.lead.as_ref().map(|crew| format!("crew-{}", crew.lead.id));
        view! {
            <tbody id=id>
                {head} {group.threads.iter().map(|thread| self.row(thread, kind, None)).collect_view()}
            </tbody>
        }
        .draw()
    }

    /// `workers` is given for a lead.
    fn row(&self, thread: &Thread, kind: &str, workers: Option<&Counts>) -> Markup {
        let visit = self.visit;
        let id = &thread.id;
        let now = self.visit.overview.now;
        let urgent = Attention::of(thread).is_some() && !thread.trashed;
        let running = agent::status(thread, now);
        let select = (visit.may(Need::Member) && !thread.trashed).then(|| {
            view! {
                <input
                    type="checkbox"
                    form="selection"
                    name=field!(WatchSelection.selected).key(id)
                    data-key="x"
                    aria-label=format!("Select {}", thread.title)
                />
            }
        });
        let last = if thread.trashed && visit.may(Need::OwnerOrAdmin(&thread.owner_id)) {
            view! {
                <ServerForm<TrashThread> class="watch">
                    <Hidden name=field!(TrashThread.thread) value=id.as_str() />
                    <Hidden name=field!(TrashThread.trashed) value="false" />
                    <Button small=true label="Restore" subject=&thread.title />
                </ServerForm<TrashThread>>
            }
            .draw()
        } else {
            view! { <WatchCell thread visit /> }.draw()
        };
        let since = thread
            .pr
            .as_ref()
            .and_then(|pr| pr.last_known())
            .map_or(thread.created_at, |status| status.created_at);
        view! {
            <tr id=id.to_string() class=format!("{kind}{}", if urgent { " attention" } else { "" }) data-row>
                <td class="cell-select">{select}</td>
                <td class="cell-run">{running.view()} <AgentActivity thread now /></td>
                <th scope="row" class="cell-thread">
                    {self.name(thread, workers.is_some(), kind == "worker")}
                </th>
                {self.facts(thread, workers)}
                <td class="cell-age number">
                    <Age since now />
                </td>
                <td class="cell-watch">{last}</td>
            </tr>
            {self.notes(thread, kind, workers)}
        }
        .draw()
    }

    fn name(&self, thread: &Thread, leads: bool, under_lead: bool) -> Markup {
        let gone = thread.worktree.as_ref().and_then(|worktree| match worktree.state {
            WorktreeState::Present => (!worktree.is_scanned).then(|| "no longer scanned".to_owned()),
            WorktreeState::Reclaimed => Some("worktree reclaimed".to_owned()),
            WorktreeState::Missing => Some("worktree gone".to_owned()),
        });
        let lead = thread
            .lead
            .as_ref()
            .filter(|lead| !under_lead && lead.is_live())
            .map(|lead| format!("under {}", lead.title));
        let offline = if thread.worktree.is_some() { thread.host_away_since } else { None };
        let offline = offline.map(|since| {
            if thread.host_is_revoked {
                return format!("{} was revoked", thread.host);
            }
            format!(
                "{} last seen {} ago",
                thread.host,
                text::age((self.visit.overview.now - since).num_seconds())
            )
        });
        let twin = (thread.shares_pr && !thread.trashed).then(|| "shares its PR".to_owned());
        let asides: Vec<_> =
            [self.several_people.then(|| thread.owner.clone()), self.cost(thread), lead, twin, gone, offline]
                .into_iter()
                .flatten()
                .collect();
        let branch = thread.branch().filter(|branch| *branch != thread.title);
        let aside = (!asides.is_empty())
            .then(|| format!("{}{}", if branch.is_some() { " · " } else { "" }, asides.join(" · ")));
        view! {
            <ThreadLink id=&thread.id title=&thread.title />
            {leads.then(|| view! { <Tag>"Lead"</Tag> }.draw())}
            {thread.pinned.then(|| view! { <Tag icon="pin">"Pinned"</Tag> }.draw())}
            {thread.archived.then(|| view! { <Tag icon="archive">"Archived"</Tag> }.draw())}
            " "
            <span class="detail">
                {branch.map(|branch| view! { <code>{branch.to_owned()}</code> })} {aside}
            </span>
            {thread.pr.is_some().then(|| last_answer(thread))}
        }
        .draw()
    }

    fn cost(&self, thread: &Thread) -> Option<String> {
        let cost = self.board.costs.get(&thread.id).filter(|cost| !cost.crew.is_empty())?;
        if cost.crew == cost.own {
            return Some(cost.own.in_words());
        }
        let is_partial = !cost.withheld.is_empty();
        Some(format!("crew {}{}", if is_partial { "over " } else { "" }, cost.crew.in_words()))
    }

    fn facts(&self, thread: &Thread, workers: Option<&Counts>) -> Markup {
        match (&thread.pr, workers) {
            (Some(pr), _) => {
                let facts = PrFacts::new(pr, &self.visit.overview);
                let merge = facts.merge().map_or_else(
                    || view! { <td class="cell-merge"></td> }.draw(),
                    |state| state.cell("cell-merge"),
                );
                view! {
                    <td class="cell-pr">{facts.identity()}</td>
                    {facts.checks().cell("cell-checks")}
                    {facts.review().cell("cell-review")}
                    {merge}
                }
                .draw()
            }
            (None, Some(workers)) => view! {
                <td colspan="4" class="cell-rollup">
                    {self.crew(thread, workers)}
                </td>
            }
            .draw(),
            (None, None) => view! {
                <td colspan="4" class="cell-none">
                    {no_pr(thread).view()}
                    {last_answer(thread)}
                </td>
            }
            .draw(),
        }
    }

    fn crew(&self, lead: &Thread, workers: &Counts) -> Markup {
        let size = counted(workers.active, "worker") + if self.is_filtered { " in all" } else { "" };
        view! {
            <div class="crew">
                <p>{rollup(workers)}</p>
                <Hint text=size />
                <CrewWatchButtons lead=&lead.id title=&lead.title visit=self.visit />
            </div>
        }
        .draw()
    }

    fn stuck(&self, thread: &Thread) -> Option<Markup> {
        let pr = &thread.pr.as_ref()?.id;
        let worker = self.board.stuck_workers.get(pr).filter(|worker| **worker == thread.id)?;
        let stuck = view! {
            <div class="cluster">
                <Note icon="warning" lead_in="Stuck.">
                    "Nobody is on it."
                </Note>
                <SendFailureButton worker pr subject=&thread.title />
            </div>
        };
        Some(stuck.draw())
    }

    fn notes(&self, thread: &Thread, kind: &str, workers: Option<&Counts>) -> Option<Markup> {
        let stale = thread
            .pr
            .as_ref()
            .filter(|pr| pr.is_unfinished())
            .and_then(|pr| PrFacts::new(pr, &self.visit.overview).stale_note(false));
        let earlier = (thread.earlier_open_prs > 0).then(|| {
            let broken = if thread.broken_earlier_pr.is_some() { ", and in need of a fix" } else { "" };
            let hint = view! { <a href=format!("/threads/{}#earlier", thread.id)>"See which"</a> };
            view! {
                <Note
                    icon="open"
                    lead_in=format!("{} still open{broken}.", counted(thread.earlier_open_prs, "earlier PR"))
                >
                    {hint}
                </Note>
            }
            .draw()
        });
        // A lead with a PR of its own has no room left in its row for its crew.
        let crew = if thread.pr.is_some() { workers.map(|workers| self.crew(thread, workers)) } else { None };
        let waiting = view! { <WaitingNote thread /> }.into_inner();
        let notes: Vec<_> = [
            waiting.or_else(|| view! { <EndingNote thread /> }.into_inner()),
            view! { <UnheardNote thread visit=self.visit /> }.into_inner(),
            stale,
            self.stuck(thread),
            earlier,
            crew,
        ]
        .into_iter()
        .flatten()
        .map(|note| view! { <div>{note}</div> })
        .collect();
        let class = format!("note{}", if kind.is_empty() { String::new() } else { format!(" of-{kind}") });
        (!notes.is_empty() && !thread.trashed).then(|| {
            view! {
                <tr id=format!("note-{}", thread.id) class=class>
                    <td colspan="2"></td>
                    <td colspan="7" class="cell-note">
                        {notes}
                    </td>
                </tr>
            }
            .draw()
        })
    }
}

fn last_answer(thread: &Thread) -> Option<Markup> {
    let answer = thread.last_answer.as_deref()?;
    Some(
        view! {
            <span class="detail answer" title=answer>
                {answer}
            </span>
        }
        .draw(),
    )
}
